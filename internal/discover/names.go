package discover

import (
	"fmt"
	"regexp"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// NameTaken means that the list gives a server the name of another host.
const NameTaken finding.Cause = "name-taken"

const defaultMasters = 3

// replicas is how many hosts of each role the control plane has.
type replicas map[host.Role]int

// roleInName finds the role in a name such as worker-3 or ocp-master0.
var roleInName = regexp.MustCompile(`(?:^|[-.\d])(master|control-?plane|arbiter|worker)(?:$|[-.\d])`)

// listedRole returns the role that the list gives or implies, if any.
func listedRole(s *server) choice[host.Role] {
	if s.reading.Row.Role != "" {
		return chosen(s.reading.Row.Role, "the list's")
	}
	found := roleInName.FindStringSubmatch(s.listedName)
	if found == nil {
		return choice[host.Role]{}
	}
	role := host.Role(found[1])
	if role != host.Worker && role != host.Arbiter {
		role = host.Master
	}
	return chosen(role, "its name says so")
}

// replicasFor returns the config's, or else those of a new config: three masters, unless the list has other ideas.
func replicasFor(config *installconfig.Config, servers []*server) replicas {
	if config != nil {
		return replicas{host.Master: config.ControlPlaneReplicas, host.Arbiter: config.ArbiterReplicas}
	}
	listed := map[host.Role]int{}
	for _, s := range servers {
		listed[listedRole(s).value]++
	}
	masters := max(defaultMasters, listed[host.Master])
	if listed[host.Master] > 0 && listed[""] == 0 || listed[host.Master] == 2 && listed[host.Arbiter] > 0 {
		masters = listed[host.Master]
	}
	return replicas{host.Master: masters, host.Arbiter: listed[host.Arbiter]}
}

// assignRoles fills the control plane first. A BMC that failed holds its place, so that the roles of the others
// don't depend on which BMCs were up.
func assignRoles(servers []*server, inConfig []host.Host, wanted replicas) {
	have := map[host.Role]int{}
	for _, h := range inConfig {
		have[h.Role]++
	}
	var open []*server
	for _, s := range servers {
		switch listed := listedRole(s); {
		case s.InConfig || s.isDuplicate:
		case listed.value == "":
			open = append(open, s)
		default:
			s.Role, s.Reasons.Role = listed.value, listed.reason
			have[s.Role]++
		}
	}
	for _, s := range open {
		s.Role, s.Reasons.Role = host.Worker, "the control plane is full"
		for _, role := range []host.Role{host.Master, host.Arbiter} {
			if have[role] < wanted[role] {
				have[role]++
				s.Role, s.Reasons.Role = role, fmt.Sprintf("%s %d of %d, in the list's order", role, have[role], wanted[role])
				break
			}
		}
	}
}

// assignNames gives a server that the list doesn't name its role and the lowest free number.
func assignNames(servers []*server, inConfig []host.Host) {
	taken := map[string]bool{}
	for _, h := range inConfig {
		taken[h.Name] = true
	}
	for _, s := range servers {
		if s.InConfig || s.listedName == "" {
			continue
		}
		s.Name, s.Reasons.Name = s.listedName, "the list's"
		if taken[s.Name] && !s.Failed() {
			s.note(failure(checkList, NameTaken,
				"another host is named %s already; change the name or the BMC's address, in the list or the config", s.Name))
		}
		taken[s.Name] = true
	}
	next := map[host.Role]int{}
	for _, s := range servers {
		for s.Name == "" && !s.InConfig && !s.isDuplicate {
			name := fmt.Sprintf("%s-%d", s.Role, next[s.Role])
			next[s.Role]++
			if !taken[name] {
				s.Name, s.Reasons.Name = name, "its role and the lowest free number"
			}
		}
	}
}
