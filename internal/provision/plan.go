package provision

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/journal"
)

// Plan returns the config's hosts with the journal's word on those whose install has begun.
// They keep their name, role and Machine, so that no edit of the config can put another host in their place.
func Plan(configured []host.Host, state journal.State) ([]host.Host, error) {
	hosts := slices.Clone(configured)
	places := map[host.Role]int{}
	for _, h := range hosts {
		places[h.Role]++
	}
	settled, err := settleBegunHosts(hosts, state)
	if err != nil {
		return nil, err
	}
	fillFreePlaces(hosts, settled, places)

	names := map[string]bool{}
	for i, h := range hosts {
		if names[h.Name] {
			return nil, fmt.Errorf("a host was installed as %s and keeps that name, which the config now gives to another host", h.Name)
		}
		names[h.Name] = true
		if state.LetGo && h.IsControlPlane() && !settled[i] {
			return nil, fmt.Errorf("%s is new in the control plane, but the hosts belong to the cluster now: add it there", h.Name)
		}
	}
	order := map[host.Role]int{host.Master: 0, host.Arbiter: 1, host.Worker: 2}
	slices.SortStableFunc(hosts, func(a, b host.Host) int {
		return cmp.Or(cmp.Compare(order[a.Role], order[b.Role]), cmp.Compare(a.MachineIndex, b.MachineIndex))
	})
	return hosts, nil
}

// settleBegunHosts finds each begun host among hosts, by any of its MACs, and returns their positions.
func settleBegunHosts(hosts []host.Host, state journal.State) (map[int]bool, error) {
	positions := map[string]int{}
	for i, h := range hosts {
		positions[h.BootMAC] = i
	}
	settled := map[int]bool{}
	for _, entry := range state.Hosts {
		if !entry.Begun() {
			continue
		}
		var found []int
		for _, mac := range macsOf(entry.Record) {
			if i, listed := positions[mac]; listed && !slices.Contains(found, i) {
				found = append(found, i)
			}
		}
		switch len(found) {
		case 0:
			return nil, fmt.Errorf("the install of %s has begun, but no host in the config has its MAC %s: put it back or, "+
				"if the server has been taken away, pass --forget %s", entry.Name, entry.BootMAC, entry.BootMAC)
		case 1:
			h := &hosts[found[0]]
			h.Name, h.Role, h.MachineIndex, h.BootMAC = entry.Name, entry.Role, entry.MachineIndex, entry.BootMAC
			settled[found[0]] = true
		default:
			return nil, fmt.Errorf("%s and %s are one server, which was installed as %s: remove one of them from the config",
				hosts[found[0]].Name, hosts[found[1]].Name, entry.Name)
		}
	}
	return settled, nil
}

// fillFreePlaces numbers the other control-plane hosts. Those for which no place is left become workers.
func fillFreePlaces(hosts []host.Host, settled map[int]bool, places map[host.Role]int) {
	taken := map[host.Role][]int{}
	for i := range settled {
		taken[hosts[i].Role] = append(taken[hosts[i].Role], hosts[i].MachineIndex)
	}
	for i := range hosts {
		h := &hosts[i]
		if settled[i] || !h.IsControlPlane() {
			continue
		}
		h.MachineIndex = 0
		if len(taken[h.Role]) >= places[h.Role] {
			h.Role = host.Worker
			continue
		}
		for slices.Contains(taken[h.Role], h.MachineIndex) {
			h.MachineIndex++
		}
		taken[h.Role] = append(taken[h.Role], h.MachineIndex)
	}
}

func macsOf(record host.Record) []string {
	macs := []string{record.BootMAC}
	if record.Inventory != nil {
		for _, nic := range record.Inventory.NICs {
			macs = append(macs, nic.MAC)
		}
	}
	return macs
}
