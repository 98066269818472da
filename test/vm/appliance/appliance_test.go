//go:build vm

package appliance

import (
	"os"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/netns"
	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/vm/guestimage"
)

// listening is the daemon's first line at each start.
const listening = "status is at http://"

func TestTheVMInstallsAHostThroughAKillAndAHang(t *testing.T) {
	disk, err := guestimage.Appliance(t.Context())
	must.Succeed(t, err)
	rig.Isolated(t, func(t *testing.T) {
		s := newSite(t, disk)
		s.boot()
		s.killDuringTheInstall()
		s.hang()
		s.destroyWithTheVIPGone()
	})
}

func (s *site) boot() {
	s.Host("m0").SetFaults(lab.Faults{HoldsInstall: true})
	s.run(0, "vm", "create", "--emulate", "--memory=3072", "--cpus=1", "--release-image", s.Depot.ReleaseImage)
	s.awaitConsole(listening, 1)
	s.changeVIP("add")
	s.expectInGuest("cat /proc/1/comm", "systemd")
	s.expectInGuest("cat /proc/cmdline", "ignition.platform.id=qemu")
	if report := s.run(0, "vm", "status", "--json"); !strings.Contains(report, `"addresses":["`+leased+`"]`) || !strings.Contains(report, `"problem":""`) {
		s.t.Errorf("want only the leased address, and a daemon that answers: %s", report)
	}
}

// The first Ironic runs inside the unit's sandbox. The second is started as podman would be.
func (s *site) killDuringTheInstall() {
	s.awaitConsole("m0: deploying", 1)
	s.await("the install to begin", func() bool { return len(s.Host("m0").History().Writes) > 0 })
	s.expectInGuest(ironicUnit, "/metalstrap.service")
	if refusal := s.run(1, "vm", "destroy"); !strings.Contains(refusal, "the hand-off is not finished") {
		s.t.Errorf("destroy says: %s", refusal)
	}

	s.replaceIronicWithPodman()
	s.inGuest("systemctl kill --kill-whom=main --signal=KILL metalstrap")
	s.awaitConsole(listening, 2)
	s.await("Ironic to run in a unit of its own", func() bool {
		return strings.Contains(s.inGuest(ironicUnit+" </dev/null || true"), "/metalstrap-podman-")
	})
	s.Host("m0").SetFaults(lab.Faults{})
	s.awaitConsole("Ironic has let go", 1)
	s.run(0, "status", "--wait")
	s.ExpectInstalled()
	if units := s.inGuest("systemctl list-units --state=active --no-legend 'metalstrap-podman-*'"); units != "" {
		s.t.Errorf("after the hand-off, this still runs: %s", units)
	}
}

func (s *site) hang() {
	s.inGuest("systemctl kill --kill-whom=main --signal=STOP metalstrap")
	s.awaitConsole("Watchdog timeout", 1)
	s.awaitConsole(listening, 3)
}

func (s *site) destroyWithTheVIPGone() {
	s.changeVIP("delete")
	netns.IP(s.t, netns.AddAddress("baremetal", vip+"/32"))
	s.run(0, "status", "--wait")
	if console := s.console(); strings.Contains(console, s.Host("m0").BMC.Options().Password) || strings.Contains(console, rig.PullPassword) {
		s.t.Error("the console shows a password")
	}
	s.run(0, "vm", "destroy")
	if left := s.host.Inventory(); len(left) > 0 {
		s.t.Errorf("destroy left %q", left)
	}
	if journal, err := os.ReadFile(s.StateDir + "/journal.json"); err != nil || !strings.Contains(string(journal), `"stage": "deployed"`) {
		s.t.Errorf("the saved journal: %v, %s", err, journal)
	}
	s.run(0, "serve", "--exit-when-done", "--release-image", s.Depot.ReleaseImage)
	s.ExpectInstalled()
}
