package bmc

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metalstrap/metalstrap/test/lab/must"
	lab "github.com/metalstrap/metalstrap/test/lab/redfish"
)

func vendors() []lab.Vendor {
	return []lab.Vendor{lab.Plain, lab.Dell, lab.HPE, lab.Lenovo, lab.Supermicro, lab.NVIDIA, lab.AMI}
}

func expectEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestEveryVendorGivesTheSameFacts(t *testing.T) {
	const onBoard, addIn = "52:54:00:aa:00:01", "52:54:00:bb:00:01"
	for _, vendor := range vendors() {
		t.Run(string(vendor), func(t *testing.T) {
			f := newFixture(t, lab.Options{
				Vendor: vendor, Serial: "S123", MACs: []string{onBoard}, Links: []string{"NoLink"}, AddInMACs: []string{addIn},
				Drives: []lab.Drive{{Serial: "D1", WWN: "0x5000c500000000ab", Model: "Disk", Size: 1 << 40}},
			})
			survey := f.survey(t)

			nics := []NIC{{MAC: onBoard, Link: LinkDown}, {MAC: addIn, Link: LinkUp}}
			if vendor == lab.NVIDIA {
				nics = nics[1:]
				expectEqual(t, "the architecture", survey.Architecture, "aarch64")
			}
			expectEqual(t, "the NICs", survey.NICs, nics)
			expectEqual(t, "the USB MACs", strings.Join(survey.USBMACs, " "), f.bmc.USBMAC())
			expectEqual(t, "the BMC's MACs", survey.Controller.MACs, []string{f.bmc.MAC()})
			expectEqual(t, "the drives", survey.Drives, []Drive{{
				Name: "Drive", Model: "Disk", SerialNumber: "D1", WWN: "0x5000c500000000ab", SizeBytes: 1 << 40,
				Protocol: "SATA", MediaType: "SSD", State: "Enabled",
			}})
			expectEqual(t, "the volumes", survey.Volumes, nil)
			expectEqual(t, "the unread parts", survey.Unread, nil)
			expectEqual(t, "an iDRAC", survey.Controller.IsIDRAC, vendor == lab.Dell)
			if !survey.System.HasSerialNumber("S123") || !survey.HasVirtualCD() || survey.MemoryBytes != 64<<30 {
				t.Errorf("%+v", survey)
			}
		})
	}
}

func TestASystemsName(t *testing.T) {
	for want, system := range map[string]System{
		"HPE ProLiant DL360, serial number X": {Manufacturer: "HPE", Model: "HPE ProLiant DL360", SerialNumber: "X"},
		"HP HPC-1":                            {Manufacturer: "HP", Model: "HPC-1"},
		"Dell Inc. R650, serial number X, service tag T1": {
			Manufacturer: "Dell Inc.", Model: "R650", SerialNumber: "X", SKU: "T1",
		},
		"a server of unknown make": {},
	} {
		expectEqual(t, "the name", system.String(), want)
	}
}

func TestPlaceholdersAreNoIdentity(t *testing.T) {
	for _, text := range []string{"   ", "To be filled by O.E.M.", "0123456789", "0000000", "Default string", "N/A"} {
		if f := newFixture(t, lab.Options{Serial: text}); f.survey(t).System.HasSerialNumber(text) {
			t.Errorf("%q was taken for a serial number", text)
		}
	}
}

func TestABMCsTextCannotSteerTheTerminal(t *testing.T) {
	f := newFixture(t, lab.Options{Serial: "S\x1b[2J\u202e1"})
	expectEqual(t, "the serial number", f.survey(t).System.SerialNumber, "S [2J 1")
}

func TestASurveyHoldsNoSecret(t *testing.T) {
	f := newFixture(t, lab.Options{Inserted: "http://user:canary@127.0.0.1:1/old.iso"})
	text, err := json.Marshal(f.survey(t))
	must.Succeed(t, err)
	if strings.Contains(string(text), "canary") || !strings.Contains(string(text), `"inserted":true`) {
		t.Error(string(text))
	}
}

func TestRAIDMembersAreMarked(t *testing.T) {
	const wwn = "0x600000000000000a000000000000000b"
	disks := []lab.Drive{{Serial: "V0", Size: 1}, {Serial: "V1", WWN: wwn, Size: 2}}
	survey := newFixture(t, lab.Options{RAID: true, Drives: disks}).survey(t)
	expectEqual(t, "the second volume", survey.Volumes[1:], []Volume{
		{Name: "Volume", WWN: wwn, SizeBytes: 2, RAIDType: "RAID1", Drives: []int{2, 3}},
	})
	for _, drive := range survey.Drives {
		if !drive.RAIDMember || !drive.OnRAIDController {
			t.Errorf("%+v", drive)
		}
	}
}

// bareSystem is a system that can be booted, with more fields.
func bareSystem(fields string) string {
	return `{"PowerState": "Off", "Boot": {}, "Actions": {"#ComputerSystem.Reset": {"target": "/r"}}, ` + fields + `}`
}

func TestAnILO5KeepsItsVolumesAndCardsInItsOwnTree(t *testing.T) {
	survey := newFixture(t, serving(map[string]string{
		systemPath: bareSystem(`"Oem": {"Hpe": {"Links": {"SmartStorage": {"@": "/s"}, "NetworkAdapters": {"@": "/n"}}}}`),
		"/n":       `{"Members": [{"@": "/n/1"}]}`,
		"/n/1":     `{"PhysicalPorts": [{"MacAddress": "52:54:00:AA:00:01", "LinkStatus": "LinkUp"}]}`,
		"/s":       `{"Links": {"ArrayControllers": {"@": "/a"}}}`,
		"/a":       `{"Members": [{"@": "/a/1"}]}`,
		"/a/1":     `{"Links": {"LogicalDrives": {"@": "/l"}, "PhysicalDrives": {"@": "/p"}}}`,
		"/l":       `{"Members": [{"@": "/l/1"}]}`,
		"/l/1": `{"Raid": "0", "CapacityMiB": 1, "VolumeUniqueIdentifier": "600000000000000A000000000000000B",
			"Links": {"DataDrives": {"@": "/p"}}}`,
		"/p":   `{"Members": [{"@": "/p/1"}]}`,
		"/p/1": `{"SerialNumber": "D1"}`,
	})).survey(t)
	expectEqual(t, "the NICs", survey.NICs, []NIC{{MAC: "52:54:00:aa:00:01", Link: LinkUp}})
	expectEqual(t, "the drives", survey.Drives, []Drive{{SerialNumber: "D1", OnRAIDController: true, RAIDMember: true}})
	expectEqual(t, "the volumes", survey.Volumes, []Volume{
		{WWN: "0x600000000000000a000000000000000b", SizeBytes: 1 << 20, RAIDType: "RAID0", Drives: []int{0}},
	})
}

func TestAnInfiniBandPortIsNoNIC(t *testing.T) {
	survey := newFixture(t, serving(map[string]string{
		systemPath: bareSystem(`"NetworkInterfaces": {"@": "/n"}`),
		"/n":       `{"Members": [{"@": "/n/1"}]}`,
		"/n/1":     `{"NetworkDeviceFunctions": {"@": "/f"}, "NetworkPorts": {"@": "/p"}}`,
		"/f":       `{"Members": [{"@": "/f/1"}, {"@": "/f/2"}]}`,
		"/f/1":     `{"Ethernet": {"MACAddress": "52:54:00:aa:00:01"}}`,
		"/f/2":     `{"Ethernet": {"MACAddress": "52:54:00:aa:00:02"}}`,
		"/p":       `{"Members": [{"@": "/p/1"}, {"@": "/p/2"}]}`,
		"/p/1":     `{"AssociatedNetworkAddresses": ["52:54:00:aa:00:01"], "ActiveLinkTechnology": "InfiniBand"}`,
		"/p/2":     `{"AssociatedNetworkAddresses": ["52:54:00:aa:00:02"], "ActiveLinkTechnology": "Ethernet"}`,
	})).survey(t)
	expectEqual(t, "the NICs", survey.NICs, []NIC{{MAC: "52:54:00:aa:00:02"}})
}

func TestOddButReadableResources(t *testing.T) {
	survey := newFixture(t, serving(map[string]string{
		systemPath: bareSystem(`"SKU": 7, "EthernetInterfaces": {"@": "/e"}, "SimpleStorage": {"@": "/s"},
			"Processors": {"@": "/c"}, "Links": {"Chassis": [{"@": "/shared"}]}`),
		"/e":        `{"Members": [{"@": "https://127.0.0.1:1/e/1"}], "Members@odata.nextLink": "/e?skip=1"}`,
		"/e?skip=1": `{"Members": [{"@": "/e/2"}, {"@": "/e/3"}]}`,
		"/e/1":      `{"MACAddress": "52-54-00-AA-00-01"}`,
		"/e/2":      `{"MACAddress": "52:54:00:aa:00:01", "PermanentMACAddress": "52:54:00:aa:00:02"}`,
		"/e/3":      `{"MACAddress": "00:00:00:00:00:00"}`,
		"/s":        `{"Members": [{"@": "/s/1"}]}`,
		"/s/1":      `{"Devices": [{"Name": "Backplane", "CapacityBytes": null}, {"Name": "Disk", "CapacityBytes": 9}]}`,
		"/c":        `{"Members": [{"@": "/c/1"}]}`,
		"/c/1":      `{"ProcessorType": "CPU", "InstructionSet": "ARM-A64"}`,
		"/shared": `{"Model": "Enclosure", "NetworkAdapters": {"@": "/missing"},
			"Links": {"ComputerSystems": [{"@": "/1"}, {"@": "/2"}]}}`,
	})).survey(t)
	expectEqual(t, "the NICs, from both pages", survey.NICs, []NIC{
		{MAC: "52:54:00:aa:00:01"}, {MAC: "52:54:00:aa:00:01", PermanentMAC: "52:54:00:aa:00:02"},
	})
	expectEqual(t, "the drives", survey.Drives, []Drive{{Name: "Disk", SizeBytes: 9}})
	expectEqual(t, "the architecture", survey.Architecture, "aarch64")
	expectEqual(t, "the system, without its enclosure's name", survey.System, System{})
	expectEqual(t, "the unread parts", survey.Unread, nil)
}

func TestEveryPowerStateButOffCountsAsOn(t *testing.T) {
	for state, want := range map[string][2]bool{
		"Off": {}, "On": {true}, "PoweringOn": {true}, "PoweringOff": {true}, "Paused": {true}, "Unknown": {false, true},
	} {
		body := bareSystem(`"PowerState": "` + state + `"`)
		survey := newFixture(t, serving(map[string]string{systemPath: body})).survey(t)
		expectEqual(t, state, [2]bool{survey.PoweredOn, survey.PowerUnknown}, want)
	}
}

func TestAPartThatCannotBeReadLeavesTheRest(t *testing.T) {
	refusal := `{"error": {"message": "See below.", "@Message.ExtendedInfo": [{"Message": "This needs a licence."}]}}`
	options := answering("/VirtualMedia", with(http.StatusForbidden, refusal))
	options.MACs = []string{"52:54:00:aa:00:01"}
	survey := newFixture(t, options).survey(t)
	failure := survey.Unread[PartVirtualMedia]
	expectError(t, failure, Licence, `"This needs a licence."`)
	if strings.Contains(failure.Message, "role") || len(survey.NICs) != 1 || len(survey.Unread) != 1 {
		t.Errorf("%s: %+v", failure, survey)
	}
}

func TestAGPUBoardIsNoServer(t *testing.T) {
	f := newFixture(t, lab.Options{Vendor: lab.NVIDIA})
	const onlyTheServer = "one of: /redfish/v1/Systems/System_0"
	_, err := f.Survey(t.Context(), accessTo(t, "redfish+"+f.port.URL()+"/redfish/v1/Systems/HGX_Baseboard_0"))
	expectError(t, err, SystemPath, "GPU board", onlyTheServer)

	noPath := accessTo(t, "redfish+"+f.port.URL())
	_, err = f.Survey(t.Context(), noPath)
	expectError(t, err, SystemPath, "2 systems", onlyTheServer)

	all, err := f.SurveyAll(t.Context(), noPath)
	if err != nil || len(all) != 1 || all[0].SystemPath != f.bmc.SystemPath() {
		t.Errorf("%+v, %v", all, err)
	}
}

func TestBootProgressCostsOneRequestAfterASurvey(t *testing.T) {
	for vendor, want := range map[lab.Vendor]string{lab.Dell: "MemoryInitializationStarted", lab.HPE: "InPost"} {
		var requests atomic.Int32
		f := newFixture(t, lab.Options{Vendor: vendor, Middleware: func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				next.ServeHTTP(w, r)
			})
		}})
		f.Logins = &Logins{}
		f.survey(t)
		must.Succeed(t, f.bmc.PowerOn())
		f.bmc.SetFaults(lab.Faults{BootProgress: "MemoryInitializationStarted"})
		requests.Store(0)
		if got, err := f.BootProgress(t.Context(), f.access); got != want || err != nil || requests.Load() != 1 {
			t.Errorf("%s: %q, %v, after %d requests", vendor, got, err, requests.Load())
		}
	}
}
