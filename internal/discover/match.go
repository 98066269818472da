package discover

import (
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
)

const (
	// ListedTwice means that two rows of the list lead to one server.
	ListedTwice finding.Cause = "listed-twice"
	// ConfigDiffers means that the config has this server with other values than the list, and keeps its own.
	ConfigDiffers finding.Cause = "config-differs"
)

// markDuplicates finds a server that is listed by two addresses, such as its BMC's name and its IP address.
func markDuplicates(servers []*server) {
	for i, s := range servers {
		first := slices.IndexFunc(servers[:i], func(other *server) bool {
			return other.Line != s.Line && isSameServer(s.survey, other.survey)
		})
		if first >= 0 {
			s.isDuplicate = true
			s.note(failure(checkList, ListedTwice, "this is the server of line %d again; remove one of the two rows",
				servers[first].Line))
		}
	}
}

// isSameServer wants more than a serial number, which the nodes of one chassis may share.
func isSameServer(a, b bmc.Survey) bool {
	if a.System.UUID != b.System.UUID || a.System.SerialNumber != b.System.SerialNumber {
		return false
	}
	sameMAC := func(x, y bmc.NIC) bool { return x.MAC == y.MAC }
	if len(a.NICs) > 0 && len(b.NICs) > 0 {
		return slices.EqualFunc(a.NICs, b.NICs, sameMAC)
	}
	return a.System.UUID != ""
}

// matchConfig finds the servers that the config has already, and returns its other hosts. The surest sign goes
// first: the BMC's address, then the boot MAC, and then what the list says of an entry that has no BMC yet.
func matchConfig(servers []*server, inConfig []host.Host) (others []host.Host) {
	others = slices.Clone(inConfig)
	for _, matches := range []func(*server, host.Host) bool{hasAddress, hasBootMAC, awaitsBMC} {
		for _, s := range servers {
			if s.InConfig || s.isDuplicate {
				continue
			}
			if i := slices.IndexFunc(others, func(h host.Host) bool { return matches(s, h) }); i >= 0 {
				s.InConfig, s.existing = true, others[i]
				others = slices.Delete(others, i, i+1)
			}
		}
	}
	return others
}

func hasAddress(s *server, h host.Host) bool {
	address := s.reading.Address
	if s.survey.SystemPath != "" {
		address.SystemPath = s.survey.SystemPath
	}
	return h.BMC.Address.Family != "" && address.MayBe(h.BMC.Address)
}

// hasBootMAC goes by the BMC's word alone. A MAC in the list may have slipped a row.
func hasBootMAC(s *server, h host.Host) bool {
	_, found := s.survey.NIC(h.BootMAC)
	return found
}

func awaitsBMC(s *server, h host.Host) bool {
	return h.BMC.Address.Family == "" &&
		(h.Name != "" && h.Name == s.listedName || h.BootMAC != "" && h.BootMAC == s.listedMAC)
}

// checkMACIsFree refuses a MAC of the list that the config gives to a host with another BMC.
func (s *server) checkMACIsFree(inConfig []host.Host) {
	i := slices.IndexFunc(inConfig, func(h host.Host) bool { return h.BootMAC == s.BootMAC })
	if s.BootMAC != "" && s.existing.BootMAC == "" && i >= 0 {
		s.note(failure(checkBootMAC, ListedMACIsAnothers, "the config gives the MAC %s to %s, which has another BMC; "+
			"correct the MAC or the BMC's address", s.BootMAC, inConfig[i].Name))
	}
}

// keepConfig takes over what the config says of a server, and points out where the list says otherwise.
func (s *server) keepConfig() {
	const reason = "the config's"
	h, row := s.existing, s.reading.Row
	s.Name, s.Role = h.Name, h.Role
	s.Reasons.Name, s.Reasons.Role = reason, reason
	hasBMC := h.BMC.Address.Family != ""
	if hasBMC {
		s.address, s.BMCAddress, s.Reasons.BMCAddress = h.BMC.Address, h.BMC.Address.Text, reason
	}
	if h.BootMAC != "" {
		s.BootMAC, s.Reasons.BootMAC = h.BootMAC, reason
	}
	if hints := h.DiskHints(); !hints.IsEmpty() {
		s.RootDeviceHints, s.Reasons.RootDeviceHints = hints, reason
	}
	s.DisableCertificateVerification = h.BMC.DisableCertificateVerification

	var differing []string
	for _, field := range []struct {
		name    string
		differs bool
	}{
		{"name", s.listedName != "" && s.listedName != h.Name},
		{"role", row.Role != "" && row.Role != h.Role},
		{"boot MAC", s.listedMAC != "" && h.BootMAC != "" && s.listedMAC != h.BootMAC && !isBMCsMAC(s.survey, s.listedMAC)},
		{"BMC address", hasBMC && !hasAddress(s, h)},
		{"user", h.BMC.Username != "" && h.BMC.Username != row.Username},
		{"password", !h.BMC.Password.IsEmpty() && !h.BMC.Password.Equal(row.Password)},
	} {
		if field.differs {
			differing = append(differing, field.name)
		}
	}
	if len(differing) > 0 {
		s.note(warning(checkList, ConfigDiffers, "the config has this server with another %s, and keeps its own; "+
			"edit the config if the list is right", strings.Join(differing, ", ")))
	}
}
