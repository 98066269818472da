package host

import (
	"strings"
	"testing"
)

func TestChooseDisk(t *testing.T) {
	with := func(change func(disks []Disk)) []Disk {
		disks := testDisks()
		change(disks)
		return disks
	}
	sdb := Hints{DeviceName: "/dev/sdb"}
	usb := with(func(d []Disk) { d[1].Removable = true })
	twoPaths := with(func(d []Disk) {
		d[0].WWN, d[0].SerialNumber, d[0].SizeBytes = d[1].WWN, d[1].SerialNumber, d[1].SizeBytes
	})
	const volume = "0x6f4ee080123456002a0000010000000"
	volumes := with(func(d []Disk) { d[0].WWN, d[1].WWN = volume+"1", volume+"2" })
	oneVolume := with(func(d []Disk) { d[1].WWN = volume + "2" })
	for _, test := range []struct {
		name  string
		hints Hints
		disks []Disk
		pin   string
		// failure is a part of the error.
		failure string
	}{
		{"a name is pinned to the WWN", sdb, testDisks(), `wwn: "0x52"`, ""},
		{
			"a serial stays", Hints{SerialNumber: "b2", MinSizeGigabytes: 100}, testDisks(),
			`serialNumber: "b2", minSizeGigabytes: 100`, "",
		},
		{"a name beside a serial goes", Hints{SerialNumber: "B2", DeviceName: "/dev/sdb"}, testDisks(), `wwn: "0x52"`, ""},
		{"a shared WWN", sdb, with(func(d []Disk) { d[1].WWN = d[0].WWN }), `serialNumber: "B2"`, ""},
		{
			"a serial with an operator", sdb, with(func(d []Disk) { d[1].WWN, d[1].SerialNumber = "", "<or> x" }),
			`deviceName: "/dev/disk/by-path/pci-1"`, "",
		},
		{
			"only a name", sdb, with(func(d []Disk) { d[1] = Disk{Name: "/dev/sdb", SizeBytes: d[1].SizeBytes} }),
			`deviceName: "/dev/sdb"`, "",
		},
		{"the only disk", Hints{}, with(func(d []Disk) { d[0].SizeBytes = 0 }), `wwn: "0x52"`, ""},
		{"not rotational", Hints{Rotational: new(false)}, testDisks(), `wwn: "0x52"`, ""},
		{"part of the model", Hints{Model: "g spin"}, testDisks(), `wwn: "0x51"`, ""},
		{"udev's serial for SATA", Hints{SerialNumber: "Quick_One_B2"}, testDisks(), `wwn: "0x52"`, ""},
		{"udev's serial for SCSI", Hints{SerialNumber: "352"}, testDisks(), `wwn: "0x52"`, ""},
		{"a WWN without its extension", Hints{WWN: volume[:shortWWN]}, oneVolume, `wwn: "` + volume + `2"`, ""},
		{"that of two volumes", Hints{WWN: volume[:shortWWN]}, volumes, "", "2 disks match"},
		{"USB by name", sdb, usb, "", "/dev/sdb is a removable or USB disk"},
		{"USB alone", Hints{}, usb[1:], "", "/dev/sdb is a removable or USB disk"},
		{"USB beside the only disk", Hints{}, usb, `wwn: "0x51"`, ""},
		{"USB by serial", Hints{SerialNumber: "B2"}, usb, `serialNumber: "B2"`, ""},
		{"one LUN over two paths", Hints{}, twoPaths, `wwn: "0x52"`, ""},
		{"its paths are named as one", Hints{Model: "other"}, twoPaths, "", "/dev/sda=/dev/sdb  200 GiB"},
		{"several disks", Hints{}, testDisks(), "", "2 disks and no rootDeviceHints"},
		{"several match", Hints{MinSizeGigabytes: 200}, testDisks(), "", "2 disks match"},
		{
			"none matches", Hints{HCTL: "0:2:0:0"}, with(func(d []Disk) { d[1].Holds = []string{"LVM"} }), "",
			`/dev/sdb  200 GiB  SSD   -     Quick One    LVM    rootDeviceHints: {wwn: "0x52"}`,
		},
		{"too small", sdb, with(func(d []Disk) { d[1].SizeBytes = 8 * gibibyte }), "", "/dev/sdb is too small"},
		{"no disk", sdb, nil, "", "found no disk"},
	} {
		target, err := ChooseDisk(test.hints, test.disks)
		if target.Pin.String() != test.pin || err != nil && !strings.Contains(err.Error(), test.failure) {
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
	if step := Next(s); step.Action != Install || step.Record.Target.Disk.Name != "/dev/sda" {
		t.Fatalf("%s on %+v", step.Action, step.Record.Target)
	}
	s.Record.Inventory.Disks = disks[:1]
	if blocked := Next(s).Record.Blocked; !strings.Contains(blocked, "can't be found again") {
		t.Fatalf("with the disk gone: %q", blocked)
	}
}
