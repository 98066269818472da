package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sys/unix"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestFromAListToInstalledServers(t *testing.T) {
	t.Parallel()
	hosts := rig.Hosts(3, 0)
	for i, h := range hosts {
		h.Spec.BMCTLS = true
		h.Spec.BMC.Vendor = []redfish.Vendor{redfish.Dell, redfish.HPE, redfish.Supermicro}[i]
		// The last two certificates have one subject, so Ironic can verify only the first of them.
		h.Spec.BMC.CertificateName = []string{"idrac", "alike", "alike"}[i]
		h.Spec.BMC.Password += ` #'",\ `
		// An agent with no hint would take the last disk, which is too small for OpenShift.
		h.Spec.Disks = []lab.Disk{
			lab.NewDisk(i, 0, 960*lab.GiB), lab.NewDisk(i, 1, 480*lab.GiB), lab.NewDisk(i, 2, 32*lab.GiB),
		}
	}
	r := rig.ForTest(t, rig.Options{Hosts: hosts, Edit: rig.WithoutHosts})
	list, err := r.WriteList(hosts...)
	r.Must(err)

	r.Run("discover", list, "--write", "--disk", "smallest", "--trust-certificates").
		Expect(t, 0, "3 added", "idrac-virtualmedia://", "has the same subject")
	for _, h := range hosts {
		r.Must(h.CheckUntouched())
	}
	written := readDiscovered(t, r)
	if written.BMCVerifyCA != hosts[0].Port.CA+hosts[1].Port.CA {
		t.Errorf("bmcVerifyCA should hold the first two certificates:\n%s", written.BMCVerifyCA)
	}
	for i, h := range written.Hosts {
		if h.BMC.Unverified != (i == 2) {
			t.Errorf("%s has disableCertificateVerification: %t", h.Name, h.BMC.Unverified)
		}
	}
	// The config now vouches for every BMC, so nothing is asked.
	r.Run("discover", list, "--write").Expect(t, 0, "was not changed")

	r.Serve()
	r.AwaitDone()
	r.ExpectInstalled()
}

func TestDiscoverWritesTheGoodBMCsAndAddsTheRestLater(t *testing.T) {
	t.Parallel()
	hosts := rig.Hosts(3, 1)
	hosts[0].Spec.BMC.Serial = "x\x1b[2J\nrole: worker"
	hosts[0].Spec.BMC.Links = []string{"LinkDown", "LinkUp"}
	hosts[0].Spec.BMC.RAID = true
	hosts[1].Password = "wrong-canary"
	hosts[2].Spec.BMCTLS = true
	hosts[3].Spec.BMC.Vendor = redfish.NVIDIA
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	r.Must(os.RemoveAll(r.Dir))
	list, err := r.WriteList(hosts...)
	r.Must(err)

	look := r.Run("discover", list, "--json").Expect(t, 1, "line 3 (credentials), line 4 (certificate)")
	var report struct {
		Hosts []struct {
			Name, Role, BMCAddress, BootMACAddress string
			Findings                               []struct{ Cause string }
		}
	}
	r.Must(json.Unmarshal([]byte(look.Stdout), &report))
	must.Contain(t, fmt.Sprint(report.Hosts),
		"{m0 master "+hosts[0].Port.Address("redfish-virtualmedia"),
		hosts[0].Spec.NICs[1].MAC+" [{plain-http} {several-disks}]}",
		"/Systems/System_0  [{plain-http} {no-nic-listed}")
	if _, err := os.Stat(r.Dir); err == nil {
		t.Error("the install directory was made without --write")
	}
	if refused, untrusted := hosts[1].BMC.Logins(), hosts[2].BMC.Logins(); refused.Refused != 1 || untrusted.Accepted > 0 {
		t.Errorf("logins with a wrong password: %+v; behind an unknown certificate: %+v", refused, untrusted)
	}

	first := r.Run("discover", list, "--write").Expect(t, 1, "2 added", "ERROR credentials", "--trust-certificates")
	for _, unwanted := range []string{"\x1b", "\nrole", "wrong-canary", hosts[0].BMC.Options().Password} {
		if strings.Contains(look.String()+first.String(), unwanted) {
			t.Errorf("%q was printed", unwanted)
		}
	}
	if info, err := os.Stat(discoveredConfig(r)); err != nil || info.Mode() != 0o600 {
		t.Errorf("the config is %v: %v", info, err)
	}
	r.Run("validate").Expect(t, 2, "baseDomain: missing", "pullSecret: missing", "bootMACAddress: missing")

	before := must.Read(t, discoveredConfig(r)) + "# The user's note.\n"
	r.Must(r.WriteFile("install-config.yaml", before))
	hosts[1].Password = ""
	_, err = r.WriteList(hosts[0], hosts[1])
	r.Must(err)
	r.Run("discover", list, "--write").Expect(t, 0, "1 added, 1 there already")
	after := must.Read(t, discoveredConfig(r))
	kept, _, _ := strings.Cut(before, "# The user's note.")
	if !strings.HasPrefix(after, kept+"    - name: m1\n      role: master\n") || !strings.HasSuffix(after, "note.\n") {
		t.Errorf("want one more host, and nothing else changed:\n%s", after)
	}
	for _, h := range hosts {
		r.Must(h.CheckUntouched())
		if open := h.BMC.Logins().OpenSessions; open > 0 {
			t.Errorf("%s has %d sessions open", h.Name, open)
		}
	}
}

func TestDiscoverAsksAtTheTerminalWhileTheListIsPiped(t *testing.T) {
	t.Parallel()
	hosts := rig.Hosts(2, 0)
	for _, h := range hosts {
		h.Spec.BMCTLS, h.Spec.BMC.Password = true, "typed-canary"
	}
	r := rig.ForTest(t, rig.Options{Hosts: hosts, Edit: rig.WithoutHosts})
	screen, terminal := r.OpenTerminal()
	cmd := r.Command(t.Context(), "discover", "-", "--write")
	cmd.Stdin = strings.NewReader(hosts[0].Port.Host + "\n" + hosts[1].Port.Host + "\n")
	cmd.Stdout, cmd.Stderr = terminal, terminal
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 1}
	r.Must(cmd.Start())
	terminal.Close()

	var shown strings.Builder
	answer := func(question, text string, hidden bool) {
		for !strings.HasSuffix(shown.String(), question) {
			if _, err := io.CopyN(&shown, screen, 1); err != nil {
				t.Fatalf("%q was not asked:\n%s", question, &shown)
			}
		}
		r.Await("the echo to be right", func() bool {
			settings, err := unix.IoctlGetTermios(int(screen.Fd()), unix.TCGETS)
			return err == nil && (settings.Lflag&unix.ECHO == 0) == hidden
		})
		if logins := hosts[0].BMC.Logins(); logins.Accepted+logins.Refused > 0 {
			t.Errorf("a password was sent before the answer to %q", question)
		}
		_, err := screen.WriteString(text + "\n")
		r.Must(err)
	}
	answer("BMC user, for the rows that have none: ", "admin", false)
	answer("BMC password, for the rows that have none: ", "typed-canary", true)
	answer("[y/N] ", "y", false)
	// The read ends with an error when the command closes the terminal.
	_, _ = io.Copy(&shown, screen)
	if err := cmd.Wait(); err != nil || strings.Contains(shown.String(), "canary") {
		t.Errorf("%v, after:\n%s", err, &shown)
	}
	if written := readDiscovered(t, r).Hosts; len(written) != 2 || written[1].BMC.Password != "typed-canary" {
		t.Errorf("the config has %+v", written)
	}
}

type discoveredPlatform struct {
	BMCVerifyCA string `yaml:"bmcVerifyCA"`
	Hosts       []struct {
		Name string
		BMC  struct {
			Password   string
			Unverified bool `yaml:"disableCertificateVerification"`
		}
	}
}

func discoveredConfig(r *rig.Test) string { return filepath.Join(r.Dir, "install-config.yaml") }

func readDiscovered(t *testing.T, r *rig.Test) discoveredPlatform {
	t.Helper()
	var config struct {
		Platform struct{ Baremetal discoveredPlatform }
	}
	r.Must(yaml.Unmarshal([]byte(must.Read(t, discoveredConfig(r))), &config))
	return config.Platform.Baremetal
}
