//go:build system

package vm

import (
	"bytes"
	"os"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/libvirt"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestPromise2AFinishedHostIsNeverInstalledAgainWhateverBecomesOfTheVM(t *testing.T) {
	t.Parallel()
	rig.Isolated(t, func(t *testing.T) {
		s := newSite(t, "127.7.0.5", libvirt.Options{})
		s.configure(rig.Object{"bootstrapExternalStaticIP": staticIP, "bootstrapExternalStaticGateway": "127.7.0.1"})
		s.refuseARunningServer()
		s.installThroughTwoVMs()
		s.removeByHand()
		s.loseTheJournal()
		s.ExpectInstalled()
	})
}

func (s *site) refuseARunningServer() {
	m0 := s.Host("m0")
	s.Must(m0.BMC.PowerOn())
	defer m0.BMC.PowerOff()
	s.expect(1, s.create(), "is on", "--take-over m0", "no VM was made")
	s.expect(2, s.create("--take-over", "m9"), `"m9" is not a host`)
	s.expectNothingOfOurs()
	s.Must(m0.CheckUntouched())
}

func (s *site) installThroughTwoVMs() {
	s.Host("m0").BMC.SetFaults(redfish.Faults{Down: true})
	s.expect(0, s.create())
	stop := s.runGuestDaemon()
	s.expect(1, destroy(), "the hand-off is not finished")
	s.expectRunning()
	s.expect(2, []string{"serve"}, "one manager at a time")
	s.expect(2, []string{"serve", "--reinstall", "--state-dir", s.t.TempDir()}, "one manager at a time")
	s.expect(2, s.create("--reinstall"), "exists")
	s.expect(0, destroy("--force"), "saved the journal")
	stop()

	s.Host("m0").BMC.SetFaults(redfish.Faults{})
	s.expect(0, s.create())
	stop = s.runGuestDaemon()
	s.expect(0, statusOfVM("--wait"), "deployed")
	s.expect(0, destroy(), "saved the journal")
	stop()
	s.expectNothingOfOurs()
	s.expect(0, []string{"serve", "--exit-when-done"})
	s.expect(2, s.create(), "new etcd CA", "--reinstall")
	s.expectNothingOfOurs()
}

func (s *site) removeByHand() {
	// The server is on, and is ours by the old journal. No daemon runs in this VM, so it is not installed again.
	s.expect(0, s.create("--reinstall"))
	must.Contain(s.t, string(s.guestFiles()[".metalstrap/journal.json"]), `"guardWaived": true`, s.Host("m0").BootMAC())

	root, err := os.Stat(s.host.Volume("root.qcow2"))
	s.Must(err)
	s.undefine()
	s.expect(2, []string{"serve"}, "vm destroy")
	s.expect(0, s.create(), "starting it from the disk that it has")
	if again, _ := os.Stat(s.host.Volume("root.qcow2")); !os.SameFile(root, again) {
		s.t.Error("the disk with the journal was replaced")
	}
}

func (s *site) loseTheJournal() {
	s.undefine()
	s.Must(os.Remove(s.host.Volume("root.qcow2")))
	s.expect(2, s.create(), "lost its volume root.qcow2")
	s.expect(1, destroy(), "--force")
	s.expect(0, destroy("--force"), "the journal was not saved")
	s.expectNothingOfOurs()
	for _, args := range [][]string{s.create(), {"serve"}, {"serve", "--state-dir", s.t.TempDir()}} {
		s.expect(2, args, "out of date", "--reinstall")
	}
	s.expect(0, s.create("--reinstall"))
	if journal := s.guestFiles()[".metalstrap/journal.json"]; !bytes.Contains(journal, []byte(`"hosts": {}`)) {
		s.t.Errorf("with --reinstall, the VM resumes from %s", journal)
	}
}

func (s *site) undefine() {
	domain := s.domain()
	s.Must(s.host.DomainDestroy(domain))
	s.Must(s.host.DomainUndefine(domain))
}

// statusOfVM puts back the default that the rig's variable replaces.
func statusOfVM(flags ...string) []string {
	return append([]string{"status", "--status-listen=127.0.0.1:6190"}, flags...)
}
