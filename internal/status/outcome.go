package status

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/host"
)

// Outcome reports whether the install has come to rest, and if so whether it needs a person.
// A blocked worker never fails the install, as it is left to the cluster in the end.
func (s Status) Outcome() (settled bool, failure error) {
	if s.Error != "" {
		return true, errors.New(s.Error)
	}
	var blocked []string
	for _, h := range s.Hosts {
		if h.Phase == host.PhaseBlocked && h.Role != host.Worker {
			blocked = append(blocked, h.Name)
		}
	}
	if len(blocked) > 0 && !slices.ContainsFunc(s.Hosts, Host.isBeingTried) {
		return true, fmt.Errorf("every unfinished host is blocked: %s", strings.Join(blocked, ", "))
	}
	return s.Phase == Done, nil
}

// Summary is the phase, and how many hosts are installed.
func (s Status) Summary() string {
	return fmt.Sprintf("%s, %d of %d hosts installed", s.Phase, count(s.Hosts, Host.isInstalled), len(s.Hosts))
}
