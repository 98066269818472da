package host

import (
	"strings"
	"testing"
)

func TestChooseDisk(t *testing.T) {
	with := func(change func(disks []Disk)) []Disk { disks := testDisks(); change(disks); return disks }
	sdb := Hints{DeviceName: "/dev/sdb"}
	for _, test := range []struct {
		name  string
		hints Hints
		disks []Disk
		// want is the pin, or a part of the error.
		want string
	}{
		{"a name is pinned to the WWN", sdb, testDisks(), `wwn: "0x52"`},
		{"a serial stays", Hints{SerialNumber: "b2", MinSizeGigabytes: 100}, testDisks(), `serialNumber: "b2", minSizeGigabytes: 100`},
		{"a name beside a serial goes", Hints{SerialNumber: "B2", DeviceName: "/dev/sdb"}, testDisks(), `wwn: "0x52"`},
		{"a shared WWN", sdb, with(func(d []Disk) { d[1].WWN = d[0].WWN }), `serialNumber: "B2"`},
		{"a serial with an operator", sdb, with(func(d []Disk) { d[1].WWN, d[1].SerialNumber = "", "<or> x" }), `deviceName: "/dev/disk/by-path/pci-1"`},
		{"only a name", sdb, with(func(d []Disk) { d[1] = Disk{Name: "/dev/sdb", SizeBytes: d[1].SizeBytes} }), `deviceName: "/dev/sdb"`},
		{"the only disk", Hints{}, with(func(d []Disk) { d[0].SizeBytes = 0 }), `wwn: "0x52"`},
		{"not rotational", Hints{Rotational: new(false)}, testDisks(), `wwn: "0x52"`},
		{"part of the model", Hints{Model: "g spin"}, testDisks(), `wwn: "0x51"`},
		{"several disks", Hints{}, testDisks(), "2 disks and no rootDeviceHints"},
		{"several match", Hints{MinSizeGigabytes: 200}, testDisks(), "2 disks match"},
		{"none matches", Hints{HCTL: "0:2:0:0"}, testDisks(), `/dev/sdb  200 GiB  SSD   -     Quick One    rootDeviceHints: {wwn: "0x52"}`},
		{"too small", sdb, with(func(d []Disk) { d[1].SizeBytes = 8 * gibibyte }), "/dev/sdb is too small"},
		{"no disk", sdb, nil, "found no disk"},
	} {
		target, err := ChooseDisk(test.hints, test.disks)
		if err == nil && target.Pin.String() != test.want || err != nil && (!strings.Contains(err.Error(), test.want) || strings.HasPrefix(test.want, "wwn")) {
			t.Errorf("%s: pin {%s}, error %v", test.name, target.Pin, err)
		}
	}
}

func TestTheChosenDiskIsKeptWhenNamesMove(t *testing.T) {
	s := ready()
	s.Record = Next(s).Record
	s.Record.Stage, s.Record.Inventory = Preparing, testInventory()
	disks := s.Record.Inventory.Disks
	disks[0].Name, disks[1].Name = disks[1].Name, disks[0].Name
	if step := Next(s); step.Action != Install || step.Record.Target.Disk != disks[1] {
		t.Fatalf("%s on %+v", step.Action, step.Record.Target)
	}
	s.Record.Inventory.Disks = disks[:1]
	if blocked := Next(s).Record.Blocked; !strings.Contains(blocked, "can't be found again") {
		t.Fatalf("with the disk gone: %q", blocked)
	}
}
