//go:build vm

package vm

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/vm/guestimage"
	"github.com/metalstrap/metalstrap/test/vm/qemu"
)

const bios, uefi = false, true

// server is a guest under test. All that is expected of it is read from its
// disks, its console and its power button. Only what its probe found is read from the product.
type server struct {
	t        *testing.T
	machine  *qemu.Machine
	evidence *guestimage.Evidence
	status   rig.HostStatus
}

func (s *server) console() string {
	text, err := s.machine.Console()
	must.Succeed(s.t, err)
	return text
}

func (s *server) expectOnConsole(pattern string) []string {
	s.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(s.console())
	if match == nil {
		s.t.Fatalf("the console shows no %q", pattern)
	}
	return match
}

func noDisk(int, *qemu.Disk) bool { return false }

// expectChanged wants these disks written to, and every byte of the others as it was.
func (s *server) expectChanged(want func(int, *qemu.Disk) bool) {
	for i, disk := range s.machine.Disks {
		changed, err := disk.Changed()
		must.Succeed(s.t, err)
		if changed != want(i, disk) {
			s.t.Errorf("disk %d: changed is %t, want %t", i, changed, !changed)
		}
	}
}

func (s *server) expectProbeReport(inMachineNetwork bool) {
	if strings.Contains(s.status.JSON, "probe-report") {
		s.t.Error("the probe's report is missing or incomplete:", s.status.JSON)
	}
	for _, cause := range []string{"address-in-use", "dead-bond-port"} {
		if strings.Contains(s.status.JSON, cause) {
			s.t.Errorf("a working network has the finding %s: %s", cause, s.status.JSON)
		}
	}
	if strings.Contains(s.status.JSON, "no-address-in-machine-network") == inMachineNetwork {
		s.t.Errorf("in the machine network is %t, and the status is %s", inMachineNetwork, s.status.JSON)
	}
}

func (s *server) readEvidence() {
	disk, err := os.Open(s.machine.Disks[hintedDisk].Path)
	must.Succeed(s.t, err)
	defer disk.Close()
	s.evidence, err = guestimage.ReadEvidence(disk)
	must.Succeed(s.t, err)
}

func (s *server) expectIgnitionAndName() {
	if s.evidence.Ignition != rig.Ignition("master") {
		s.t.Errorf("the disk's Ignition is %s, want master.ign", s.evidence.Ignition)
	}
	if s.evidence.Hostname != hostName {
		s.t.Errorf("the host is called %q, want %q", s.evidence.Hostname, hostName)
	}
}

func (s *server) expectKeyfiles(want bool) {
	if got := s.evidence.Keyfiles; (len(got) > 0) != want {
		s.t.Errorf("the installed system gets the keyfiles %q, and networkConfig is set: %t", got, want)
	}
}

func (s *server) expectTLSBothWays() {
	s.expectOnConsole(`Posting collected data to https://`)
	s.expectOnConsole(`wsgi starting up on https://`)
	if strings.Contains(s.console(), "InsecureRequestWarning") {
		s.t.Error("the agent did not check the daemon's certificate")
	}
}

// The install step loses the heartbeat that follows it. The cost is the pause
// that the agent then plans, which a busy machine doesn't stretch.
func (s *server) expectLostHeartbeatToCostSeconds() {
	match := s.expectOnConsole(`(?s)lost a heartbeat.*?before next heartbeat, interval: ([0-9.]+)`)
	seconds, err := strconv.ParseFloat(match[1], 64)
	must.Succeed(s.t, err)
	s.t.Logf("a lost heartbeat cost %.1f s", seconds)
	if seconds > 10 {
		s.t.Error("want 10 s at most")
	}
}

// expectBoot wants one boot of the agent, then one from the disk.
func (s *server) expectBoot(device redfish.Device, wantUEFI bool) {
	var devices []redfish.Device
	for _, boot := range s.machine.Boots() {
		devices = append(devices, boot.Device)
	}
	if want := []redfish.Device{device, redfish.Disk}; !slices.Equal(devices, want) || !s.machine.PoweredOn() {
		s.t.Errorf("booted from %q, and power is %t; want %q, and power on", devices, s.machine.PoweredOn(), want)
	}
	if s.evidence.UEFI != wantUEFI {
		s.t.Errorf("booted by UEFI: %t, want %t", s.evidence.UEFI, wantUEFI)
	}
	if starts := strings.Count(s.console(), "Starting ironic-python-agent version"); starts != 1 {
		s.t.Errorf("the agent started %d times, want once", starts)
	}
}

func (s *server) expectRootOverHTTP() {
	arguments := strings.Join(s.evidence.Arguments, " ")
	if !strings.Contains(arguments, "coreos.live.rootfs_url=http://") || strings.Contains(arguments, "coreos.liveiso") {
		s.t.Errorf("the root did not come over HTTP: the kernel's arguments are %q", arguments)
	}
}

func (s *server) link(name string) guestimage.Link {
	s.t.Helper()
	index := slices.IndexFunc(s.evidence.Links, func(link guestimage.Link) bool { return link.Name == name })
	if index < 0 {
		s.t.Fatalf("the guest has no %s among %+v", name, s.evidence.Links)
	}
	return s.evidence.Links[index]
}

func (s *server) expectAddress(name, want string) {
	s.t.Helper()
	addresses := s.link(name).Addresses
	if !slices.Contains(addresses, guestimage.Address{Local: want}) {
		s.t.Errorf("%s has the addresses %q, want %s", name, addresses, want)
	}
}

func (s *server) expectVLAN(name, parent string, id int) {
	s.t.Helper()
	if link := s.link(name); link.Info.Kind != "vlan" || link.Info.Data.ID != id || link.Parent != parent {
		s.t.Errorf("got %+v, want VLAN %d on %s", link, id, parent)
	}
}
