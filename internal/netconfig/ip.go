package netconfig

import (
	"net/netip"
	"strings"
)

// forever is NetworkManager's "no timeout". A switch port may take minutes to forward.
const forever = "2147483647"

// readIP reads the ipv4 or ipv6 section. As in nmstate, a family that isn't mentioned is off.
func (p *parser) readIP(l *link, v field, family string) ipStack {
	if !v.IsSet() {
		return ipStack{}
	}
	m := v.Mapping()
	enabled, stated := m.Get("enabled").Switch()
	dhcp := m.Get("dhcp").Bool()
	var autoconf bool
	if family == "ipv6" {
		autoconf = m.Get("autoconf").Bool()
	}
	addresses := m.Get("address").List()
	settings := translate(m, family, ipOptions(family)...)
	p.finish(m)

	wanted := dhcp || autoconf || len(addresses) > 0
	switch {
	case wanted && !stated:
		v.Warnf("lacks enabled: true; metalstrap assumes it, but the cluster's nmstate would leave %s off", family)
	case len(addresses) > 0 && !enabled:
		v.Warnf("has addresses that are not used, since enabled is false")
		return ipStack{}
	case !enabled:
		return ipStack{}
	}
	stack := ipStack{method: ipMethod(family, dhcp, autoconf, len(addresses) > 0)}
	for _, item := range addresses {
		if address, ok := p.readAddress(item.Mapping(), family); ok {
			stack.addresses = append(stack.addresses, address)
		}
	}
	l.add(ipDefaults(family, stack.isDynamic()))
	l.add(settings)
	return stack
}

func ipMethod(family string, dhcp, autoconf, static bool) string {
	switch {
	case autoconf, dhcp && family == "ipv4":
		return "auto"
	case dhcp:
		return "dhcp"
	case static:
		return "manual"
	case family == "ipv6":
		return "link-local"
	}
	return ""
}

// ipDefaults derive every identifier from the MAC, so that the agent and the installed system
// get the same lease and the same address.
func ipDefaults(family string, dynamic bool) []setting {
	switch {
	case family == "ipv4" && dynamic:
		return []setting{{family, "dhcp-client-id", "mac"}, {family, "dhcp-timeout", forever}}
	case family == "ipv4":
		return nil
	case dynamic:
		return []setting{
			{family, "addr-gen-mode", "eui64"}, {family, "dhcp-duid", "ll"}, {family, "dhcp-iaid", "mac"},
			{family, "dhcp-timeout", forever}, {family, "ra-timeout", forever},
		}
	}
	return []setting{{family, "addr-gen-mode", "eui64"}}
}

func ipOptions(family string) []translation {
	options := []translation{
		{"auto-dns", "ignore-auto-dns", asOpposite},
		{"auto-gateway", "never-default", asOpposite},
		{"auto-routes", "ignore-auto-routes", asOpposite},
		{"auto-route-table-id", "route-table", asCount},
		{"auto-route-metric", "route-metric", asCount},
		{"dhcp-send-hostname", "dhcp-send-hostname", asBoolean},
		{"dhcp-custom-hostname", "dhcp-hostname", asHostName},
	}
	if family == "ipv4" {
		return append(options, translation{"dhcp-client-id", "dhcp-client-id", asClientID})
	}
	return append(options,
		translation{"dhcp-duid", "dhcp-duid", asDUID},
		translation{"addr-gen-mode", "addr-gen-mode", asChoice("eui64", "stable-privacy")})
}

func asClientID(v field) string {
	id := readWord(v, "a DHCP client ID", ":+._-")
	switch strings.ToLower(id) {
	case "ll":
		return "mac"
	case "iaid+duid":
		return "duid"
	}
	return id
}

func asDUID(v field) string {
	pairs := strings.Split(v.Text(), ":")
	for _, pair := range pairs {
		if len(pairs) < 3 || len(pairs) > 130 || len(pair) != 2 || strings.Trim(pair, "0123456789abcdefABCDEF") != "" {
			return strings.Replace(v.Choice("ll", "llt", "uuid"), "uuid", "stable-uuid", 1)
		}
	}
	return v.Text()
}

func (p *parser) readAddress(m *mapping, family string) (StaticAddress, bool) {
	defer p.finish(m)
	ip := m.Get("ip").Require("one, such as 192.0.2.10")
	length := m.Get("prefix-length").Require("one, such as 24")
	addr := ip.AnyIP()
	if !addr.IsValid() {
		return StaticAddress{}, false
	}
	if familyName(addr) != family {
		ip.Errorf("%s belongs under %s", addr, familyName(addr))
		return StaticAddress{}, false
	}
	bits, ok := length.Number(1, addr.BitLen())
	if !ok {
		return StaticAddress{}, false
	}
	prefix := netip.PrefixFrom(addr, bits)
	isEdge := addr.Is4() && bits < 31 && (addr == prefix.Masked().Addr() || !prefix.Contains(addr.Next()))
	if isEdge || addr.IsMulticast() || addr.IsUnspecified() {
		ip.Errorf("%s stands for a network or a group, not for one host; choose another address", prefix)
	}
	return StaticAddress{At: ip, Prefix: prefix}, true
}

func (l *link) readWaitIP(v field) {
	wait := v.Choice("any", "ipv4", "ipv6", "ipv4+ipv6")
	for _, family := range []netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()} {
		switch name := familyName(family); {
		case !strings.Contains(wait, name):
		case l.stack(family).method == "":
			v.Errorf("waits for %s, which is off on this interface", name)
		default:
			l.set(name, "may-fail", "false")
		}
	}
}
