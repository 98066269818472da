package provision

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/journal"
)

// Plan returns the config's hosts, each with its ID, and with the journal's word on those whose install has begun.
// These keep their name, role and Machine, so that no edit of the config can put another host in their place.
func Plan(configured []host.Host, state journal.State) ([]host.Host, error) {
	hosts := slices.Clone(configured)
	places := map[host.Role]int{}
	for _, h := range hosts {
		if h.Install {
			places[h.Role]++
		}
	}
	if err := placeBegunHosts(hosts, state); err != nil {
		return nil, err
	}
	fillFreePlaces(hosts, places)
	giveIDs(hosts, state)

	names := map[string]bool{}
	for i, h := range hosts {
		if names[h.Name] {
			return nil, fmt.Errorf("a host was installed as %s and keeps that name, which the config now gives to another host",
				h.Name)
		}
		names[h.Name] = true
		if entry := state.Hosts[h.ID]; state.IronicStopped && !entry.Begun() {
			if h.IsControlPlane() {
				return nil, fmt.Errorf("%s is new in the control plane, but the hosts belong to the cluster now: add it there",
					h.Name)
			}
			hosts[i].Install = h.Install && entry.Left != ""
		}
	}
	order := map[host.Role]int{host.Master: 0, host.Arbiter: 1, host.Worker: 2}
	slices.SortStableFunc(hosts, func(a, b host.Host) int {
		return cmp.Or(cmp.Compare(order[a.Role], order[b.Role]), cmp.Compare(a.MachineIndex, b.MachineIndex))
	})
	return hosts, nil
}

// placeBegunHosts finds each begun host among hosts, by any of its MACs, and gives it its ID.
func placeBegunHosts(hosts []host.Host, state journal.State) error {
	positions := map[string]int{}
	for i, h := range hosts {
		positions[h.BootMAC] = i
	}
	for _, entry := range state.Entries() {
		if !entry.Begun() {
			continue
		}
		var found []int
		for _, mac := range entry.MACs() {
			if i, listed := positions[mac]; listed && !slices.Contains(found, i) {
				found = append(found, i)
			}
		}
		switch len(found) {
		case 0:
			return fmt.Errorf("the install of %s has begun, but no host in the config has its MAC %s: put it back or, "+
				"if the server has been taken away, pass --forget %[2]s", entry.Name, entry.BootMAC)
		case 1:
			h := &hosts[found[0]]
			h.ID, h.Name, h.BootMAC = entry.ID, entry.Name, entry.BootMAC
			h.Role, h.MachineIndex, h.Install = entry.Role, entry.MachineIndex, true
		default:
			return fmt.Errorf("%s and %s are one server, which was installed as %s: remove one of them from the config",
				hosts[found[0]].Name, hosts[found[1]].Name, entry.Name)
		}
	}
	return nil
}

// fillFreePlaces numbers the hosts to install that have no ID yet. Those for which no place is left become spares.
func fillFreePlaces(hosts []host.Host, places map[host.Role]int) {
	taken := map[host.Role][]int{}
	for _, h := range hosts {
		if h.ID != "" {
			taken[h.Role] = append(taken[h.Role], h.MachineIndex)
		}
	}
	for i := range hosts {
		h := &hosts[i]
		if h.ID != "" || !h.Install {
			continue
		}
		h.MachineIndex = 0
		if len(taken[h.Role]) >= places[h.Role] {
			h.Role, h.Install = host.Worker, false
			continue
		}
		for h.IsControlPlane() && slices.Contains(taken[h.Role], h.MachineIndex) {
			h.MachineIndex++
		}
		taken[h.Role] = append(taken[h.Role], h.MachineIndex)
	}
}

// giveIDs lets each other host keep the ID of the record that has its name, else its boot MAC, else its BMC.
// A host that is new gets its name as its ID.
func giveIDs(hosts []host.Host, state journal.State) {
	taken := map[host.ID]bool{}
	for _, h := range hosts {
		taken[h.ID] = true
	}
	entries := state.Entries()
	for _, key := range []func(name, bootMAC, bmc string) string{
		func(name, _, _ string) string { return name },
		func(_, bootMAC, _ string) string { return bootMAC },
		func(_, _, bmc string) string { return bmc },
	} {
		free := map[string]host.ID{}
		for _, entry := range entries {
			if value := key(entry.Name, entry.BootMAC, entry.BMC); value != "" && !taken[entry.ID] {
				free[value] = entry.ID
			}
		}
		for i, h := range hosts {
			if id, found := free[key(h.Name, h.BootMAC, h.BMC.Address.Text)]; found && h.ID == "" && !taken[id] {
				hosts[i].ID, taken[id] = id, true
			}
		}
	}
	for _, entry := range entries {
		taken[entry.ID] = true
	}
	for i, h := range hosts {
		for number := 1; hosts[i].ID == ""; number++ {
			id := host.ID(h.Name)
			if number > 1 {
				id = host.ID(fmt.Sprint(h.Name, "-", number))
			}
			if !taken[id] {
				hosts[i].ID, taken[id] = id, true
			}
		}
	}
}
