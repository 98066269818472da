package preflight

import (
	"slices"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
)

// The causes of the findings that compare hosts.
const (
	// SameServer means that the BMC addresses of two entries lead to one server.
	SameServer finding.Cause = "same-server"
	// HostsSwapped means that each of two entries has the boot MAC of the server behind the other's BMC.
	HostsSwapped finding.Cause = "hosts-swapped"
	// BootMACOfAnother means that one entry's boot MAC belongs to the server or the BMC of another entry.
	BootMACOfAnother finding.Cause = "boot-mac-of-another"
)

// CompareHosts finds the entries that are mixed up with each other, and reports on both of each pair.
// Surveys has one entry for each host, which is nil where there is none. Its time is linear in the number of hosts.
func CompareHosts(hosts []host.Host, surveys []*bmc.Survey, skip []string) []finding.Finding {
	return slices.Concat(compareHosts(hosts, surveys, skip)...)
}

// Merge joins one host's findings from CheckHost with those from CompareHosts. A mix-up explains the rest,
// so it comes before them, and replaces the guess that an unlisted boot MAC is on an add-in card.
func Merge(own, compared []finding.Finding) []finding.Finding {
	if len(compared) == 0 {
		return own
	}
	var passed, rest []finding.Finding
	for _, f := range own {
		if f.Severity == finding.OK {
			passed = append(passed, f)
		} else if f.Cause != BootMACUnlisted {
			rest = append(rest, f)
		}
	}
	return slices.Concat(passed, compared, rest)
}

// comparison holds each host's findings, in the hosts' order.
type comparison struct {
	hosts    []host.Host
	surveys  []*bmc.Survey
	findings [][]finding.Finding
}

func compareHosts(hosts []host.Host, surveys []*bmc.Survey, skip []string) [][]finding.Finding {
	c := comparison{hosts: hosts, surveys: surveys, findings: make([][]finding.Finding, len(hosts))}
	if !slices.Contains(skip, CheckIdentity) {
		c.findSharedServers()
	}
	if !slices.Contains(skip, CheckBootMAC) {
		c.findMisplacedMACs()
	}
	return c.findings
}

func (c comparison) add(i int, check string, findings []finding.Finding) {
	c.findings[i] = append(c.findings[i], about(c.hosts[i], check, findings)...)
}

// findSharedServers finds two addresses, such as a name and an IP, that lead to one server.
func (c comparison) findSharedServers() {
	// Boards that were shipped with one UUID still differ in their serial numbers.
	type identity struct{ uuid, serialNumber string }
	first := map[identity]int{}
	for i, survey := range c.surveys {
		if survey == nil || survey.System.UUID == "" {
			continue
		}
		id := identity{survey.System.UUID, survey.System.SerialNumber}
		j, seen := first[id]
		if !seen {
			first[id] = i
			continue
		}
		const message = "its BMC controls the same server as that of %s (%s, UUID %s); correct one bmc.address"
		c.add(i, CheckIdentity, refuse(SameServer, message, c.hosts[j].Name, survey.System, id.uuid))
		c.add(j, CheckIdentity, refuse(SameServer, message, c.hosts[i].Name, survey.System, id.uuid))
	}
}

// findMisplacedMACs finds boot MACs that the BMC of exactly one other entry lists.
func (c comparison) findMisplacedMACs() {
	owners := c.ownersOfMACs()
	for i, h := range c.hosts {
		j, isListed := owners[h.BootMAC]
		if !isListed || j == i || j == severalOwners {
			continue
		}
		other, system := c.hosts[j], c.surveys[j].System
		_, isNIC := c.surveys[j].NIC(h.BootMAC)
		switch back, isListed := owners[other.BootMAC]; {
		case !isNIC:
			c.add(i, CheckBootMAC, refuse(BootMACOfAnother, "its boot MAC %s is that of the BMC of %s; "+
				"correct its bootMACAddress", h.BootMAC, other.Name))
		case isListed && back == i && c.hasNIC(i, other.BootMAC):
			c.add(i, CheckBootMAC, refuse(HostsSwapped, "%s and %s are swapped: the BMC of each lists the other's "+
				"boot MAC; exchange their bmc blocks, or their bootMACAddress", c.hosts[min(i, j)].Name, c.hosts[max(i, j)].Name))
		default:
			c.add(i, CheckBootMAC, refuse(BootMACOfAnother, "its boot MAC %s is in the server behind the BMC of %s (%s); "+
				"correct bootMACAddress or bmc.address in one of the two", h.BootMAC, other.Name, system))
			c.add(j, CheckBootMAC, refuse(BootMACOfAnother, "the server behind its BMC (%s) has the boot MAC of %s, %s; "+
				"correct bootMACAddress or bmc.address in one of the two", system, h.Name, h.BootMAC))
		}
	}
}

func (c comparison) hasNIC(i int, mac string) bool {
	_, has := c.surveys[i].NIC(mac)
	return has
}

// severalOwners stands for a MAC that more than one BMC lists, which proves nothing about any of them.
const severalOwners = -1

// ownersOfMACs returns, for each MAC of a server or its BMC, the index of the host whose BMC lists it.
func (c comparison) ownersOfMACs() map[string]int {
	owners := map[string]int{}
	for i, survey := range c.surveys {
		if survey == nil {
			continue
		}
		macs := slices.Clone(survey.Controller.MACs)
		for _, nic := range survey.NICs {
			macs = append(macs, nic.MAC, nic.PermanentMAC)
		}
		for _, mac := range macs {
			if owner, seen := owners[mac]; seen && owner != i {
				owners[mac] = severalOwners
			} else {
				owners[mac] = i
			}
		}
	}
	delete(owners, "")
	return owners
}
