package host

import (
	"maps"
	"net/netip"
	"regexp"
	"slices"
)

// nextToConclude ends an inspection. Ironic is never given the inventory, so the node can't come near a deployment.
func (s Situation) nextToConclude() Step {
	switch {
	case s.Record.Request != nil:
		return s.awaitProbe()
	case s.WantsPeers() && s.Fleet.Peers == nil:
		return s.waitFor("the other hosts to boot")
	case s.WantsPeers() && len(s.Fleet.Peers) > 0:
		var addresses []netip.Addr
		for _, name := range slices.Sorted(maps.Keys(s.Fleet.Peers)) {
			addresses = append(addresses, s.Fleet.Peers[name]...)
		}
		s.Record.Peers, s.Record.Request = s.Fleet.Peers, new(s.Record.Probe.PingRequest(addresses))
		return note(s.Record)
	default:
		s.Record = s.judgeInventory()
		return s.do(Conclude)
	}
}

// HasReported reports whether the host's live system is up, and has sent its inventory.
func (s Situation) HasReported() bool { return s.Record.hasInventory() }

// WantsPeers reports whether the host's probe has yet to be asked whether it reaches the other hosts.
func (s Situation) WantsPeers() bool {
	return s.Policy.InspectOnly && s.HasReported() && s.Record.Probe != nil && s.Record.Peers == nil && !s.atRest()
}

// Suggestion is what an inspection has found for the gaps in a host's entry. What it can't tell is left empty.
type Suggestion struct {
	BootMAC string
	Hints   Hints
}

// Suggest fills the entry's gaps from an inventory that has been judged to be this host's.
func (s Situation) Suggest() (suggestion Suggestion) {
	if !s.Signs.Judged {
		return suggestion
	}
	if s.Host.BootMAC == "" {
		suggestion.BootMAC = s.bestBootMAC()
	}
	disks := s.Record.Inventory.Disks
	fitting := slices.DeleteFunc(DistinctDisks(disks), func(disk Disk) bool {
		return disk.Removable || disk.SizeBytes < MinimumDiskSize
	})
	if s.Host.DiskHints().IsEmpty() && len(fitting) == 1 {
		// A kernel name may mean another disk in the next boot.
		if hints := IdentifyDisk(fitting[0], disks); hints.DeviceName == "" || hints.NamesPath() {
			suggestion.Hints = hints
		}
	}
	return suggestion
}

// bestBootMAC prefers a NIC that has got an address, to one that only has a link. It never takes the USB link
// to the BMC, which has both, nor a MAC that our own image has assigned.
func (s Situation) bestBootMAC() string {
	own, best, bestRank := s.ownMACs(), "", -1
	consider := func(mac string, hasLink, hasAddress bool) {
		rank := 0
		if hasLink && hasAddress {
			rank = 2
		} else if hasLink {
			rank = 1
		}
		if rank > bestRank && slices.Contains(own, mac) && !s.isUSBLink(mac) {
			best, bestRank = mac, rank
		}
	}
	for _, nic := range s.Record.Inventory.NICs {
		consider(nic.MAC, nic.HasCarrier, isRoutable(nic.IPv4) || isRoutable(nic.IPv6))
	}
	if report := s.Record.Probe; report != nil {
		// The agent may show a bond's ports under the bond's MAC.
		for _, link := range report.Links {
			consider(link.PermanentMAC, link.HasCarrier, link.Bond != "")
		}
	}
	return best
}

func isRoutable(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && address.IsGlobalUnicast()
}

func (s Situation) isUSBLink(mac string) bool {
	if survey := s.BMC.Survey; survey != nil && slices.Contains(survey.USBMACs, mac) {
		return true
	}
	return slices.ContainsFunc(s.Record.Inventory.NICs, func(nic NIC) bool {
		return nic.MAC == mac && usbName.MatchString(nic.Name)
	})
}

// usbName is how the kernel, udev and Dell name a NIC on USB, such as usb0, enp0s20f0u1u6 and idrac.
var usbName = regexp.MustCompile(`^(usb\d|en[ops].*u\d|idrac$)`)
