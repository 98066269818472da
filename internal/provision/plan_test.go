package provision

import (
	"fmt"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/journal"
)

// hosts reads "name/MAC/role" entries, and numbers each role. The role "worker!" is a worker that we install.
func hosts(text string) (list []host.Host) {
	counts := map[host.Role]int{}
	for entry := range strings.FieldsSeq(text) {
		parts := strings.Split(entry, "/")
		role, install := strings.CutSuffix(parts[2], "!")
		h := host.Host{Name: parts[0], BootMAC: parts[1], Role: host.Role(role)}
		h.Install = install || h.IsControlPlane()
		if h.IsControlPlane() {
			h.MachineIndex = counts[h.Role]
		}
		counts[h.Role]++
		list = append(list, h)
	}
	return list
}

func stateWith(records ...host.Record) journal.State {
	state := journal.State{Hosts: map[host.ID]journal.Entry{}}
	for _, record := range records {
		state.Hosts[record.ID] = journal.Entry{Record: record}
	}
	return state
}

func describePlan(config string, state journal.State, describe func(host.Host) string) string {
	planned, err := Plan(hosts(config), state)
	if err != nil {
		return err.Error()
	}
	var got []string
	for _, h := range planned {
		got = append(got, describe(h))
	}
	return strings.Join(got, " ")
}

func place(h host.Host) string {
	if !h.Install {
		return fmt.Sprintf("%s/%s/spare", h.Name, h.BootMAC)
	}
	return fmt.Sprintf("%s/%s/%s%d", h.Name, h.BootMAC, h.Role, h.MachineIndex)
}

func TestPlanKeepsInstalledHostsInTheirPlaces(t *testing.T) {
	state := stateWith(
		host.Record{
			ID: "A", Name: "a", Role: host.Master, BootMAC: "A", Stage: host.Deployed,
			Inventory: &host.Inventory{NICs: []host.NIC{{MAC: "A"}, {MAC: "A2"}}},
		},
		host.Record{ID: "G", Name: "gone", BootMAC: "G", Stage: host.Preparing})
	const usual = "a/A/master0 b/B/master1 c/C/spare"
	for _, test := range []struct {
		name, config  string
		ironicStopped bool
		want          string
	}{
		{"unchanged", "a/A/master b/B/master c/C/worker", false, usual},
		{"renamed and moved", "b/B/master x/A/master c/C/worker", false, usual},
		{"moved out of the control plane", "b/B/master c/C/master a/A/worker", false, usual},
		{"listed by its other NIC", "a/A2/master b/B/master c/C/worker", false, usual},
		{"listed twice", "a/A/master b/A2/master", false, "a and b are one server"},
		{"given another MAC", "a/Z/master b/B/master", false, "--forget A"},
		{"its name given away", "x/A/master a/B/master", false, "keeps that name"},
		{"a new master too late", "a/A/master b/B/master", true, "b is new in the control plane"},
		{"swapped too late", "c/C/master a/A/worker", true, "a/A/master0 c/C/spare"},
		{"a worker to install too late", "a/A/master c/C/worker!", true, "a/A/master0 c/C/spare"},
	} {
		state.IronicStopped = test.ironicStopped
		if got := describePlan(test.config, state, place); !strings.Contains(got, test.want) {
			t.Errorf("%s: %s", test.name, got)
		}
	}
}

func TestAnInstalledWorkerStaysOneAndTakesAReplicasPlace(t *testing.T) {
	state := stateWith(host.Record{ID: "w", Name: "w", Role: host.Worker, BootMAC: "W", Stage: host.Deployed})
	for config, want := range map[string]string{
		"v/V/worker w/W/worker":   "v/V/spare w/W/worker0",
		"v/V/worker! w/W/worker":  "v/V/spare w/W/worker0",
		"v/V/worker! w/W/worker!": "v/V/worker0 w/W/worker0",
	} {
		if got := describePlan(config, state, place); got != want {
			t.Errorf("%s: %s", config, got)
		}
	}
}

func TestAHostKeepsItsIDThroughCorrections(t *testing.T) {
	state := stateWith(
		host.Record{ID: "first", Name: "a", BootMAC: "A", Stage: host.Preparing},
		host.Record{ID: "b", Name: "other", BootMAC: "O", Stage: host.Preparing})
	for config, want := range map[string]string{
		"a/Z/master":            "first",
		"x/A/master":            "first",
		"x/A/master a/Z/master": "x first",
		"a//master b//master":   "first b-2",
	} {
		if got := describePlan(config, state, func(h host.Host) string { return string(h.ID) }); got != want {
			t.Errorf("%s: %s", config, got)
		}
	}
}
