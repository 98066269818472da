package preflight

import (
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
)

func healthyFacts(t *testing.T) HostFacts {
	return HostFacts{
		Host: master(t, "m0", "redfish-virtualmedia://127.0.0.1:1/redfish/v1/Systems/1"),
		Survey: bmc.Survey{
			System:       bmc.System{Manufacturer: "Acme", Model: "A1", SerialNumber: "S1"},
			Health:       "OK",
			Architecture: "x86_64",
			NICs:         []bmc.NIC{{MAC: bootMAC, Link: bmc.LinkDown}, {MAC: "52:54:00:aa:00:02"}},
			USBMACs:      []string{"be:3a:f2:b6:05:9f"},
			Drives:       []bmc.Drive{{SerialNumber: "PLAIN"}, {SerialNumber: "MEMBER", RAIDMember: true}},
			Volumes:      []bmc.Volume{{WWN: "0x600000000000000a000000000000000b", Drives: []int{1}}},
			Boot:         bmc.Boot{Mode: "UEFI", AllowedTargets: []string{"None", "Pxe", "Cd"}},
			VirtualMedia: []bmc.VirtualDrive{{Name: "CD1", MediaTypes: []string{"DVD"}}},
			Controller: bmc.Controller{
				Firmware:    "5.10",
				MACs:        []string{"b0:7b:25:00:00:01"},
				Clock:       "2026-01-01T07:10:00-05:00",
				ClockReadAt: time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC),
			},
		},
	}
}

// changed is the healthy host after some changes.
func changed(t *testing.T, changes ...func(*HostFacts)) HostFacts {
	facts := healthyFacts(t)
	for _, change := range changes {
		change(&facts)
	}
	return facts
}

func isOn(f *HostFacts)      { f.Survey.PoweredOn = true }
func mayBeOn(f *HostFacts)   { f.MayBeOn = true }
func isLeft(f *HostFacts)    { f.Host.Install = false }
func hasNoCD(f *HostFacts)   { f.Survey.VirtualMedia = nil }
func isDell(f *HostFacts)    { f.Survey.System.Manufacturer = "Dell Inc." }
func hasNoNICs(f *HostFacts) { f.Survey.NICs = nil }
func hasLink(f *HostFacts)   { f.Survey.NICs[0].Link = bmc.LinkUp }

func skipping(checks ...string) func(*HostFacts) { return func(f *HostFacts) { f.Skip = checks } }
func bootingBy(mac string) func(*HostFacts)      { return func(f *HostFacts) { f.Host.BootMAC = mac } }

func withScheme(scheme string) func(*HostFacts) {
	return func(f *HostFacts) { f.Host.BMC.Address, _ = bmc.ParseAddress(scheme + "://127.0.0.1:1") }
}

func unread(part bmc.Part, err bmc.Error) func(*HostFacts) {
	return func(f *HostFacts) { f.Survey.Unread = map[bmc.Part]*bmc.Error{part: &err} }
}

func TestARunningServerNeedsConsentThatNoSkipGives(t *testing.T) {
	want := []string{"m0: permanent error power/powered-on", "Acme A1, serial number S1", "--take-over m0"}
	expect(t, CheckHost(changed(t, isOn, hasLink)), want...)
	expect(t, CheckHost(changed(t, isOn, skipping(Names()...))), want...)
	expect(t, CheckHost(changed(t, isOn, hasLink, func(f *HostFacts) { f.Host.Role = host.Worker })), want...)
	expect(t, CheckHost(changed(t, isOn, hasLink, mayBeOn)))
	expect(t, CheckHost(changed(t, isOn, hasLink, isLeft)), want...)
	expect(t, CheckHost(changed(t, isOn, hasLink, isLeft, mayBeOn)))
	isUnknown := func(f *HostFacts) { f.Survey.PowerUnknown = true }
	expect(t, CheckHost(changed(t, isUnknown)), "m0: error power/power-unknown")
	expect(t, CheckHost(changed(t, isUnknown, isLeft)), "m0: error power/power-unknown")
}

func TestHostsThatPass(t *testing.T) {
	for name, changes := range map[string][]func(*HostFacts){
		"healthy, and off with no link": nil,
		"PXE needs no CD":               {hasNoCD, withScheme("redfish")},
		"skipped":                       {hasNoCD, skipping(CheckVirtualMedia)},
		"no boot MAC yet":               {bootingBy("")},
		"the BMC lists no NICs":         {hasNoNICs},
		"an old iDRAC, with its scheme": {isDell, withScheme("idrac-virtualmedia")},
		"a new iDRAC":                   {isDell, func(f *HostFacts) { f.Survey.Controller.Firmware = "6.00.00.00" }},
		"an iDRAC under another brand": {
			withScheme("idrac-redfish"), func(f *HostFacts) { f.Survey.Controller.IsIDRAC = true },
		},
		"a bond's port": {
			func(f *HostFacts) { f.Survey.NICs[0] = bmc.NIC{MAC: "52:54:00:aa:00:02", PermanentMAC: bootMAC} },
		},
		"a hint for a plain drive": {func(f *HostFacts) { f.Host.Hints = &host.Hints{SerialNumber: "PLAIN"} }},
		"IPMI's mode is only the last boot's": {
			withScheme("ipmi"), func(f *HostFacts) { f.Survey.Boot.Mode = "Legacy" },
		},
	} {
		t.Run(name, func(t *testing.T) { expect(t, CheckHost(changed(t, changes...))) })
	}
}

func TestWhatASurveyShowsToBeWrong(t *testing.T) {
	// Each key is the start of the finding, and after "..." a part of its message.
	for want, changes := range map[string][]func(*HostFacts){
		"permanent error scheme/wrong-scheme...made by Acme; use redfish-virtualmedia":  {withScheme("idrac-virtualmedia")},
		"permanent error scheme/wrong-scheme...5.10; use the scheme idrac-virtualmedia": {isDell},
		"permanent error scheme/no-boot-target...UefiHttp":                              {withScheme("redfish-uefihttp")},
		"permanent error scheme/no-boot-target...Pxe": {
			withScheme("redfish"), func(f *HostFacts) { f.Survey.Boot.AllowedTargets = []string{"Cd"} },
		},
		"permanent error architecture/wrong-architecture...its pool is amd64": {
			func(f *HostFacts) { f.Survey.Architecture = "aarch64" },
		},
		"permanent error virtual-media/no-virtual-cd...no virtual CD":   {hasNoCD},
		"permanent warning virtual-media/no-virtual-cd...no virtual CD": {hasNoCD, isLeft},
		"permanent error virtual-media/no-virtual-cd...enable virtual media": {
			hasNoCD, unread(bmc.PartVirtualMedia, bmc.Error{Status: 404}),
		},
		"permanent error virtual-media/no-virtual-cd...CD1 lists no MediaTypes": {
			func(f *HostFacts) { f.Survey.VirtualMedia[0].MediaTypes = nil },
		},
		"permanent error virtual-media/licence...buy one": {
			hasNoCD, unread(bmc.PartVirtualMedia, bmc.Error{Cause: bmc.Licence, Permanent: true, Message: "buy one"}),
		},
		"warning virtual-media/not-checked...busy": {hasNoCD, unread(bmc.PartVirtualMedia, bmc.Error{Message: "busy"})},
		"permanent error virtual-media/no-boot-target...only CD/DVD": {
			func(f *HostFacts) { f.Survey.Boot.AllowedTargets = []string{"CD/DVD"} },
		},
		"warning virtual-media/basic-licence...iLO Standard": {
			func(f *HostFacts) { f.Survey.Controller.Licence = "iLO Standard" },
		},
		"permanent error boot-mode/boot-mode-unsupported...allows only Legacy": {
			func(f *HostFacts) { f.Survey.Boot.Mode, f.Survey.Boot.AllowedModes = "Legacy", []string{"Legacy"} },
		},
		"permanent error boot-mode/boot-mode-unsupported...cannot turn on secure boot": {
			func(f *HostFacts) { f.Host.BootMode = host.UEFISecureBoot },
		},
		"warning boot-mode/boot-mode-differs...switch to Legacy":    {func(f *HostFacts) { f.Host.BootMode = host.Legacy }},
		"permanent error boot-mac/boot-mac-is-bmcs...the BMC's own": {bootingBy("b0:7b:25:00:00:01")},
		"permanent error boot-mac/boot-mac-is-bmcs...USB link":      {bootingBy("be:3a:f2:b6:05:9f")},
		"warning boot-mac/boot-mac-unlisted...only " + bootMAC:      {bootingBy("52:54:00:ff:ff:ff")},
		"warning boot-mac/boot-link-down...has no link":             {isOn, mayBeOn},
		"warning boot-mac/not-checked...busy": {
			hasNoNICs, unread(bmc.PartNICs, bmc.Error{Message: "busy"}),
		},
		`warning root-device/hint-names-raid-member...{wwnWithExtension: "0x600000000000000a000000000000000b"}`: {
			func(f *HostFacts) { f.Host.Hints = &host.Hints{SerialNumber: "MEMBER"} },
		},
		"warning health/unhealthy...Critical": {func(f *HostFacts) { f.Survey.Health = "Critical" }},
		"warning clock/bmc-clock-off...3 hours ahead": {
			func(f *HostFacts) { f.Survey.Controller.Clock = "2026-01-01T14:59:58Z" },
		},
		"warning clock/bmc-clock-off...7 years behind": {
			func(f *HostFacts) { f.Survey.Controller.Clock = "2018-12-01T00:00:00Z" },
		},
		"warning clock/not-checked...Mon Jan": {func(f *HostFacts) { f.Survey.Controller.Clock = "Mon Jan  1 2001" }},
	} {
		t.Run(want, func(t *testing.T) {
			expect(t, CheckHost(changed(t, changes...)), strings.Split("m0: "+want, "...")...)
		})
	}
}
