package probe_test

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/metalstrap/metalstrap/internal/probe"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func parse(t *testing.T, members string) *probe.Report {
	t.Helper()
	report, err := probe.Parse([]byte(`{"bootID": "b", ` + members + `}`))
	must.Succeed(t, err)
	return report
}

func TestWhatADiskHolds(t *testing.T) {
	const coreOS = `{"type": "part", "partlabel": "EFI-SYSTEM", "fstype": "vfat"},
		{"type": "part", "partlabel": "boot", "fstype": "ext4", "label": "boot"},
		{"type": "part", "partlabel": "root", "fstype": "xfs", "label": "root"}`
	for _, c := range []struct {
		members, holds string
		label, mirror  bool
	}{
		{members: `"fstype": null`},
		{members: `"children": [{"type": "part"}]`, holds: "partitions"},
		{members: `"children": [` + coreOS + `]`, holds: "CoreOS", label: true},
		{members: `"fstype": "xfs", "label": "boot"`, holds: `xfs "boot"`, label: true},
		{members: `"fstype": "vfat", "label": "BOOT"`, holds: `vfat "BOOT"`},
		{members: `"children": [{"type": "part", "partlabel": "boot", "fstype": "ext4"}]`, holds: "ext4"},
		{members: `"fstype": "LVM2_member", "children": [{"type": "lvm", "label": "boot"}]`, holds: "LVM"},
		{members: `"fstype": "linux_raid_member", "label": "old:0"`, holds: "software RAID"},
		{members: `"fstype": "isw_raid_member"`, holds: "firmware RAID"},
		{members: `"fstype": "ceph_bluestore"`, holds: "Ceph"},
		{
			members: `"children": [{"type": "part", "fstype": "linux_raid_member", "label": "any:md-boot"}]`,
			holds:   "CoreOS, software RAID", mirror: true,
		},
		{
			members: `"children": [{"type": "part", "parttype": "c12a7328-f81f-11d2-ba4b-00a0c93ec93b", "fstype": "vfat"},
				{"type": "part", "fstype": "LVM2_member"}, {"type": "part", "fstype": "LVM2_member"}]`,
			holds: "an operating system, LVM, vfat",
		},
	} {
		disk := parse(t, `"blockDevices": [{"name": "/dev/sda", "type": "disk", "size": 1, `+c.members+`}]`).Disks[0]
		if strings.Join(disk.Holds, ", ") != c.holds || disk.HasBootLabel != c.label || disk.HasBootMirror != c.mirror {
			t.Errorf("%s: got %+v", c.members, disk)
		}
	}
}

// rack has two paths to a LUN, two volumes of one RAID controller, and two USB enclosures that can't be told apart.
func rack(t *testing.T) *probe.Report {
	return parse(t, `"blockDevices": [
		{"name": "/dev/sda", "type": "disk", "size": 9, "serial": "LUN", "wwn": "0x600a"},
		{"name": "/dev/sdb", "type": "disk", "size": 9, "serial": "LUN", "wwn": "0x600a"},
		{"name": "/dev/sdc", "type": "disk", "size": 9, "serial": "CTRL", "wwn": "0x6d0901", "rm": true},
		{"name": "/dev/sdd", "type": "disk", "size": 9, "serial": "CTRL", "wwn": "0x6d0902"},
		{"name": "/dev/sde", "type": "disk", "size": 9, "serial": "0123", "wwn": "0x5000", "tran": "usb"},
		{"name": "/dev/sdf", "type": "disk", "size": 9, "serial": "0123", "wwn": "0x5000", "tran": "usb"},
		{"name": "/dev/sdg", "type": "disk", "size": 9, "serial": " CARD 1 ", "rm": true},
		{"name": "/dev/sdh", "type": "disk", "size": 9, "serial": "SAME", "wwn": "0x5001", "ptuuid": "1"},
		{"name": "/dev/sdi", "type": "disk", "size": 9, "serial": "SAME", "wwn": "0x5001", "ptuuid": "2"},
		{"name": "/dev/sdj", "type": "disk", "size": 0},
		{"name": "/dev/zram0", "type": "disk", "size": 9},
		{"name": "/dev/sr0", "type": "rom", "size": 9, "label": "boot"}],
		"udev": "DEVNAME=/dev/sdc\nID_WWN=0x6d09\nID_SERIAL=36d0901\n\nDEVNAME=/dev/sdd\nID_WWN=0x6d09\n"`)
}

func TestOnlyTruePathsAreOneDisk(t *testing.T) {
	report := rack(t)
	var got []string
	for _, disk := range report.Disks {
		got = append(got, fmt.Sprint(len(report.Paths(disk)), " ", report.Identify(disk), " ", disk.Removable))
	}
	want := []string{
		"2 LUN false", "2 LUN false", "1 36d0901 false", "1 0x6d0902 false",
		"1 /dev/sde true", "1 /dev/sdf true", "1 /dev/sdg true", "1 /dev/sdh false", "1 /dev/sdi false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAUserNamesExactlyOneDisk(t *testing.T) {
	report := rack(t)
	for text, want := range map[string]string{
		"lun": "/dev/sda", "600A": "/dev/sda", "sdb": "/dev/sdb", " /dev/sdd ": "/dev/sdd", "36d0901": "/dev/sdc",
		"card 1": "/dev/sdg",
		"0x6d09": `"0x6d09" fits 2 disks; name one of /dev/sdc (36d0901), /dev/sdd (0x6d0902)`,
		"CTRL":   `"CTRL" fits 2 disks`, "0123": `"0123" fits 2 disks`,
		"sdg": "/dev/sdg is a removable or USB disk",
		"":    "no disk has", "LU": "no disk has", "/dev/sda1": "no disk has",
	} {
		disk, err := report.FindDisk(text)
		if disk.Name != want && !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%q: got %q and %v, want %q", text, disk.Name, err, want)
		}
	}
}

func TestAWipeRequestNamesEveryPathOfItsDiskUntilItIsWiped(t *testing.T) {
	report := rack(t)
	request := report.WipeRequest(report.Disks[1])
	want := []probe.WipeTarget{
		{Name: "/dev/sda", SizeBytes: 9, SerialNumber: "LUN", WWN: "0x600a"},
		{Name: "/dev/sdb", SizeBytes: 9, SerialNumber: "LUN", WWN: "0x600a"},
	}
	if !slices.Equal(request.Wipe, want) || report.Answers(request) {
		t.Errorf("got %+v", request)
	}
	after := parse(t, `"sequence": 1, "wiped": ["/dev/sda", ""],
		"blockDevices": [{"name": "/dev/sda", "type": "disk", "size": 9}]`)
	if !after.Answers(request) || after.WipeRequest(after.Disks...).Wipe != nil {
		t.Errorf("%+v doesn't end the request", after)
	}
	after.BootID = "another"
	if after.Answers(request) {
		t.Error("another boot's report answers the request")
	}
}

func TestAnAssignedMACIsNeverAPermanentOne(t *testing.T) {
	report := parse(t, `"links": [
		{"ifname": "lo", "link_type": "loopback", "address": "00:00:00:00:00:00"},
		{"ifname": "eno1", "address": "02:00:00:00:00:99", "permaddr": "52:54:00:00:00:0A", "master": "bond0",
			"flags": ["LOWER_UP"], "linkinfo": {"info_slave_kind": "bond", "info_slave_data": {"mii_status": "UP"}}},
		{"ifname": "eno2", "address": "02:00:00:00:00:99", "master": "bond0", "flags": ["LOWER_UP"], "linkinfo": {
			"info_slave_kind": "bond", "info_slave_data": {"mii_status": "DOWN", "perm_hwaddr": "52:54:00:00:00:0b"}}},
		{"ifname": "eno3", "address": "52:54:00:00:00:0c"},
		{"ifname": "bond0", "address": "02:00:00:00:00:99", "linkinfo": {"info_kind": "bond"}, "addr_info": [
			{"local": "192.0.2.9", "prefixlen": 24, "scope": "global"},
			{"local": "fe80::9", "prefixlen": 64, "scope": "link"}]}],
		"routes": [{"type": "blackhole"}, {"nexthops": [{"gateway": "192.0.2.1"}]}],
		"timeSources": "^,?,192.0.2.1,0,6,0,4294967295,0.0,0.0,0.0\n"`)
	want := []string{"52:54:00:00:00:0a", "52:54:00:00:00:0b", "52:54:00:00:00:0c"}
	if got := report.PermanentMACs(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if !report.Links[0].HasCarrier || report.Links[1].HasCarrier || report.Links[1].Bond != "bond0" {
		t.Errorf("got the ports %+v", report.Links[:2])
	}
	routes := []probe.Route{{Gateway: netip.MustParseAddr("192.0.2.1")}}
	if len(report.Addresses()) != 1 || !slices.Equal(report.DefaultRoutes, routes) || report.HasTimeServer {
		t.Errorf("got %+v", report)
	}
}

func TestWhatIsNoReportIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "read the probe's report",
		`{"bootID": "b", "links": 7}`:        "read the probe's report",
		"{}":                                 "no boot ID",
		strings.Repeat(" ", probe.MaxSize+1): "larger than 2.0 MiB",
	} {
		_, err := probe.Parse([]byte(text))
		must.Contain(t, fmt.Sprint(err), want)
	}
}

// FuzzAnyTextEndsUpPrintableAndStorable puts one text into every place that takes any.
func FuzzAnyTextEndsUpPrintableAndStorable(f *testing.F) {
	for _, text := range []string{"a\x1b[2J\r\n\x00\u202e\u009b", "fe80::1%\x1b", strings.Repeat("é", 5000)} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		quoted, err := json.Marshal("x" + text[:min(len(text), 10000)])
		must.Succeed(t, err)
		report := parse(t, strings.ReplaceAll(`"bootID": @, "wipeError": @, "time": 9000000000000000000,
			"blockDevices": [{"name": @, "type": "disk", "size": 1, "serial": @, "wwn": @, "fstype": @, "label": @}],
			"links": [{"ifname": @, "address": @, "master": @, "linkinfo": {"info_slave_kind": "bond"}}],
			"routes": [{"gateway": @}], "claims": [{"address": @, "output": @}], "endpoints": [{"address": @}],
			"lookups": [{"name": @, "output": @}], "pings": [{"address": @, "mac": @}]`, "@", string(quoted)))
		shown := fmt.Sprint(*report)
		if strings.ContainsFunc(shown, func(r rune) bool { return !unicode.IsPrint(r) }) || len(shown) > 12000 {
			t.Errorf("got %q", shown)
		}
		stored, err := json.Marshal(report)
		must.Succeed(t, err)
		var loaded *probe.Report
		must.Succeed(t, json.Unmarshal(stored, &loaded))
		if !reflect.DeepEqual(loaded, report) {
			t.Errorf("stored %+v, and loaded %+v", report, loaded)
		}
	})
}
