package status

import (
	"errors"
	"fmt"
	"strings"

	"github.com/metalstrap/metalstrap/internal/host"
)

// Outcome reports whether the install has come to rest, and if so whether it needs a person.
func (s Status) Outcome() (settled bool, failure error) {
	if s.Error != "" {
		return true, errors.New(s.Error)
	}
	var blocked []string
	for _, h := range s.Hosts {
		if h.Phase == host.PhaseBlocked {
			blocked = append(blocked, h.Name)
		}
	}
	if len(blocked) > 0 && len(blocked)+s.installed() == len(s.Hosts) {
		return true, fmt.Errorf("every unfinished host is blocked: %s", strings.Join(blocked, ", "))
	}
	return s.Phase == Done, nil
}

// Summary is the phase, and how many hosts are installed.
func (s Status) Summary() string {
	return fmt.Sprintf("%s, %d of %d hosts installed", s.Phase, s.installed(), len(s.Hosts))
}

func (s Status) installed() int { return s.count(host.PhaseDeployed) + s.count(host.PhaseHandedOff) }

func (s Status) count(phase host.Phase) (hosts int) {
	for _, h := range s.Hosts {
		if h.Phase == phase {
			hosts++
		}
	}
	return hosts
}
