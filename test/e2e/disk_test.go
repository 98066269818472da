package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestPromise1OnlyTheListedDiskOfAListedHostIsWritten(t *testing.T) {
	t.Parallel()
	hosts, h := masters("beside-raid", "only-disk", "no-match", "two-match", "no-hints", "small", "wrong-mac",
		"has-workers-mac", "usb-only", "usb-by-name", "usb-by-serial")
	worker := rig.NewHost("w0", "worker", 100)
	h["beside-raid"].Spec.Disks[0].RAIDMember = true
	h["only-disk"].Hints, h["only-disk"].Spec.Disks = nil, []lab.Disk{{Name: "/dev/nvme0n1", Size: 100 * lab.GiB}}
	h["no-match"].Hints = rig.Object{"hctl": "0:2:0:0"}
	h["two-match"].Hints = rig.Object{"minSizeGigabytes": 100}
	h["no-hints"].Hints = nil
	h["small"].Spec.Disks[rig.HintedDisk].Size = 4 * lab.GiB
	h["wrong-mac"].MAC = "02:00:00:00:00:99"
	for i, name := range []string{"usb-only", "usb-by-name", "usb-by-serial"} {
		h[name].Spec.Disks[rig.HintedDisk] = lab.NewUSBDisk(200+i, rig.HintedDisk, 64*lab.GiB)
	}
	h["usb-only"].Hints, h["usb-only"].Spec.Disks = nil, h["usb-only"].Spec.Disks[rig.HintedDisk:]
	h["usb-by-serial"].Hints = rig.Object{"serialNumber": h["usb-by-serial"].Spec.Disks[rig.HintedDisk].Serial}
	// Its BMC doesn't list the NIC that shows which server it is.
	h["has-workers-mac"].Spec.BMC.MACs = []string{h["has-workers-mac"].Spec.NICs[0].MAC}
	worker.MAC = h["has-workers-mac"].Spec.NICs[1].MAC
	r := rig.ForTest(t, rig.Options{Hosts: append(hosts, worker)})

	r.Serve()
	status := awaitSettled(r)
	for name, words := range map[string][]string{
		"no-match": {
			"no disk matches", "/dev/sda", fmt.Sprintf(`rootDeviceHints: {wwn: %q}`, h["no-match"].Spec.Disks[1].WWN),
		},
		"two-match":       {"2 disks match", "rootDeviceHints: {wwn"},
		"no-hints":        {"2 disks and no rootDeviceHints", "rootDeviceHints: {wwn"},
		"small":           {"/dev/sdb is too small"},
		"wrong-mac":       {"no NIC with the bootMACAddress 02:00:00:00:00:99", h["wrong-mac"].BootMAC()},
		"usb-only":        {"removable or USB disk"},
		"usb-by-name":     {"removable or USB disk"},
		"has-workers-mac": {"has-workers-mac and w0 are one server"},
	} {
		expectBlocked(t, status.Host(name), words...)
		expectNoDiskWrite(t, h[name])
	}
	r.ExpectInstalled("beside-raid", "usb-by-serial")
	h["only-disk"].AwaitBoot()
	r.Must(h["only-disk"].CheckInstalled(0))
	r.Must(worker.CheckUntouched())

	// A blocked host can only be retried while Ironic runs.
	if _, err := os.Stat(filepath.Join(r.StateDir, "handoff")); err == nil || len(r.Children()) == 0 {
		t.Error("Ironic was stopped while hosts were blocked")
	}
	port, err := net.Dial("tcp", r.IronicAddress())
	r.Must(err)
	port.Close()
}

func TestTwoEntriesForOneServerWriteNothing(t *testing.T) {
	t.Parallel()
	hosts, h := masters("first", "second")
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	alias, err := h["first"].AddPort("127.0.0.1:0")
	r.Must(err)
	second := h["second"]
	second.Address = alias.Address(second.Driver)
	second.Password, second.MAC = h["first"].Spec.BMC.Password, h["first"].Spec.NICs[1].MAC
	r.Must(r.WriteConfig())

	r.Serve()
	for _, blocked := range awaitSettled(r).Hosts {
		expectBlocked(t, blocked, "the same server")
	}
	expectNoDiskWrite(t, h["first"])
}

func TestAWorkersServerIsNeverPoweredThroughAnotherAddress(t *testing.T) {
	t.Parallel()
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 1)})
	master, worker := r.Hosts[0], r.Hosts[1]
	alias, err := worker.AddPort("127.0.0.1:0")
	r.Must(err)
	master.Address, master.Password = alias.Address(master.Driver), worker.Spec.BMC.Password
	r.Must(r.WriteConfig())

	for range 2 {
		daemon := r.Serve()
		expectBlocked(t, r.AwaitHost("m0", "blocked"), "controls the same server as that of w0")
		expectCommand(t, r, 0, "retry m0")
		expectBlocked(t, r.AwaitHost("m0", "blocked"), "controls the same server as that of w0")
		daemon.Stop()
	}
	r.Must(worker.CheckUntouched())
}

// Debian's Ironic breaks a node that is edited, so pinning costs a second boot there, in which the names have moved.
func TestTheDiskStaysPinnedWhenNamesMoveOnIronicAsDebianShipsIt(t *testing.T) {
	t.Parallel()
	hosts, h := masters("by-name", "by-name-no-wwn", "by-serial")
	for i := range h["by-name-no-wwn"].Spec.Disks {
		h["by-name-no-wwn"].Spec.Disks[i].WWN, h["by-name-no-wwn"].Spec.Disks[i].Serial = "", ""
	}
	h["by-serial"].Hints = rig.Object{"serialNumber": h["by-serial"].Spec.Disks[rig.HintedDisk].Serial}
	r := rig.ForTest(t, rig.Options{Hosts: hosts, StockIronic: true})
	for _, host := range hosts {
		host.SetFaults(lab.Faults{DiskNamesMove: true})
	}

	r.Serve()
	r.AwaitDone()
	r.ExpectInstalled()
	expectAgentBoots(t, h["by-name"], 2)
	expectAgentBoots(t, h["by-serial"], 1)
}

func TestWipeAllDisksWipesThemInTheSameBootAndOnlyOnceTheDiskIsKnown(t *testing.T) {
	t.Parallel()
	hosts, h := masters("reused", "no-hints", "clean-fails")
	h["reused"].Spec.Disks[0].OldCoreOS = true
	h["no-hints"].Hints = nil
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	h["clean-fails"].SetFaults(lab.Faults{AgentUnreachable: true})

	if code := r.ServeToEnd("--wipe-all-disks", "--attempts=1", "--agent-timeout=1m"); code != 1 {
		t.Errorf("exit code %d with a blocked host", code)
	}
	h["reused"].AwaitBoot()
	history := h["reused"].History()
	if other := history.WritesTo(0); len(other) == 0 || other[0].Kind != lab.Wipe {
		t.Errorf("the other disk got %+v", other)
	}
	if history.State != lab.Installed || history.BootDisk != rig.HintedDisk {
		t.Errorf("the host is %s, from disk %d", history.State, history.BootDisk)
	}
	expectAgentBoots(t, h["reused"], 1)
	expectNoDiskWrite(t, h["no-hints"])
	if !strings.Contains(r.Log(), "clean-fails: Ironic can't call the agent back") {
		t.Error("the failed wipe was not explained")
	}
}
