package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/installer"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// forInspection racks the hosts in legacy mode, with a directory that has nothing but the config.
func forInspection(t *testing.T, hosts []*rig.Host) *rig.Test {
	for _, h := range hosts {
		h.Spec.BMC.BootModes = []string{"Legacy", "UEFI"}
	}
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	for _, name := range []string{"master.ign", "arbiter.ign", "worker.ign", "metadata.json"} {
		r.Must(os.RemoveAll(filepath.Join(r.Dir, name)))
	}
	return r
}

func TestInspectChecksEveryServerWritesNoDiskAndPutsThemBack(t *testing.T) {
	t.Parallel()
	hosts, h := masters("gaps", "used", "cut-off", "running")
	worker := rig.NewHost("w0", "worker", 100)
	gaps := h["gaps"]
	gaps.Hints, gaps.Spec.Disks[0] = nil, lab.NewUSBDisk(0, 0, 64*lab.GiB)
	gaps.Spec.BMC.Vendor = redfish.Supermicro
	h["used"].Spec.Disks[0].OldCoreOS = true
	r := forInspection(t, append(hosts, worker))
	h["cut-off"].SetFaults(lab.Faults{ReachesNoPeer: true, OtherMachineAt: r.VIP})
	r.Must(h["running"].BMC.PowerOn())
	path := filepath.Join(r.Dir, "install-config.yaml")
	macLine := regexp.MustCompile(`(?m)^.*bootMACAddress: .?` + gaps.BootMAC() + `.*\n`)
	withoutMAC := macLine.ReplaceAllString(must.Read(t, path), "")
	must.Write(t, path, "# Rack 7\n"+withoutMAC)

	expectCommand(t, r, 2, "inspect m9", `"m9" is not a host`)
	var report struct {
		Passed bool
		Hosts  []struct {
			Name, Result, Disk string
			AsFound            bool
			Findings           []struct{ Cause string }
		}
	}
	result := expectCommand(t, r, 1, "inspect --write --json", "would block used (old-boot-label), running (powered-on)")
	r.Must(json.Unmarshal([]byte(result.Stdout), &report))
	var got []string
	for _, host := range report.Hosts {
		got = append(got, fmt.Sprint(host))
	}
	want := []string{
		"{gaps ready /dev/sdb true [{boot-mode-differs}]}",
		"{used blocked /dev/sdb true [{old-boot-label}]}",
		"{cut-off ready /dev/sdb true [{peer-unreachable} {vip-answers-host}]}",
		"{running blocked  true [{powered-on}]}",
		"{w0 ready /dev/sdb true []}",
	}
	if report.Passed || strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("got\n%s\n%s", strings.Join(got, "\n"), result.Stdout)
	}
	r.Must(h["running"].CheckUntouched())
	for _, booted := range []*rig.Host{gaps, h["used"], h["cut-off"], worker} {
		expectAsFound(t, booted, false)
	}
	if len(r.Children()) > 0 {
		t.Errorf("these still run: %v", r.Children())
	}
	must.Contain(t, must.Read(t, path), "# Rack 7\n", gaps.BootMAC(), gaps.Spec.Disks[1].WWN)

	expectCommand(t, r, 0, "gather -o bundle.tar.gz")
	bundle := must.Run(t, "tar", "-xzOf", filepath.Join(r.Root, "bundle.tar.gz"), "--wildcards", "*logs/inspect/*")
	must.Contain(t, bundle, "used: blocked", "ironic.conductor")
	if strings.Contains(bundle, gaps.BMC.Options().Password) {
		t.Error("the bundle has a BMC's password")
	}
}

func TestAnInspectionThatIsInterruptedOrKilledLosesNothing(t *testing.T) {
	t.Parallel()
	r := forInspection(t, rig.Hosts(3, 0))
	endInMidBoot := func(h *rig.Host, signal syscall.Signal) {
		h.SetFaults(lab.Faults{AgentNeverCalls: true})
		cmd := r.Command(t.Context(), "inspect", h.Name)
		r.Must(cmd.Start())
		r.Await(h.Name+" to boot", func() bool { return h.History().State == lab.Stuck })
		r.Must(cmd.Process.Signal(signal))
		if cmd.Wait() == nil {
			t.Errorf("after %s, it exited with 0", signal)
		}
	}
	interrupted, killed, last := r.Hosts[0], r.Hosts[1], r.Hosts[2]
	endInMidBoot(interrupted, syscall.SIGINT)
	expectAsFound(t, interrupted, false)
	endInMidBoot(killed, syscall.SIGKILL)
	if !killed.PoweredOn() {
		t.Fatal("the kill left nothing to put back")
	}

	r.Must(last.BMC.PowerOn())
	// With no other source, the images are those of the installer's release.
	program := installer.New(t, installer.Settings{ReleaseImage: r.Depot.ReleaseImage})
	cmd := r.Command(t.Context(), "inspect", "m2", "--take-over", "m2", "--stream=", "--agent-image=")
	for i, variable := range cmd.Env {
		if strings.HasPrefix(variable, "PATH=") {
			cmd.Env[i] += ":" + filepath.Dir(program.Path)
		}
	}
	must.Contain(t, must.Output(t, cmd), "m2    ready", `serial number "LAB0002D1"`, "Every server is as it was found")
	expectAsFound(t, killed, false)
	expectAsFound(t, last, true)
}
