package provision

import (
	"fmt"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/journal"
)

// hosts reads "name/MAC/role" entries, and numbers each role.
func hosts(text string) (list []host.Host) {
	counts := map[host.Role]int{}
	for _, entry := range strings.Fields(text) {
		parts := strings.Split(entry, "/")
		h := host.Host{Name: parts[0], BootMAC: parts[1], Role: host.Role(parts[2])}
		if h.IsControlPlane() {
			h.MachineIndex = counts[h.Role]
		}
		counts[h.Role]++
		list = append(list, h)
	}
	return list
}

func TestPlanKeepsInstalledHostsInTheirPlaces(t *testing.T) {
	installed := host.Record{
		Name: "a", Role: host.Master, BootMAC: "A", Stage: host.Deployed,
		Inventory: &host.Inventory{NICs: []host.NIC{{MAC: "A"}, {MAC: "A2"}}},
	}
	for _, test := range []struct {
		name, config string
		letGo        bool
		want         string
	}{
		{"unchanged", "a/A/master b/B/master c/C/worker", false, "[a/A/master0 b/B/master1 c/C/worker0]"},
		{"renamed and moved", "b/B/master x/A/master c/C/worker", false, "[a/A/master0 b/B/master1 c/C/worker0]"},
		{"moved out of the control plane", "b/B/master c/C/master a/A/worker", false, "[a/A/master0 b/B/master1 c/C/worker0]"},
		{"listed by its other NIC", "a/A2/master b/B/master", false, "[a/A/master0 b/B/master1]"},
		{"listed twice", "a/A/master b/A2/master", false, "a and b are one server"},
		{"given another MAC", "a/Z/master b/B/master", false, "--forget A"},
		{"its name given away", "x/A/master a/B/master", false, "keeps that name"},
		{"a new master after letting go", "a/A/master b/B/master", true, "b is new in the control plane"},
		{"swapped after letting go", "c/C/master a/A/worker", true, "[a/A/master0 c/C/worker0]"},
	} {
		state := journal.State{LetGo: test.letGo, Hosts: map[host.ID]journal.Entry{
			"A": {Record: installed},
			"G": {Record: host.Record{Name: "gone", BootMAC: "G", Stage: host.Preparing}},
		}}
		planned, err := Plan(hosts(test.config), state)
		var got []string
		for _, h := range planned {
			got = append(got, fmt.Sprintf("%s/%s/%s%d", h.Name, h.BootMAC, h.Role, h.MachineIndex))
		}
		if !strings.Contains(fmt.Sprint(got, err), test.want) {
			t.Errorf("%s: %v, %v", test.name, got, err)
		}
	}
}
