package netconfig

import (
	"net/netip"
	"slices"
)

type route struct {
	destination netip.Prefix
	// nextHop is the unspecified address for a route straight onto the link.
	nextHop       netip.Addr
	metric, table string
}

func (p *parser) readRoutes(config value) {
	for _, item := range config.list() {
		p.readRoute(item.mapping())
	}
}

func (p *parser) readRoute(m *mapping) {
	if m.get("state").oneOf("absent") != "" {
		return // A new system has no route to remove.
	}
	defer m.finish()
	r := route{destination: readDestination(m.require("destination", "0.0.0.0/0"))}
	r.metric = asNumber(-1, 1<<31-1)(m.get("metric"))
	r.table = asCount(m.get("table-id"))
	hop := m.get("next-hop-address")
	r.nextHop = hop.address()
	if m.entries["route-type"] != nil {
		return // A route that discards packets has no interface, and finish reports it.
	}
	device := m.require("next-hop-interface", "eno1").reference()
	l := p.byName[device.name]
	if l == nil && device.name != "" {
		p.errorf(device.path, "%s is not defined under interfaces; use one of: %s", device.name, p.names())
	}
	if l == nil || !r.destination.IsValid() {
		return
	}
	family := r.destination.Addr()
	if !r.nextHop.IsValid() {
		r.nextHop = netip.PrefixFrom(family, 0).Masked().Addr()
	}
	stack := l.stack(family)
	switch {
	case r.nextHop.Is4() != family.Is4():
		hop.errorf("%s is not of the same family as the destination %s", r.nextHop, r.destination)
	case l.controller != nil:
		p.errorf(device.path, "%s is a port and carries no routes; use %s", l.name, l.controller.name)
	case stack.method == "" || stack.method == "link-local":
		p.errorf(device.path, "%s has no %s address, so it can't carry this route; give it one, or name the interface that has one", l.name, familyName(family))
	default:
		checkNextHop(hop, r.nextHop, l)
		stack.routes = append(stack.routes, r)
	}
}

func readDestination(v value) netip.Prefix {
	text, ok := v.text()
	if !ok {
		return netip.Prefix{}
	}
	if addr, err := netip.ParseAddr(text); err == nil && !addr.IsUnspecified() {
		return netip.PrefixFrom(addr, addr.BitLen())
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		v.errorf("%q is not a network; the default route is 0.0.0.0/0 or ::/0", firstWord(text))
	}
	return prefix.Masked()
}

func checkNextHop(v value, hop netip.Addr, l *link) {
	stack := l.stack(hop)
	if hop.IsUnspecified() || hop.IsLinkLocalUnicast() || stack.isDynamic() || len(stack.addresses) == 0 {
		return
	}
	if slices.ContainsFunc(stack.addresses, func(a StaticAddress) bool { return a.Prefix.Addr() == hop }) {
		v.errorf("%s is the address of %s itself; give the router's", hop, l.name)
		return
	}
	// A host address has no subnet, and NetworkManager then looks for the router on the link.
	reaches := func(a StaticAddress) bool { return a.Prefix.Contains(hop) || a.Prefix.IsSingleIP() }
	isOnLink := func(r route) bool { return r.nextHop.IsUnspecified() && r.destination.Contains(hop) }
	if !slices.ContainsFunc(stack.addresses, reaches) && !slices.ContainsFunc(stack.routes, isOnLink) {
		v.warnf("%s is outside %s, the network of %s, so it is probably out of reach; check it, the address and the prefix-length",
			hop, stack.addresses[0].Prefix.Masked(), l.name)
	}
}
