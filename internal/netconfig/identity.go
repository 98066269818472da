package netconfig

import (
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/host"
)

// AssignsMAC reports whether our keyfiles may put this MAC on an interface of whichever server boots them, so that
// merely seeing it in an inventory proves nothing. HasMAC says whether the server has it all the same.
// It counts a bond that KeepVisible would give the MAC, whether or not that has been called.
func (n *Network) AssignsMAC(mac string) bool {
	mac = strings.ToLower(mac)
	return mac != "" && (slices.Contains(n.untranslatedValues, mac) ||
		slices.ContainsFunc(n.links, func(l *link) bool { return n.isGiven(l, mac) }))
}

// HasMAC reports whether the inventory proves that one of the server's NICs has this MAC as its own,
// even if its bond hides it. A MAC that is only there because our keyfiles put it there doesn't count.
func (n *Network) HasMAC(nics []host.NIC, mac string) bool {
	mac = strings.ToLower(mac)
	isPort := func(l *link) bool { return l.matchedByMAC() && l.mac == mac && n.isInCompleteBond(l, nics) }
	switch {
	case slices.ContainsFunc(n.links, isPort):
		return true
	case !n.AssignsMAC(mac):
		return countMAC(nics, mac) > 0
	default:
		return n.reachIsKnown(mac) && countMAC(n.physical(nics), mac) > n.portsGiven(nil, mac)
	}
}

// isGiven reports whether the link's profile may set this MAC on it.
func (n *Network) isGiven(l *link, mac string) bool {
	hasIt := func(other *link) bool { return other.mac == mac }
	isDonor := func(other *link) bool { return other.name == l.untranslatedDonor && hasIt(other) }
	switch {
	case l.kind == ethernet:
		return false
	case l.mac != "":
		return hasIt(l)
	case l.kind == bond:
		return slices.ContainsFunc(l.ports, hasIt)
	default:
		return slices.ContainsFunc(n.links, isDonor)
	}
}

// reachIsKnown reports whether we can tell which NICs may be made to carry the MAC. A bond passes its MAC to its
// ports, and a VLAN, a bridge or an Open vSwitch interface keeps it to itself. A macvlan or a team may do either.
func (n *Network) reachIsKnown(mac string) bool {
	return !slices.Contains(n.untranslatedValues, mac) && !slices.ContainsFunc(n.links, func(l *link) bool {
		return n.isGiven(l, mac) && !slices.Contains([]kind{bond, vlan, bridge, ovsInterface}, l.kind)
	})
}

// portsGiven counts the NICs that bonds other than except may give one of these MACs.
func (n *Network) portsGiven(except *link, macs ...string) (count int) {
	for _, l := range n.links {
		isGiven := func(mac string) bool { return n.isGiven(l, mac) }
		if l != except && l.kind == bond && slices.ContainsFunc(macs, isGiven) {
			count += l.countNICs()
		}
	}
	return count
}

// countNICs counts the NICs under a link, which may be a bond of bonds.
func (l *link) countNICs() (count int) {
	for _, port := range l.ports {
		count += port.countNICs()
	}
	return max(count, 1)
}

// isInCompleteBond reports whether the link is a port of a bond that has all its ports. In most modes a bond puts
// one MAC on all its ports, which hides their own from an agent that can't read them. But NetworkManager finds a port
// by its permanent MAC, so a bond that has as many NICs as the document names has each of them.
func (n *Network) isInCompleteBond(l *link, nics []host.NIC) bool {
	b := l.controller
	if b == nil || b.kind != bond {
		return false
	}
	// These are the MACs that a port may show: the bond's, or any port's own.
	var macs []string
	for _, member := range append([]*link{b}, b.ports...) {
		nic, _ := member.find(nics)
		macs = append(macs, member.mac, strings.ToLower(nic.MAC))
	}
	macs = slices.DeleteFunc(macs, func(mac string) bool { return mac == "" })
	ports := 0
	for _, nic := range n.physical(nics) {
		if mac := strings.ToLower(nic.MAC); slices.Contains(macs, mac) && n.reachIsKnown(mac) {
			ports++
		}
	}
	return ports >= b.countNICs()+n.portsGiven(b, macs...)
}
