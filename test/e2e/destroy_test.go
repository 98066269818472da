package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/lab/siteironic"
)

func expectPoweredOn(t *testing.T, hosts []*rig.Host, want string) {
	t.Helper()
	var on []string
	for _, h := range hosts {
		if h.PoweredOn() {
			on = append(on, h.Name)
		}
	}
	if got := strings.Join(on, " "); got != want {
		t.Fatalf("the servers that are on are %q, and not %q", got, want)
	}
}

func TestDestroyStopsOnlyProvenServersAndASecondRunFinishesTheRest(t *testing.T) {
	t.Parallel()
	hosts, h := masters("plain", "dead", "moved")
	hosts = append(hosts, rig.NewHost("worker", "worker", 3), rig.NewHost("stranger", "worker", 4))
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	stranger := r.Host("stranger")
	r.Hosts = hosts[:4]
	r.Must(r.WriteConfig())
	elsewhere := filepath.Join(r.Root, "state")
	must.Write(t, filepath.Join(elsewhere, "notes.txt"), "not ours")

	daemon := r.Serve("--state-dir", elsewhere)
	r.AwaitDone()
	r.ExpectInstalled()
	r.Run("destroy", "--yes").Expect(t, 1, "stop 'metalstrap serve'")
	daemon.Stop()

	// The cluster has started its worker, and a BMC's address has since gone to another server.
	r.Must(r.Host("worker").BMC.PowerOn())
	r.Must(stranger.BMC.PowerOn())
	h["moved"].Address = stranger.Port.Address(stranger.Driver)
	h["moved"].Password = stranger.BMC.Options().Password
	r.Must(r.WriteConfig())
	h["dead"].BMC.SetFaults(redfish.Faults{Down: true})
	r.Run("destroy").Expect(t, 2, "POWER OFF", h["plain"].BMC.Options().Serial, "does not answer", "--yes")
	expectPoweredOn(t, hosts, "plain dead moved worker stranger")

	r.Run("destroy", "--yes").Expect(t, 1, "\ndead: ", "\nmoved: its BMC now has another server")
	expectPoweredOn(t, hosts, "dead moved stranger")
	r.Must(stranger.CheckUntouched())
	for _, pattern := range []string{r.Dir + "/destroyed-*/master.ign", elsewhere + "/destroyed-*/journal.json",
		elsewhere + "/notes.txt", r.Dir + "/install-config.yaml"} {
		if found, _ := filepath.Glob(pattern); len(found) != 1 {
			t.Errorf("%s matches %q", pattern, found)
		}
	}

	// A server that the first run has stopped is no longer ours.
	r.Must(h["plain"].BMC.PowerOn())
	h["dead"].BMC.SetFaults(redfish.Faults{})
	h["moved"].Address, h["moved"].Password = "", ""
	r.Must(r.WriteConfig())
	r.Run("destroy", "--yes").Expect(t, 0, "metalstrap install")
	expectPoweredOn(t, hosts, "plain stranger")
	r.Run("destroy").Expect(t, 0, "nothing to destroy")
	for _, master := range h {
		if writes := master.History().Writes; len(writes) != 1 {
			t.Errorf("%s had these writes to its disks: %v", master.Name, writes)
		}
	}
	r.Run("validate").Expect(t, 0, "3 to install")
	r.Run("validate", "--state-dir", elsewhere).Expect(t, 0, "3 to install")
}

func TestDestroyInMidInstallRemovesOurNodesAndLeavesOthersServersAsFound(t *testing.T) {
	t.Parallel()
	hosts, h := masters("writing", "booted", "running")
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	site, err := siteironic.Start(t.TempDir())
	r.Must(err)
	t.Cleanup(site.Close)
	r.Must(site.Call("POST", "/nodes", rig.Object{"name": "theirs", "driver": "redfish"}, nil))
	nodes := func() string {
		var list struct{ Nodes []struct{ Name string } }
		r.Must(site.Call("GET", "/nodes", nil, &list))
		return fmt.Sprint(list.Nodes)
	}
	h["writing"].SetFaults(lab.Faults{HoldsInstall: true})
	h["booted"].SetFaults(lab.Faults{AgentNeverCalls: true})
	r.Must(h["running"].BMC.PowerOn())

	flags := []string{"--ironic-url", site.URL, "--ironic-credentials", site.CredentialsFile}
	daemon := r.Serve(flags...)
	r.Await("one host to be written, and one booted", func() bool {
		return len(h["writing"].History().Writes) > 0 && h["booted"].PoweredOn()
	})
	daemon.Kill()
	r.Run("destroy", "--yes").Expect(t, 2, "--ironic-url")

	var report struct {
		Servers []struct{ Name, Action string }
		MovedTo string
	}
	r.Must(json.Unmarshal([]byte(r.Run(append(flags, "destroy", "--yes", "--json")...).Expect(t, 0).Stdout), &report))
	must.Contain(t, fmt.Sprint(report.Servers), "{writing power-off}", "{booted put-back}", "{running leave-alone}")
	expectPoweredOn(t, hosts, "running")
	r.Must(h["running"].CheckUntouched())
	if left := nodes() + h["writing"].BMC.Inserted() + h["booted"].BMC.Inserted(); left != "[{theirs}]" {
		t.Errorf("the nodes and the media are %s", left)
	}
	_, err = os.Stat(filepath.Join(report.MovedTo, "state", "journal.json"))
	r.Must(err)
}

func TestDestroyWithALostJournalStopsTheWorkersThatInstallWasToInstall(t *testing.T) {
	t.Parallel()
	for flag, wantOn := range map[string]string{"--workers": "", "--workers=false": "w0"} {
		d := makeNewDirectory(t)
		d.install("--yes", flag).Expect(t, 1, noLibvirt)
		must.Write(t, filepath.Join(d.StateDir, "journal.json"), "{")
		for _, h := range d.Hosts {
			d.Must(h.BMC.PowerOn())
		}
		d.Run("destroy", "--yes").Expect(t, 0)
		expectPoweredOn(t, d.Hosts, wantOn)
	}
}
