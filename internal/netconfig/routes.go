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

func (p *parser) readRoutes(config field) {
	for _, item := range config.List() {
		p.readRoute(item.Mapping())
	}
}

func (p *parser) readRoute(m *mapping) {
	if m.Get("state").Choice("absent") != "" {
		return // A new system has no route to remove.
	}
	defer p.finish(m)
	r := route{destination: readDestination(m.Get("destination").Require("one, such as 0.0.0.0/0"))}
	r.metric = asNumber(-1, 1<<31-1)(m.Get("metric"))
	r.table = asCount(m.Get("table-id"))
	hop := m.Get("next-hop-address")
	r.nextHop = hop.AnyIP()
	if m.Has("route-type") {
		return // A route that discards packets has no interface, and is left to nmstatectl.
	}
	device := readReference(m.Get("next-hop-interface").Require("one, such as eno1"))
	l := p.byName[device.name]
	if l == nil && device.name != "" {
		device.at.Errorf("%s is not defined under interfaces; use one of: %s", device.name, p.names())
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
		hop.Errorf("%s is not of the same family as the destination %s", r.nextHop, r.destination)
	case l.isPort():
		device.at.Errorf("%s is a port and carries no routes; use %s", l.name, l.controller.name)
	case stack.method == "" || stack.method == "link-local":
		device.at.Errorf("%s has no %s address, so it can't carry this route; "+
			"give it one, or name the interface that has one", l.name, familyName(family))
	default:
		checkNextHop(hop, r.nextHop, l)
		stack.routes = append(stack.routes, r)
	}
}

func readDestination(v field) netip.Prefix {
	text := v.Text()
	if !v.IsSet() {
		return netip.Prefix{}
	}
	if addr, err := netip.ParseAddr(text); err == nil && !addr.IsUnspecified() {
		return netip.PrefixFrom(addr, addr.BitLen())
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		v.Invalid("a network; the default route is 0.0.0.0/0 or ::/0")
	}
	return prefix.Masked()
}

func checkNextHop(v field, hop netip.Addr, l *link) {
	stack := l.stack(hop)
	if hop.IsUnspecified() || hop.IsLinkLocalUnicast() || stack.isDynamic() || len(stack.addresses) == 0 {
		return
	}
	if slices.ContainsFunc(stack.addresses, func(a StaticAddress) bool { return a.Prefix.Addr() == hop }) {
		v.Errorf("%s is the address of %s itself; give the router's", hop, l.name)
		return
	}
	// A host address has no subnet, and NetworkManager then looks for the router on the link.
	reaches := func(a StaticAddress) bool { return a.Prefix.Contains(hop) || a.Prefix.IsSingleIP() }
	isOnLink := func(r route) bool { return r.nextHop.IsUnspecified() && r.destination.Contains(hop) }
	if !slices.ContainsFunc(stack.addresses, reaches) && !slices.ContainsFunc(stack.routes, isOnLink) {
		v.Warnf("%s is outside %s, the network of %s, so it is probably out of reach; "+
			"check it, the address and the prefix-length",
			hop, stack.addresses[0].Prefix.Masked(), l.name)
	}
}
