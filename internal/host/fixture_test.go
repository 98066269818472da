package host

import (
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
)

const (
	testMAC  = "52:54:00:20:00:01"
	otherMAC = "52:54:00:20:00:02"
	testBMC  = "redfish-virtualmedia://192.0.2.9/redfish/v1/Systems/1"
)

func testDisks() []Disk {
	return []Disk{
		{
			Name: "/dev/sda", ByPath: byPathPrefix + "pci-0", SizeBytes: 500 * gibibyte, Rotational: true,
			Model: "Big Spinner", WWN: "0x51", SerialNumber: "A1",
		},
		{
			Name: "/dev/sdb", ByPath: byPathPrefix + "pci-1", SizeBytes: 200 * gibibyte,
			Model: "Quick One", WWN: "0x52", SerialNumber: "B2",
		},
	}
}

func testInventory() *Inventory {
	return &Inventory{NICs: []NIC{{Name: "eth0", MAC: testMAC}}, Disks: testDisks()}
}

func testSurvey(poweredOn bool) *bmc.Survey {
	return &bmc.Survey{PoweredOn: poweredOn, System: bmc.System{Manufacturer: "Acme", Model: "R1", SerialNumber: "S1"}}
}

// unstarted is a host of which nothing is known yet.
func unstarted() Situation {
	s := Situation{
		Clock: Clock{Now: time.Date(2027, 1, 1, 10, 0, 0, 0, time.UTC)},
		Policy: Policy{
			Attempts: 3, BMCTimeout: 10 * time.Minute, BootTimeout: 30 * time.Minute,
			AgentTimeout: 5 * time.Minute, InstallTimeout: time.Hour,
		},
		Fleet: Fleet{HasTurn: true},
	}
	h := Host{
		ID: "m0", Name: "m0", Role: Master, Install: true, BootMAC: testMAC, Hints: &Hints{DeviceName: "/dev/sdb"},
		BMC: bmc.Access{Address: bmc.Address{Text: testBMC, BootPath: bmc.VirtualMedia}},
	}
	return s.WithEntry(h, Fingerprints{Settings: "f", Identity: "i", Login: "l", Account: "a"})
}

// ready is a host whose every check has passed, a step before its install.
func ready() Situation {
	s := unstarted()
	s.BMC = BMCChecks{Survey: testSurvey(false), SurveyedAt: s.Clock.Now, Tried: true, Passed: true, Compared: true}
	s.Record.Original = &Original{BMC: testBMC}
	s.Record.Inventory, s.Record.InventoryOf, s.Record.BootedNode = testInventory(), "n", "n"
	s.Node = &Node{
		ID: "n", State: Available, Fingerprint: "f", Inspected: true, PoweredOn: true, AgentKnown: true,
		RootDevice: Hints{WWN: "0x52"},
	}
	s.Signs.Passed = PassedHeartbeat{At: s.Clock.Now}
	s.NodeIsFresh, s.Signs.ImagesFor = true, "n"
	return s
}

// booting is a host that has been powered on, and has shown these signs since.
func booting(events ...Event) Situation {
	s := ready()
	s.Node.State, s.Node.Inspected, s.Node.AgentKnown = InspectWait, false, false
	s.Record.Inventory, s.Record.InventoryOf = nil, ""
	for _, event := range events {
		s = s.With(event)
	}
	return s
}

// passTime lets time pass as it does while the daemon runs, a second at a time.
func passTime(s Situation, d time.Duration) Situation {
	for end := s.Clock.Now.Add(d); s.Clock.Now.Before(end); {
		s = s.Tick(s.Clock.Now.Add(time.Second), true)
	}
	return s
}
