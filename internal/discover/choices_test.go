package discover

import (
	"strings"
	"testing"

	"github.com/dustin/go-humanize"

	"github.com/metalstrap/metalstrap/internal/bmc"
)

func TestTheAddressFitsTheBMC(t *testing.T) {
	const rest = "://b1/redfish/v1/Systems/1"
	asIs := func(*bmc.Survey) {}
	unreadMedia := func(err bmc.Error) func(*bmc.Survey) {
		return func(s *bmc.Survey) {
			s.VirtualMedia, s.Unread = nil, map[bmc.Part]*bmc.Error{bmc.PartVirtualMedia: &err}
		}
	}
	for name, c := range map[string]struct {
		listed string
		change func(*bmc.Survey)
		want   string
	}{
		"virtual media": {"b1", asIs, "redfish-virtualmedia" + rest},
		"a Dell":        {"b1", func(s *bmc.Survey) { s.Controller.IsIDRAC = true }, "idrac-virtualmedia" + rest},
		"a Dell with no CD": {
			"b1", func(s *bmc.Survey) { s.Controller.IsIDRAC, s.VirtualMedia = true, nil },
			"idrac-redfish" + rest + " needs-pxe",
		},
		"an iLO with no licence": {
			"b1", func(s *bmc.Survey) { s.Controller.Licence = "iLO Standard" }, "redfish" + rest + " needs-pxe",
		},
		"media that are refused": {
			"b1", unreadMedia(bmc.Error{Cause: bmc.Licence, Permanent: true}), "redfish" + rest + " needs-pxe",
		},
		"media that a busy BMC didn't show": {"b1", unreadMedia(bmc.Error{Cause: bmc.NoAnswer}), "no-answer"},
		"the list's own scheme":             {"redfish://b1", asIs, "redfish" + rest},
		"plain HTTP":                        {"http://b1", asIs, "redfish-virtualmedia+http" + rest + " plain-http"},
		"IPv6 and a port": {
			"[fd00::1]:8443", asIs, "redfish-virtualmedia://[fd00::1]:8443/redfish/v1/Systems/1",
		},
		"a path that would lengthen the host's name": {
			"b1", func(s *bmc.Survey) { s.SystemPath = ".other.test/a b" }, "redfish-virtualmedia://b1/.other.test/a%20b",
		},
	} {
		r := read(t, c.listed)[0]
		c.change(&r.Surveys[0])
		got := chooseAddress(r, r.Surveys[0])
		expect(t, name, strings.TrimSpace(got.value.Text+" "+causes(got.findings)), c.want)
	}
}

func TestTheBootMAC(t *testing.T) {
	up := func(mac string) bmc.NIC { return bmc.NIC{MAC: mac, Link: bmc.LinkUp} }
	down := func(mac string) bmc.NIC { return bmc.NIC{MAC: mac, Link: bmc.LinkDown} }
	for name, c := range map[string]struct {
		nics         []bmc.NIC
		listed, want string
	}{
		"a link wins":               {[]bmc.NIC{down("a"), up("b"), up("c")}, "", "b"},
		"else the first":            {[]bmc.NIC{down("a"), {MAC: "b"}}, "", "a no-link-seen"},
		"none is listed":            {nil, "", "no-nic-listed"},
		"not one that others have":  {[]bmc.NIC{up("shared"), down("a")}, "", "a"},
		"not an old bond's":         {[]bmc.NIC{{MAC: "bond", PermanentMAC: "a", Link: bmc.LinkUp}}, "", "a"},
		"the list's wins":           {[]bmc.NIC{up("a"), down("b")}, "b", "b"},
		"also if the BMC has none":  {nil, "b", "b"},
		"or has only others":        {[]bmc.NIC{up("a")}, "b", "b listed-mac-not-seen"},
		"unless it is the BMC's":    {[]bmc.NIC{up("a")}, "bmc", "a listed-mac-is-the-bmcs"},
		"or that of its USB link":   {[]bmc.NIC{up("a")}, "usb", "a listed-mac-is-the-bmcs"},
		"or that of another server": {[]bmc.NIC{up("a")}, "shared", "listed-mac-is-anothers"},
	} {
		survey := bmc.Survey{NICs: c.nics, USBMACs: []string{"usb"}, Controller: bmc.Controller{MACs: []string{"bmc"}}}
		got := chooseMAC(survey, c.listed, func(mac string) int { return map[string]int{"shared": 7}[mac] })
		expect(t, name, strings.TrimSpace(got.value+" "+causes(got.findings)), c.want)
	}
}

func TestTheDisk(t *testing.T) {
	const (
		longWWN  = "0x600508b1001c79ade5178f0626caaa9c"
		byVolume = `wwnWithExtension: "` + longWWN + `"`
		byA      = `serialNumber: "A"`

		several, none, noSmallest, unnamed = "several-disks", "no-disk-listed", "no-smallest-disk", "disk-not-identified"
	)
	drive := func(serial string, gigabytes int64, change func(*bmc.Drive)) bmc.Drive {
		d := sata(serial, gigabytes)
		change(&d)
		return d
	}
	member := func(d *bmc.Drive) { d.RAIDMember, d.OnRAIDController = true, true }
	onRAID := func(d *bmc.Drive) { d.OnRAIDController = true }
	spinning := func(d *bmc.Drive) { d.MediaType = "HDD" }
	drives := func(all ...bmc.Drive) bmc.Survey { return bmc.Survey{Drives: all} }
	mirrorAnd := func(wwn string, others ...bmc.Drive) bmc.Survey {
		return bmc.Survey{
			Drives:  append([]bmc.Drive{drive("M1", 480, member), drive("M2", 480, member)}, others...),
			Volumes: []bmc.Volume{{WWN: wwn, SizeBytes: 479 * humanize.GByte, RAIDType: "RAID1", Drives: []int{0, 1}}},
		}
	}
	for name, c := range map[string]struct {
		survey         bmc.Survey
		only, smallest string
	}{
		"one drive":            {drives(sata("A", 480)), byA, byA},
		"none":                 {drives(), none, none},
		"two sizes":            {drives(sata("B", 960), sata("A", 480)), several, byA},
		"a tie":                {drives(sata("A", 480), sata("B", 480), sata("C", 960)), several, noSmallest},
		"a small boot device":  {drives(sata("B", 64), sata("A", 960)), several, byA},
		"a smaller hard disk":  {drives(drive("B", 300, spinning), sata("A", 960)), several, byA},
		"only a hard disk":     {drives(drive("A", 300, spinning)), byA, byA},
		"only hard disks":      {drives(drive("A", 300, spinning), drive("B", 600, spinning)), several, noSmallest},
		"an unknown size":      {drives(sata("A", 480), sata("B", 0)), several, noSmallest},
		"one serial for two":   {drives(sata("A", 480), sata("a", 960)), several, unnamed},
		"a serial with spaces": {drives(sata("A 1", 480)), unnamed, unnamed},
		"an unknown kind": {
			drives(drive("B", 300, func(d *bmc.Drive) { d.MediaType = "" }), sata("A", 960)), several, noSmallest,
		},
		"USB, a tiny card and an unconfigured drive don't count": {drives(
			drive("B", 128, func(d *bmc.Drive) { d.Protocol = "USB" }), sata("C", 8),
			drive("D", 240, func(d *bmc.Drive) { d.State = "StandbyOffline" }), sata("A", 480),
		), byA, byA},
		"SAS, even with a WWN": {
			drives(drive("A", 480, func(d *bmc.Drive) { d.Protocol, d.WWN = "SAS", "0x5000c50057a15e35" })), unnamed, unnamed,
		},
		"NVMe":                      {drives(drive("A", 480, func(d *bmc.Drive) { d.Protocol = "NVMe" })), byA, byA},
		"SATA on a RAID controller": {drives(drive("A", 480, onRAID)), byA, byA},
		"NVMe on a RAID controller": {
			drives(drive("A", 480, func(d *bmc.Drive) { d.Protocol, d.OnRAIDController = "NVMe", true })), unnamed, unnamed,
		},
		"a mirror and its spare":         {mirrorAnd(longWWN, drive("S", 480, member)), byVolume, byVolume},
		"a mirror and a larger drive":    {mirrorAnd(longWWN, sata("A", 960)), several, byVolume},
		"a mirror and a drive like its":  {mirrorAnd(longWWN, sata("A", 480)), several, noSmallest},
		"a mirror with no WWN":           {mirrorAnd(""), unnamed, unnamed},
		"a mirror with an NVMe's name":   {mirrorAnd("eui.0050430000000001"), unnamed, unnamed},
		"members of a volume not listed": {drives(drive("M", 240, member), sata("A", 480)), several, noSmallest},
		"a volume with no members named": {
			bmc.Survey{Drives: []bmc.Drive{drive("M", 240, onRAID)}, Volumes: []bmc.Volume{{SizeBytes: 1 << 40}}},
			several, unnamed,
		},
		"a list that isn't whole": {
			bmc.Survey{Drives: []bmc.Drive{sata("A", 480)}, Unread: map[bmc.Part]*bmc.Error{bmc.PartStorage: {}}}, none, none,
		},
	} {
		for rule, want := range map[DiskRule]string{OnlyDisk: c.only, SmallestDisk: c.smallest} {
			got := chooseDisk(c.survey, rule)
			expect(t, name+", --disk "+string(rule), got.value.String()+causes(got.findings), want)
		}
	}
}
