package installconfig

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/metalstrap/metalstrap/internal/host"
)

func (e *entry) label() string {
	return fmt.Sprintf("%s on line %d", cmp.Or(e.Name, "the host"), e.at.Line)
}

// assignRoles gives the control plane's places to the hosts that ask for them, then to those
// with no role, in the order of the file. It returns masters, arbiters and then all the others.
func assignRoles(hosts field, entries []entry, p pools, installWorkers bool) []entry {
	declared := map[host.Role][]entry{}
	var unreadable []entry
	for _, e := range entries {
		if e.Role == "" && e.at.Get("role").Failed() {
			unreadable = append(unreadable, e)
		} else {
			declared[e.Role] = append(declared[e.Role], e)
		}
	}
	// A count that rests on a mistake already reported would only mislead.
	countable := len(unreadable) == 0 && !hosts.Failed() && !p.masters.at.Failed() && !p.arbiters.at.Failed()

	var assigned []entry
	for _, want := range []struct {
		role host.Role
		pool
	}{{host.Master, p.masters}, {host.Arbiter, p.arbiters}} {
		placed := fill(declared, want.role, want.pool)
		if countable && len(placed) < want.replicas {
			want.at.Or(hosts).Errorf("the cluster wants %d of role %s, but the hosts with that role or none give %d; "+
				"add hosts, or set %s",
				want.replicas, want.role, len(placed), want.at.Path)
		}
		assigned = append(assigned, placed...)
	}
	if countable {
		checkSpares(hosts, declared, p)
	}
	if installWorkers && p.workers.architecture == p.masters.architecture {
		chooseWorkers(declared, p.workers.replicas)
	}
	rest := slices.Concat(declared[host.Master], declared[host.Arbiter], declared[host.Worker], declared[""], unreadable)
	for _, e := range rest {
		e.Role, e.Architecture = host.Worker, p.workers.architecture
		assigned = append(assigned, e)
	}
	return assigned
}

// chooseWorkers marks the workers to install. A spare master or arbiter never is one.
func chooseWorkers(declared map[host.Role][]entry, replicas int) {
	for _, from := range []host.Role{host.Worker, ""} {
		chosen := declared[from][:min(replicas, len(declared[from]))]
		replicas -= len(chosen)
		for i := range chosen {
			chosen[i].Install = true
			if from == "" {
				chosen[i].at.Get("role").Warnf("not set, so this host will be overwritten as a worker; " +
					"write role: worker to confirm it")
			}
		}
	}
}

// fill takes the hosts for one pool out of declared.
func fill(declared map[host.Role][]entry, role host.Role, p pool) []entry {
	var placed []entry
	for _, from := range []host.Role{role, ""} {
		n := min(p.replicas-len(placed), len(declared[from]))
		for _, e := range declared[from][:n] {
			if from == "" {
				e.at.Get("role").Warnf("not set, so this host will be overwritten as %s %d; "+
					"write role: %s to confirm it, or role: worker", role, len(placed), role)
			}
			e.Role, e.MachineIndex, e.Architecture = role, len(placed), p.architecture
			e.Install = true
			placed = append(placed, e)
		}
		declared[from] = declared[from][n:]
	}
	return placed
}

func checkSpares(hosts field, left map[host.Role][]entry, p pools) {
	for _, e := range left[host.Master] {
		e.at.Get("role").Warnf("the %d control-plane places go to the masters listed earlier, "+
			"so this host is left to the cluster; write role: worker, or raise controlPlane.replicas", p.masters.replicas)
	}
	for _, e := range left[host.Arbiter] {
		e.at.Get("role").Warnf("the cluster has %d arbiter places and none is free, so this host is left to the cluster; "+
			"write role: worker, or set arbiter.replicas", p.arbiters.replicas)
	}
	available := len(left[host.Worker]) + len(left[""])
	if !p.machineAPI || available >= p.workers.replicas || p.workers.at.Failed() {
		return
	}
	report := p.workers.at.Or(hosts).Errorf
	if p.lenient && !p.workers.at.IsSet() {
		report = hosts.Warnf
	}
	report("the cluster wants %d of role worker, but the hosts with that role or none give %d; "+
		"add hosts, or set compute[0].replicas to %d",
		p.workers.replicas, available, available)
}
