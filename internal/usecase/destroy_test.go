package usecase

import (
	"fmt"
	"testing"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/journal"
)

func TestAServerIsProvenOnlyByWhatItsBMCSays(t *testing.T) {
	const mac, otherMAC = "52:54:00:00:00:01", "52:54:00:00:00:02"
	booted := func(uuid, bmcSerial, dmiSerial string) *journal.Entry {
		entry := &journal.Entry{Record: host.Record{BootMAC: mac, SystemID: uuid, Inventory: &host.Inventory{}}}
		entry.Original = &host.Original{Server: bmc.System{Model: "R1", SerialNumber: bmcSerial}.String()}
		entry.Inventory.System.SerialNumber = dmiSerial
		return entry
	}
	survey := func(uuid, serial string, macs ...string) (s bmc.Survey) {
		s.System = bmc.System{UUID: uuid, SerialNumber: serial}
		for _, listed := range macs {
			s.NICs = append(s.NICs, bmc.NIC{MAC: listed})
		}
		return s
	}
	for name, c := range map[string]struct {
		entry  *journal.Entry
		survey bmc.Survey
		proven bool
	}{
		"IPMI, by the FRU's serial number":   {booted("", "S1", ""), survey("", "S1"), true},
		"IPMI, by the GUID":                  {booted("u1", "", ""), survey("U1", ""), true},
		"IPMI, by the agent's serial number": {booted("", "", "S1"), survey("", "S1"), true},
		"IPMI with nothing to compare":       {booted("", "", ""), survey("", ""), false},
		"IPMI, and never booted by us":       {nil, survey("u1", "S1"), false},
		"a worker, by its MAC":               {nil, survey("", "", otherMAC, mac), true},
		"a worker's mistyped address":        {nil, survey("", "", otherMAC), false},
		"a UUID that many boards have":       {booted("u1", "S1", ""), survey("u1", "S2"), false},
		"a longer serial number":             {booted("", "S10", ""), survey("", "S1"), false},
		"our NIC in another server":          {booted("u1", "", ""), survey("u2", "", mac), false},
	} {
		reason := ownedServer{Booted: c.entry}.whyUnproven(host.Host{BootMAC: mac}, c.survey)
		if (reason == "") != c.proven {
			t.Errorf("%s: %q", name, reason)
		}
	}
}

func TestDestroyOwnsOnlyTheServersThatTheInstallOrItsClusterHad(t *testing.T) {
	var hosts []host.Host
	for _, name := range []string{"m0", "m1", "w0"} {
		h := host.Host{Name: name, BootMAC: "mac-" + name, Install: name != "w0"}
		h.BMC.Address.Text = "bmc-" + name
		hosts = append(hosts, h)
	}
	with := func(record host.Record) []journal.State {
		return []journal.State{{Hosts: map[host.ID]journal.Entry{"id": {Record: record}}}}
	}
	replaced := journal.State{Replaced: journal.Replaced{BMCs: []string{"bmc-m1"}}}
	for want, o := range map[string]ownership{
		"":              {states: with(host.Record{Name: "m0", BootMAC: "mac-m0"})},
		"m0 power-off;": {states: with(host.Record{BootMAC: "mac-m0", Stage: host.Deployed})},
		// m0 was added to the config after the hand-off.
		"m1 power-off;w0 power-off;": {states: []journal.State{{IronicStopped: true, Spares: []string{"bmc-m1", "bmc-w0"}}}},
		"m0 power-off;m1 power-off;": {journalLost: true},
		"w0 power-off;":              {running: []string{"w0"}},
		"m1 power-off;":              {states: []journal.State{replaced}},
		// The entry of m0 led to the server of m1, and has been corrected since.
		"m1 put-back;": {states: with(host.Record{BootMAC: "mac-m0", Original: &host.Original{BMC: "bmc-m1"}})},
		"m0 (at gone) put-back;": {
			states: with(host.Record{Name: "m0", BootMAC: "mac-m0", Original: &host.Original{BMC: "gone"}}),
		},
	} {
		got := ""
		for _, server := range o.servers(hosts) {
			got += fmt.Sprintf("%s %s;", server.Name, server.action())
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
