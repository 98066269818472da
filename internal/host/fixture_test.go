package host

import (
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
)

const testMAC = "52:54:00:20:00:01"

func testDisks() []Disk {
	return []Disk{
		{Name: "/dev/sda", ByPath: byPathPrefix + "pci-0", SizeBytes: 500 * gibibyte, Rotational: true, Model: "Big Spinner", WWN: "0x51", SerialNumber: "A1"},
		{Name: "/dev/sdb", ByPath: byPathPrefix + "pci-1", SizeBytes: 200 * gibibyte, Model: "Quick One", WWN: "0x52", SerialNumber: "B2"},
	}
}

func testInventory() *Inventory {
	return &Inventory{NICs: []NIC{{Name: "eth0", MAC: testMAC}}, Disks: testDisks()}
}

// ready is a host whose every check has passed, a step before its install.
func ready() Situation {
	now := time.Date(2027, 1, 1, 10, 0, 0, 0, time.UTC)
	return Situation{
		Now:    now,
		Policy: Policy{Attempts: 3, BMCTimeout: 10 * time.Minute, BootTimeout: 30 * time.Minute, AgentTimeout: 5 * time.Minute, InstallTimeout: time.Hour},
		Host: Host{
			Name: "m0", Role: Master, BootMAC: testMAC, Hints: &Hints{DeviceName: "/dev/sdb"},
			BMC: bmc.Access{Address: bmc.Address{BootPath: bmc.VirtualMedia}},
		},
		Fingerprint: "f",
		Record:      Record{Stage: Preparing, CheckedWith: "f", Inventory: testInventory(), InventoryOf: "n"},
		Node:        &Node{ID: "n", State: Available, Fingerprint: "f", Inspected: true, PoweredOn: true, AgentKnown: true, RootDevice: Hints{WWN: "0x52"}},
		Signs:       Signs{LastProgress: now, StateSince: now},
	}
}
