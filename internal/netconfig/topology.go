package netconfig

import (
	"slices"
	"strings"
)

// connectLinks looks up the names by which links refer to each other, and checks the result.
func (p *parser) connectLinks() {
	for _, l := range slices.Clone(p.links) {
		for _, port := range l.portNames {
			p.attach(p.lookUp(port), l, port)
		}
		l.base = p.lookUp(l.baseName)
	}
	for _, l := range p.links {
		p.joinController(l)
	}
	for _, l := range p.links {
		p.preferPrimary(l)
		p.copyMAC(l)
		p.checkLink(l)
	}
	p.checkRepeats()
	p.checkLoops()
}

// lookUp returns the link that a bond, bridge or VLAN is built on. As in nmstate, a name that
// the document doesn't define is taken for an ethernet NIC's.
func (p *parser) lookUp(ref reference) *link {
	if l := p.byName[ref.name]; l != nil || ref.name == "" {
		return l
	}
	if slices.Contains(p.openVSwitchBridges, ref.name) {
		return nil
	}
	if looksVirtual(ref.name) {
		ref.at.Errorf("%s is not defined under interfaces, so nothing creates it; define it, or use one of: %s",
			ref.name, p.names())
		return nil
	}
	ref.at.Warnf("%s is not defined under interfaces, so it is taken for a NIC with that name; "+
		"define it, with its mac-address", ref.name)
	l := &link{at: ref.at, name: ref.name, kind: ethernet}
	l.checkName(ref.at)
	p.links = append(p.links, l)
	p.byName[l.name] = l
	return l
}

// looksVirtual reports whether a name is of a kind that Linux never gives to a NIC.
func looksVirtual(name string) bool {
	return strings.Contains(name, ".") ||
		slices.ContainsFunc([]string{"bond", "br", "team", "vlan"}, func(prefix string) bool {
			return strings.HasPrefix(name, prefix)
		})
}

// names lists the first few links, for a message.
func (p *parser) names() string {
	const most = 12
	var names []string
	for _, l := range p.links[:min(len(p.links), most)] {
		names = append(names, l.name)
	}
	if len(p.links) > most {
		names = append(names, "...")
	}
	return strings.Join(names, ", ")
}

func (p *parser) attach(port, controller *link, ref reference) {
	switch {
	case port == nil:
	case port.controller != nil:
		ref.at.Errorf("%s is already a port of %s, and can be one only once", port.name, port.controller.name)
	default:
		port.controller = controller
		port.add(ref.settings)
		controller.ports = append(controller.ports, port)
	}
}

func (p *parser) joinController(l *link) {
	ref := l.controllerName
	switch controller := p.byName[ref.name]; {
	case ref.name == "", slices.Contains(p.openVSwitchBridges, ref.name):
	case controller == nil || controller.kind == ethernet || controller.kind == vlan:
		ref.at.Errorf("%s is not a bond or a bridge that is defined under interfaces", ref.name)
	case controller != l.controller:
		p.attach(l, controller, ref)
	}
}

func (p *parser) copyMAC(l *link) {
	switch donor := p.byName[l.macDonor.name]; {
	case l.macDonor.name == "":
	case donor == nil || donor.mac == "":
		l.macDonor.at.Errorf("the MAC of %s isn't known before the host boots; define that interface with its mac-address",
			l.macDonor.name)
	default:
		l.mac = donor.mac
	}
}

func (p *parser) checkLink(l *link) {
	const ipv6MinimumMTU = 1280
	if l.isPort() && (l.ipv4.hasAddress() || l.ipv6.hasAddress()) {
		l.at.Errorf("%s is a port of %s, so it can't have addresses or DHCP; move them to %[2]s", l.name, l.controller.name)
	}
	if l.kind == bond && len(l.ports) == 0 && len(l.portNames) == 0 && l.setting("bond", "mode") != "" {
		l.field("link-aggregation").Errorf("%s has no ports; list its NICs under port", l.name)
	}
	if l.base != nil && l.base.mtu != 0 && l.mtu > l.base.mtu {
		l.field("mtu").Errorf("%d is more than the %d of its base, %s; raise that one too", l.mtu, l.base.mtu, l.base.name)
	}
	if l.base != nil && l.base.controller != nil && l.base.controller.kind == bond {
		l.baseName.at.Warnf("%s is a port of %s, so this VLAN bypasses the bond; %[2]s is probably meant",
			l.base.name, l.base.controller.name)
	}
	if l.mtu != 0 && l.mtu < ipv6MinimumMTU && l.ipv6.method != "" {
		l.field("mtu").Errorf("%d is less than the %d that IPv6 needs", l.mtu, ipv6MinimumMTU)
	}
}

// checkRepeats finds two links that claim one NIC, or one VLAN.
func (p *parser) checkRepeats() {
	claims := map[string]*link{}
	for _, l := range p.links {
		var claim string
		var at field
		switch {
		case l.matchedByMAC():
			claim, at = "the MAC "+l.mac, l.field("mac-address")
		case l.base != nil && l.setting("vlan", "id") != "":
			claim, at = "VLAN "+l.setting("vlan", "id")+" on "+l.base.name, l.field("vlan", "id")
		default:
			continue
		}
		if first := claims[claim]; first != nil {
			at.Errorf("%s already has %s; each needs its own", first.name, claim)
		}
		claims[claim] = l
	}
}

func (p *parser) checkLoops() {
	// entered is true while a link's foundations are being searched, and false afterwards.
	entered := map[*link]bool{}
	var search func(l *link)
	search = func(l *link) {
		if inside, seen := entered[l]; seen || l == nil {
			if inside {
				l.at.Errorf("%s is built on itself, through its ports or its base-iface", l.name)
			}
			return
		}
		entered[l] = true
		search(l.base)
		for _, port := range l.ports {
			search(port)
		}
		entered[l] = false
	}
	for _, l := range p.links {
		search(l)
	}
}
