package host

import (
	"fmt"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
)

// The causes for which a server is not taken for the host.
const (
	// CauseWrongServer is a server that booted the host's image, and is another one than its entry names.
	CauseWrongServer finding.Cause = "wrong-server"
	// CauseUnproven is a server that shows the boot MAC only because our boot image assigned it.
	CauseUnproven finding.Cause = "identity-unproven"
	// CauseListedTwice is a server that has the boot MACs of two entries.
	CauseListedTwice finding.Cause = "listed-twice"
	// CauseAlreadyInstalled is a BMC address that leads to the server of a host whose install has begun.
	CauseAlreadyInstalled finding.Cause = "already-installed"
)

// The checks of the BMCs that tell which server an entry leads to.
const (
	CheckIdentity = "identity"
	CheckBootMAC  = "boot-mac"
)

// judgeIdentity returns the record blocked, unless the inventory is that of this host's server and of no other's.
func (s Situation) judgeIdentity() Record {
	switch {
	case s.Host.BootMAC != "" && !s.hasBootMAC() && s.bootMACMayBeAssigned():
		return s.wrongServer(CauseUnproven, fmt.Sprintf("the server may not be %s: its networkConfig gives the "+
			"bootMACAddress %s to whichever server boots, and the BMC doesn't list that MAC. Check the BMC's address, "+
			"and give each port of the bond its own mac-address", s.Host.Name, s.Host.BootMAC))
	case s.Host.BootMAC != "" && !s.hasBootMAC():
		return s.wrongServer(CauseWrongServer, s.explainMissingMAC())
	case s.contradictsBMC():
		return s.wrongServer(CauseWrongServer, fmt.Sprintf("the server that booted has the serial number %s and none "+
			"of the NICs that its BMC lists, so the BMC address leads to another one: %s",
			cell(s.Record.Inventory.System.SerialNumber), s.BMC.Survey.System))
	case s.otherEntry() != "":
		return s.Record.block(CauseListedTwice, fmt.Sprintf("%s and %s are one server: it has both their boot MACs. "+
			"Remove one entry, or correct its MAC and BMC address", s.Host.Name, s.otherEntry()))
	default:
		return s.Record
	}
}

// wrongServer ends the attempt, which shuts its agent out, and has the server put back.
func (s Situation) wrongServer(cause finding.Cause, reason string) Record {
	record := s.Record.startAgain().block(cause, reason)
	record.WrongWith, record.PutBack = s.Fingerprints.Identity, true
	// The consent was for the server that the entry names, which this one isn't.
	record.TakeOver = ""
	return record
}

// hasBootMAC accepts only what our own boot image can't have brought about.
func (s Situation) hasBootMAC() bool {
	mac, nics := s.Host.BootMAC, s.Record.Inventory.NICs
	switch {
	case slices.Contains(s.ownMACs(), mac):
		return true
	case s.Network == nil:
		return false
	case s.Network.HasMAC(nics, mac):
		return true
	case s.Host.BMC.Address.BootPath == bmc.PXE:
		// The firmware asked for the image by its own MAC, before any of our settings applied.
		return s.bootMACMayBeAssigned()
	default:
		// The ISO went to this BMC alone, so what it lists are the NICs of the server that booted.
		return s.bmcLists(mac)
	}
}

// bootMACMayBeAssigned reports whether the server shows the boot MAC, and nothing says that it lacks it.
func (s Situation) bootMACMayBeAssigned() bool {
	shown := slices.ContainsFunc(s.Record.Inventory.NICs, func(nic NIC) bool { return nic.MAC == s.Host.BootMAC })
	return shown && len(s.Record.Probe.PermanentMACs()) == 0
}

// ownMACs are those that the server is known to have by itself.
func (s Situation) ownMACs() []string {
	macs := s.Record.Probe.PermanentMACs()
	for _, nic := range s.Record.Inventory.NICs {
		if s.Network == nil || !s.Network.AssignsMAC(nic.MAC) {
			macs = append(macs, nic.MAC)
		}
	}
	return macs
}

// contradictsBMC catches a server that booted from the network by itself, while the BMC address leads to another.
// Neither sign is enough alone: a BMC may not list an add-in card, and some give the board's serial number.
func (s Situation) contradictsBMC() bool {
	survey, serial := s.BMC.Survey, s.Record.Inventory.System.SerialNumber
	if s.Host.BMC.Address.BootPath != bmc.PXE || survey == nil || len(survey.NICs) == 0 {
		return false
	}
	sharesNIC := s.bmcLists(s.Host.BootMAC) || slices.ContainsFunc(s.ownMACs(), s.bmcLists)
	otherSerial := serial != "" && survey.System.SerialNumber != "" && !survey.System.HasSerialNumber(serial)
	return !sharesNIC && otherSerial
}

// otherEntry names another listed host whose boot MAC the server has.
func (s Situation) otherEntry() string {
	for _, mac := range s.ownMACs() {
		if name, listed := s.Fleet.BootMACs[mac]; listed && mac != s.Host.BootMAC {
			return name
		}
	}
	return ""
}

func (s Situation) explainMissingMAC() string {
	var found []string
	for _, nic := range s.Record.Inventory.NICs {
		if slices.Contains(s.ownMACs(), nic.MAC) {
			found = append(found, fmt.Sprintf("%s (%s)", cell(nic.MAC), cell(nic.Name)))
		}
	}
	if permanent := s.Record.Probe.PermanentMACs(); len(found) < len(permanent) {
		found = permanent
	}
	reason := fmt.Sprintf("the server has no NIC with the bootMACAddress %s, so the MAC or the BMC address is "+
		"another server's. Its NICs: %s", s.Host.BootMAC, strings.Join(found, ", "))
	if other := s.otherEntry(); other != "" {
		reason += ". It is the server of " + other
	}
	return reason
}

func (s Situation) bmcLists(mac string) bool {
	if s.BMC.Survey == nil {
		return false
	}
	_, listed := s.BMC.Survey.NIC(mac)
	return listed
}

// CompareWithBegun keeps a BMC address from leading to a server whose install has begun under another entry.
// The survey may be nil.
func CompareWithBegun(h Host, survey *bmc.Survey, others []Record) []finding.Finding {
	for _, other := range others {
		sameSystem := survey != nil && other.isOf(survey.System)
		if other.ID != h.ID && other.Begun() && (other.BMC == h.BMC.Address.Text || sameSystem) {
			return []finding.Finding{{
				Check: CheckIdentity, Host: h.Name, Severity: finding.Error, Cause: CauseAlreadyInstalled, Permanent: true,
				Message: fmt.Sprintf("its BMC is the one that %s was installed through. Correct its address, so that "+
					"%[1]s isn't restarted", other.Name),
			}}
		}
	}
	return nil
}

// isOf reports whether the record is of this server. Boards that were shipped with one UUID differ in their serials.
func (r Record) isOf(system bmc.System) bool {
	sameSerial := r.SerialNumber == "" || r.SerialNumber == system.SerialNumber
	return r.SystemID != "" && r.SystemID == system.UUID && sameSerial
}

// contradictsEntry reports whether a finding of the BMCs says that the entry is not that of the server.
func contradictsEntry(found finding.Finding) bool {
	return found.Severity == finding.Error && (found.Check == CheckIdentity || found.Check == CheckBootMAC)
}
