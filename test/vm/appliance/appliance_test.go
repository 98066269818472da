//go:build vm

package appliance

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/netns"
	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/vm/guestimage"
)

const (
	// listening is the daemon's first line at each start.
	listening   = "status is at http://"
	ironicReady = "Ironic is ready"
)

func TestTheVMInstallsAHostThroughAKillARebootAndAHang(t *testing.T) {
	disk, err := guestimage.Appliance(t.Context())
	must.Succeed(t, err)
	rig.Isolated(t, func(t *testing.T) {
		s := newSite(t, disk)
		s.boot()
		s.beginTheInstallWithoutTheVIP()
		s.killAndResumeUnderPodman()
		s.rebootAndFinish()
		s.hang()
		s.destroyWithTheVIPGone()
	})
}

func (s *site) boot() {
	s.Host("m0").SetFaults(lab.Faults{HoldsInstall: true})
	s.run(0, "vm", "create", "--emulate", "--memory=3072", "--cpus=1", "--release-image", s.Depot.ReleaseImage)
	s.awaitConsole(listening, 1)
	must.Contain(s.t, s.console(), afterPivot+"inactive")
	s.expectInGuest("cat /proc/1/comm", "systemd")
	s.expectInGuest("cat /proc/cmdline", "ignition.platform.id=qemu")
}

// The first Ironic is on PATH, and runs inside the unit's sandbox.
func (s *site) beginTheInstallWithoutTheVIP() {
	s.awaitConsole("m0: deploying", 1)
	s.await("the install to begin", func() bool { return len(s.Host("m0").History().Writes) > 0 })
	s.expectInGuest(ironicUnit, "/metalstrap.service")
	must.Contain(s.t, fmt.Sprint(s.Host("m0").History().Boots[0].Arguments), "//"+fixed+":")
	must.Contain(s.t, s.run(1, "vm", "destroy"), "the hand-off is not finished")

	s.changeVIP("add")
	reply, err := (&http.Client{Timeout: time.Minute}).Get("http://" + vip + ":6180/")
	if err != nil {
		s.t.Errorf("the images are not served at the VIP: %v", err)
	} else {
		reply.Body.Close()
	}
	report := s.run(0, "vm", "status", "--json")
	must.Contain(s.t, report, `"`+leased+`"`, `"`+fixed+`"`, `"problem":""`)
	if strings.Contains(report, `"`+vip+`"`) {
		s.t.Errorf("the VIP is taken for one of the VM's own addresses: %s", report)
	}
}

// The guest has no way to the registry, so the image is the one that 'vm create' brought.
func (s *site) killAndResumeUnderPodman() {
	s.inGuest("rm /usr/local/bin/ironic*; : >/var/lib/metalstrap/ironic.log")
	s.inGuest("systemctl kill --kill-whom=main --signal=KILL metalstrap")
	s.awaitConsole(listening, 2)
	s.awaitConsole(ironicReady, 2)
	s.expectInGuest(ironicUnit, "/metalstrap-podman-ironic-")
	s.expectInGuest("podman ps --format '{{.Image}}'", "localhost/metalstrap-ironic")
	// These lines have come through the named pipe.
	s.expectInGuest("cat /var/lib/metalstrap/ironic.log", "ironic.conductor")
}

func (s *site) rebootAndFinish() {
	s.reset()
	s.awaitConsole(listening, 3)
	s.awaitConsole(ironicReady, 3)
	s.Host("m0").SetFaults(lab.Faults{})
	s.run(0, "status", "--wait")
	s.ExpectInstalled()
	const leftovers = "systemctl list-units --state=active --no-legend 'metalstrap-podman-*'; podman ps --quiet"
	if left := s.inGuest(leftovers); left != "" {
		s.t.Errorf("after the hand-off, this still runs: %s", left)
	}
}

func (s *site) hang() {
	s.inGuest("systemctl kill --kill-whom=main --signal=STOP metalstrap")
	s.awaitConsole("Watchdog timeout", 1)
	s.awaitConsole(listening, 4)
}

func (s *site) destroyWithTheVIPGone() {
	netns.IP(s.t, netns.AddAddress("baremetal", vip+"/32"))
	s.run(0, "status", "--wait")
	console := s.console()
	if strings.Contains(console, s.Host("m0").BMC.Options().Password) || strings.Contains(console, rig.PullPassword) {
		s.t.Error("the console shows a password")
	}
	s.run(0, "vm", "destroy")
	if left := s.host.Inventory(); len(left) > 0 {
		s.t.Errorf("destroy left %q", left)
	}
	journal, err := os.ReadFile(s.StateDir + "/journal.json")
	if err != nil || !strings.Contains(string(journal), `"stage": "deployed"`) {
		s.t.Errorf("the saved journal: %v, %s", err, journal)
	}
	s.run(0, "serve", "--exit-when-done", "--release-image", s.Depot.ReleaseImage)
	s.ExpectInstalled()
}
