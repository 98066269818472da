// Package netconfig checks a host's networkConfig, an nmstate document, and turns it into
// NetworkManager keyfiles in which a NIC is known by its MAC wherever the document gives one.
package netconfig

import (
	"net/netip"
	"slices"
)

// Network is a networkConfig that has no errors.
type Network struct {
	links []*link
	// untranslatedMACs are written in parts that only nmstatectl understands, so any interface may be given them.
	untranslatedMACs []string
	// forNmstatectl is the document, if it holds something that only nmstatectl can translate.
	forNmstatectl []byte
}

// Problem is one finding about a document.
type Problem struct {
	// Path is the place inside the document, such as interfaces[0].mtu. It is empty for the whole.
	Path    string
	Warning bool
	// Untranslated marks what may be good nmstate, but is beyond this package.
	Untranslated bool
	Message      string
}

// StaticAddress is an address that the document assigns, and where it does so.
type StaticAddress struct {
	Path   string
	Prefix netip.Prefix
}

// StaticAddresses returns the addresses of the interfaces that are up.
func (n *Network) StaticAddresses() []StaticAddress {
	var addresses []StaticAddress
	for _, l := range n.links {
		if !l.down {
			addresses = append(addresses, l.ipv4.addresses...)
			addresses = append(addresses, l.ipv6.addresses...)
		}
	}
	return addresses
}

// HasFamilyOf reports whether some interface gets an address of the same family as addr.
func (n *Network) HasFamilyOf(addr netip.Addr) bool {
	return slices.ContainsFunc(n.links, func(l *link) bool { return !l.down && l.stack(addr).hasAddress() })
}

// HasDynamicAddress reports whether some interface gets an address by DHCP or from a router.
func (n *Network) HasDynamicAddress() bool {
	return slices.ContainsFunc(n.links, func(l *link) bool { return !l.down && (l.ipv4.isDynamic() || l.ipv6.isDynamic()) })
}

// UnidentifiedMACs returns the paths of the MACs by which we find a NIC, and which plain nmstate would write to one.
func (n *Network) UnidentifiedMACs() []string {
	var paths []string
	for _, l := range n.links {
		if l.matchedByMAC() && !l.hasIdentifier {
			paths = append(paths, l.path+".mac-address")
		}
	}
	return paths
}

// KeepVisible makes the bond that holds the NIC with this MAC wear that MAC, unless it is given
// another. A bond hides the MACs of all its ports but one, and Ironic knows a host by its boot MAC.
func (n *Network) KeepVisible(mac string) {
	for _, l := range n.links {
		if b := l.controller; l.matchedByMAC() && l.mac == mac && b != nil && b.kind == bond && b.mac == "" {
			b.mac = mac
		}
	}
}

// kind is an interface's type, as nmstate spells it.
type kind string

const (
	ethernet kind = "ethernet"
	bond     kind = "bond"
	vlan     kind = "vlan"
	bridge   kind = "linux-bridge"
)

// link is one interface, and becomes one keyfile.
type link struct {
	path string
	// name is only a label when the link is an ethernet NIC with a MAC.
	name string
	kind kind
	// mac finds an ethernet NIC. Any other kind of link is given it.
	mac string
	// untranslatedDonor names the link whose MAC nmstatectl copies to this one.
	untranslatedDonor string
	// hasIdentifier is set where the document itself says to find the NIC by its MAC.
	hasIdentifier bool
	down          bool
	mtu           int
	ipv4, ipv6    ipStack
	// settings go into the keyfile as they are.
	settings []setting

	// The other links that the document names, before and after they are looked up.
	portNames                                   []reference
	controllerName, baseName, primary, macDonor reference
	ports                                       []*link
	controller, base                            *link
}

// reference is the name of a link, where it was written, and any settings that came with it.
type reference struct {
	path, name string
	settings   []setting
}

func (l *link) matchedByMAC() bool { return l.kind == ethernet && l.mac != "" }

func (l *link) stack(family netip.Addr) *ipStack {
	if family.Is4() {
		return &l.ipv4
	}
	return &l.ipv6
}

// ipStack is one address family on one link.
type ipStack struct {
	// method is NetworkManager's, or empty when the family is off.
	method    string
	addresses []StaticAddress
	routes    []route
}

func (s *ipStack) isDynamic() bool  { return s.method == "auto" || s.method == "dhcp" }
func (s *ipStack) hasAddress() bool { return s.isDynamic() || len(s.addresses) > 0 }

func familyName(addr netip.Addr) string {
	if addr.Is4() {
		return "ipv4"
	}
	return "ipv6"
}
