// Package netconfig checks a host's networkConfig, an nmstate document, and turns it into
// NetworkManager keyfiles in which a NIC is known by its MAC wherever the document gives one.
package netconfig

import (
	"net/netip"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/metalstrap/metalstrap/internal/yamldoc"
)

// Network is a networkConfig that has no errors.
type Network struct {
	links []*link
	// document is what nmstatectl is given, if there is anything untranslated.
	document *yaml.Node
	// untranslated are the parts that are good nmstate, but beyond this package.
	untranslated []field
	// untranslatedValues are the names and MACs inside those parts, which may be put to any use there.
	untranslatedValues []string
	hasDNSServer       bool
}

// StaticAddress is an address that the document assigns, and where it does so.
type StaticAddress struct {
	At     yamldoc.Field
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
	return slices.ContainsFunc(n.links, func(l *link) bool {
		return !l.down && (l.ipv4.isDynamic() || l.ipv6.isDynamic())
	})
}

// HasDNSServer reports whether the document names a DNS server.
func (n *Network) HasDNSServer() bool { return n.hasDNSServer }

// HasDefaultRoute reports whether the document gives a default route in either family.
func (n *Network) HasDefaultRoute() bool {
	return slices.ContainsFunc(n.links, func(l *link) bool { return l.ipv4.hasDefaultRoute() || l.ipv6.hasDefaultRoute() })
}

// Untranslated returns the parts for which Keyfiles needs nmstatectl.
func (n *Network) Untranslated() []yamldoc.Field { return n.untranslated }

// UnidentifiedMACs returns the MACs by which we find a NIC, and which plain nmstate would write to one.
func (n *Network) UnidentifiedMACs() []yamldoc.Field {
	var macs []field
	for _, l := range n.links {
		if l.matchedByMAC() && !l.hasIdentifier {
			macs = append(macs, l.field("mac-address"))
		}
	}
	return macs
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

	ovsBridge    kind = "ovs-bridge"
	ovsInterface kind = "ovs-interface"
)

// link is one interface, and becomes one keyfile.
type link struct {
	// at is where the link is defined, or first named.
	at field
	// name is only a label when the link is an ethernet NIC with a MAC.
	name string
	kind kind
	// mac finds an ethernet NIC. Any other kind of link is given it.
	mac string
	// untranslatedDonor names the link whose MAC nmstatectl copies to this one.
	untranslatedDonor string
	// hasIdentifier is set where the document itself says to find the NIC by its MAC.
	hasIdentifier     bool
	foundByPCIAddress bool
	// untranslated is set where some of the link is left to nmstatectl.
	untranslated bool
	down         bool
	mtu          int
	ipv4, ipv6   ipStack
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
	at       field
	name     string
	settings []setting
}

// field returns a place inside the link's definition.
func (l *link) field(keys ...string) field {
	f := l.at
	for _, key := range keys {
		if f.IsSet() && f.Node.Kind == yaml.MappingNode {
			f = f.Mapping().Get(key)
		}
	}
	return f
}

func (l *link) matchedByMAC() bool { return l.kind == ethernet && l.mac != "" }

// isPort reports whether the link leaves its addresses to its controller. A member of a VRF keeps them.
func (l *link) isPort() bool { return l.controller != nil && l.controller.kind != "vrf" }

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

func (s *ipStack) hasDefaultRoute() bool {
	return slices.ContainsFunc(s.routes, func(r route) bool { return r.destination.Bits() == 0 })
}

func familyName(addr netip.Addr) string {
	if addr.Is4() {
		return "ipv4"
	}
	return "ipv6"
}
