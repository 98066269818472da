package netconfig

import (
	"net/netip"
	"slices"
	"strings"
)

func (p *parser) readBond(l *link, parent *mapping) {
	l.macDonor = readReference(parent.Get("copy-mac-from"))
	v := parent.Get("link-aggregation").Require("one, such as {mode: active-backup, port: [eno1, eno2]}")
	if !v.IsSet() {
		return
	}
	m := v.Mapping()
	modes := asEnum("balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad", "balance-tlb", "balance-alb")
	l.set("bond", "mode", modes(m.Get("mode").Require("one, such as active-backup or 802.3ad")))
	for _, port := range portsOf(m, "ports", "slaves") {
		l.portNames = append(l.portNames, readReference(port.Require("one, such as eno1")))
	}
	if len(l.portNames) == 0 {
		l.portNames = configuredPorts(v.Mapping().Get("ports-config"))
	}
	options := m.Get("options").Mapping()
	l.primary = readReference(options.Get("primary"))
	l.add(translate(options, "bond", bondOptions()...))
	p.finish(options)
	l.checkBondOptions(options)
	p.finish(m)
}

// configuredPorts reads the names from ports-config, which nmstate takes in place of port.
func configuredPorts(f field) []reference {
	var ports []reference
	for _, item := range f.List() {
		ports = append(ports, readReference(item.Mapping().Get("name").Require("one, such as eno1")))
	}
	return ports
}

func bondOptions() []translation {
	option := func(name string, convert func(field) string) translation { return translation{name, name, convert} }
	return []translation{
		option("miimon", asCount),
		option("updelay", asCount),
		option("downdelay", asCount),
		option("use_carrier", asSwitch("1", "0")),
		option("arp_interval", asCount),
		option("arp_ip_target", asARPTargets),
		option("arp_all_targets", asEnum("any", "all")),
		option("arp_validate", asEnum("none", "active", "backup", "all", "filter", "filter_active", "filter_backup")),
		option("lacp_rate", asEnum("slow", "fast")),
		option("ad_select", asEnum("stable", "bandwidth", "count")),
		option("ad_actor_sys_prio", asNumber(1, 65535)),
		option("ad_actor_system", asActorSystem),
		option("ad_user_port_key", asNumber(0, 1023)),
		option("min_links", asCount),
		option("xmit_hash_policy", asEnum("layer2", "layer3+4", "layer2+3", "encap2+3", "encap3+4", "vlan+srcmac")),
		option("fail_over_mac", asEnum("none", "active", "follow")),
		option("primary_reselect", asEnum("always", "better", "failure")),
		option("num_grat_arp", asNumber(0, 255)),
		option("num_unsol_na", asNumber(0, 255)),
		option("resend_igmp", asNumber(0, 255)),
		option("packets_per_slave", asNumber(0, 65535)),
		option("tlb_dynamic_lb", asSwitch("1", "0")),
		option("all_slaves_active", asDelivery),
	}
}

// asActorSystem takes all zeros for "not set", as `nmstatectl show` prints it.
func asActorSystem(v field) string {
	if v.MAC() == "00:00:00:00:00:00" {
		return ""
	}
	return v.UnicastMAC()
}

func asDelivery(v field) string {
	return map[string]string{"dropped": "0", "delivered": "1"}[asEnum("dropped", "delivered")(v)]
}

func asARPTargets(v field) string {
	targets := strings.ReplaceAll(v.Text(), " ", "")
	for target := range strings.SplitSeq(targets, ",") {
		if addr, err := netip.ParseAddr(target); err != nil || !addr.Is4() {
			v.Invalid("a list of IPv4 addresses with commas between them")
			return ""
		}
	}
	return targets
}

// checkBondOptions finds the combinations for which NetworkManager refuses the whole profile.
func (l *link) checkBondOptions(options *mapping) {
	mode := l.setting("bond", "mode")
	if mode == "" {
		return
	}
	isOn := func(option string) bool {
		return !slices.Contains([]string{"", "0", "slow", "none"}, l.setting("bond", option))
	}
	refuse := func(wrong bool, option, why string) {
		if wrong {
			options.Get(option).Errorf("%s", why)
		}
	}
	balancesLoad := mode == "balance-tlb" || mode == "balance-alb"
	refuse(isOn("lacp_rate") && mode != "802.3ad", "lacp_rate", "needs mode 802.3ad")
	refuse(isOn("ad_actor_system") && mode != "802.3ad", "ad_actor_system", "needs mode 802.3ad")
	refuse(l.primary.name != "" && mode != "active-backup", "primary", "needs mode active-backup")
	refuse(isOn("arp_interval") && (balancesLoad || mode == "802.3ad"), "arp_interval",
		"does not work in mode "+mode+"; use miimon")
	refuse(isOn("arp_interval") && isOn("miimon"), "arp_interval", "can't be used together with miimon; keep one")
	refuse(isOn("arp_interval") != isOn("arp_ip_target"), "arp_interval",
		"and arp_ip_target work only together; give both or neither")
	refuse(isOn("arp_validate") && !isOn("arp_interval"), "arp_validate", "needs arp_interval")
	unwatched := l.setting("bond", "miimon") == "0" || isOn("arp_interval")
	refuse(isOn("updelay") && unwatched, "updelay", "needs miimon")
	refuse(isOn("downdelay") && unwatched, "downdelay", "needs miimon")
	announcements := []string{l.setting("bond", "num_grat_arp"), l.setting("bond", "num_unsol_na")}
	refuse(!slices.Contains(announcements, "") && announcements[0] != announcements[1], "num_unsol_na",
		"must equal num_grat_arp")
}

// preferPrimary marks the bond's primary port. The kernel's option takes a name, so a port that
// is found by its MAC gets the highest priority instead.
func (p *parser) preferPrimary(l *link) {
	port := p.byName[l.primary.name]
	switch {
	case l.primary.name == "":
	case port == nil || port.controller != l:
		l.primary.at.Errorf("%s is not a port of %s", l.primary.name, l.name)
	case port.matchedByMAC():
		port.set("bond-port", "prio", "1")
		l.primary.at.Warnf("%s is found by its MAC, so it is preferred by port priority, "+
			"which NetworkManager before 1.44 ignores", port.name)
	default:
		l.set("bond", "primary", port.name)
	}
}
