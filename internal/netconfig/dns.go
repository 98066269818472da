package netconfig

import (
	"net/netip"
	"strconv"
)

// firstDNSPriority is ahead of the 100 that NetworkManager gives to servers from DHCP.
const firstDNSPriority = 40

// readDNS spreads the resolver's settings over the links: nmstate has one resolver for the host,
// but NetworkManager keeps servers in a profile, under their family.
func (p *parser) readDNS(config field) {
	m := config.Mapping()
	defer p.finish(m)
	var families []netip.Addr
	for _, item := range m.Get("server").List() {
		server := item.Require("one, such as 192.0.2.53").AnyIP()
		if !server.IsValid() {
			continue
		}
		p.hasDNSServer = true
		l, family := p.resolverLink(server), familyName(server)
		if l == nil {
			item.Warnf("%s is left out, since no interface here has an %s address to reach it from", server, family)
			continue
		}
		if l.setting(family, "dns") == "" {
			l.set(family, "dns-priority", strconv.Itoa(firstDNSPriority+len(families)))
			families = append(families, server)
		}
		l.extend(family, "dns", server.String())
	}
	families = append(families, netip.IPv4Unspecified(), netip.IPv6Unspecified())
	p.readDNSList(m.Get("search"), "dns-search", families, asHostName)
	p.readDNSList(m.Get("options"), "dns-options", families, func(v field) string {
		return readWord(v, "a resolver option", ":-")
	})
}

// readDNSList puts a list under the first of the families that the host has.
func (p *parser) readDNSList(v field, key string, families []netip.Addr, convert func(field) string) {
	items := v.List()
	for _, family := range families {
		if l := p.resolverLink(family); l != nil {
			for _, item := range items {
				l.extend(familyName(family), key, convert(item.Require("one, such as example.com")))
			}
			return
		}
	}
	if len(items) > 0 {
		v.Warnf("is left out, since no interface here has an address")
	}
}

// resolverLink picks the link with the family's default route, else the first with an address.
func (p *parser) resolverLink(family netip.Addr) *link {
	var first *link
	for _, l := range p.links {
		stack := l.stack(family)
		if l.down || !stack.hasAddress() {
			continue
		}
		if stack.hasDefaultRoute() {
			return l
		}
		if first == nil {
			first = l
		}
	}
	return first
}

// extend adds an item to a setting that is a list.
func (l *link) extend(section, key, item string) {
	for i, s := range l.settings {
		if s.section == section && s.key == key {
			l.settings[i].value += item + ";"
			return
		}
	}
	l.set(section, key, item+";")
}
