package netconfig

import (
	"strings"
	"testing"
)

func TestEachMistakeGetsOneProblem(t *testing.T) {
	t.Setenv("PATH", "")
	const (
		nic     = "name: a, mac-address: 52:54:00:00:00:01"
		other   = "name: b, mac-address: 52:54:00:00:00:02"
		address = "ipv4: {enabled: true, address: [{ip: 192.0.2.9, prefix-length: 24}]}"
		warning = true
	)
	links := func(items ...string) string { return "interfaces: [{" + strings.Join(items, "}, {") + "}]\n" }
	bonded := func(aggregation string) string {
		return links("name: bond0, link-aggregation: {"+aggregation+"}", nic)
	}
	routed := func(route string) string { return links(nic+", "+address) + "routes: {config: [{" + route + "}]}" }
	addressed := func(item string) string { return links(nic + ", ipv4: {enabled: true, address: [" + item + "]}") }
	for _, test := range []struct {
		document, path, message string
		warning                 bool
	}{
		{"[a]", "", "must be a mapping", false},
		{"{}", "", "defines no interface", warning},
		{"interfaces: {name: a}", "interfaces", "must be a list", false},
		{"interfaces: [eno1]", "interfaces[0]", "must be a mapping", false},
		{links(nic + ", <<: port"), "interfaces[0].<<", "alias of a mapping", false},
		{"interfaces: &list [*list]", "interfaces[0]", "must be a mapping", false},
		{links("name: a"), "interfaces[0]", "add its mac-address", warning},
		{links("mac-address: 52:54:00:00:00:01"), "interfaces[0].name", "is required", false},
		{links(`name: "../a"`), "interfaces[0].name", "not an interface name", false},
		{links(nic + `, profile-name: "a\n[ipv4]"`), "interfaces[0].profile-name", "one line", false},
		{links(nic + `, mtu: "9000"`), "interfaces[0].mtu", "write mtu: 9000", false},
		{links(nic + ", mtu: 9000, mtu: 1500"), "interfaces[0].mtu", "given twice", false},
		{links(nic + ", mtu: 1000, ipv6: {enabled: true}"), "interfaces[0].mtu", "IPv6 needs", false},
		{links(nic + ", identifier: name"), "interfaces[0].identifier", "overruled", warning},
		{links("name: a, identifier: mac-address"), "interfaces[0].identifier", "needs a mac-address", false},
		{links("name: a, mac-address: 52:54:00:00:01"), "interfaces[0].mac-address", "not a MAC", false},
		{links(nic, "name: b, mac-address: 52-54-00-00-00-01"), "interfaces[1].mac-address", "a already has", false},
		{links(nic, "name: a, mac-address: 52:54:00:00:00:02"), "interfaces[1].name", "already defined", false},
		{links(nic + ", ethtool: {ring: {rx: 4096}}"), "interfaces[0].ethtool", "install nmstatectl", false},
		{links("name: ib0, type: infiniband"), "interfaces[0].type", "install nmstatectl", false},
		{links(nic) + "dns_resolver: {}", "dns_resolver", "did you mean dns-resolver?", false},
		{links(nic + ", ipv4: {enabled: true, addresses: []}"), "interfaces[0].ipv4.addresses", "did you mean address?", false},
		{links(nic + ", ipv4: {dhcp: true}"), "interfaces[0].ipv4", "lacks enabled: true", warning},
		{links(nic + ", wait-ip: ipv6"), "interfaces[0].wait-ip", "which is off", false},
		{addressed("{ip: 192.0.2.9}"), "interfaces[0].ipv4.address[0].prefix-length", "is required", false},
		{addressed("{ip: 192.0.2.255, prefix-length: 24}"), "interfaces[0].ipv4.address[0].ip", "not for one host", false},
		{addressed("{ip: '2001:db8::1', prefix-length: 64}"), "interfaces[0].ipv4.address[0].ip", "belongs under ipv6", false},
		{addressed("192.0.2.9/24"), "interfaces[0].ipv4.address[0]", "must be a mapping", false},
		{bonded("mode: 802.3ad, port: [a, eno2]"), "interfaces[0].link-aggregation.port[1]", "eno2 is not defined", warning},
		{bonded("mode: 802.3ad, port: [a, a]"), "interfaces[0].link-aggregation.port[1]", "already a port", false},
		{bonded("mode: 802.3ad"), "interfaces[0].link-aggregation", "has no ports", false},
		{bonded("mode: lacp, port: [a]"), "interfaces[0].link-aggregation.mode", "802.3ad", false},
		{bonded("mode: 1, port: [a], options: {lacp_rate: fast}"), "interfaces[0].link-aggregation.options.lacp_rate", "needs mode 802.3ad", false},
		{bonded("mode: 1, port: [a], options: {primary: c}"), "interfaces[0].link-aggregation.options.primary", "not a port", false},
		{bonded("mode: 1, port: [a], options: {primary: a}"), "interfaces[0].link-aggregation.options.primary", "port priority", warning},
		{bonded("mode: 1, port: [a, bond0]"), "interfaces[0]", "built on itself", false},
		{links("name: bond0, link-aggregation: {mode: 1, port: [a]}", nic+", "+address), "interfaces[1]", "move them to bond0", false},
		{links(nic+", controller: b", other), "interfaces[0].controller", "not a bond or a bridge", false},
		{links("name: v, vlan: {base-iface: eno1, id: 5}"), "interfaces[0].vlan.base-iface", "eno1 is not defined", warning},
		{links("name: v, vlan: {base-iface: bond1, id: 5}"), "interfaces[0].vlan.base-iface", "nothing creates it", false},
		{links(nic, "name: v, vlan: {base-iface: a, id: 4095}"), "interfaces[1].vlan.id", "0 to 4094", false},
		{links(nic, "name: enp175s0f1np1.100, vlan: {base-iface: a, id: 100}"), "interfaces[1].name", "15 characters", false},
		{links(nic+", mtu: 1500", "name: v, mtu: 9000, vlan: {base-iface: a, id: 5}"), "interfaces[1].mtu", "of its base", false},
		{routed("destination: 0.0.0.0/0, next-hop-address: 192.0.2.1, next-hop-interface: c"), "routes.config[0].next-hop-interface", "use one of: a", false},
		{routed("destination: 0.0.0.0/0, next-hop-address: 192.0.2.1"), "routes.config[0].next-hop-interface", "is required", false},
		{routed("destination: 0.0.0.0/0, next-hop-address: 192.0.3.1, next-hop-interface: a"), "routes.config[0].next-hop-address", "outside 192.0.2.0/24", warning},
		{routed("destination: 0.0.0.0/0, next-hop-address: 192.0.2.9, next-hop-interface: a"), "routes.config[0].next-hop-address", "itself", false},
		{routed("destination: 0.0.0.0/0, next-hop-address: 'fe80::1', next-hop-interface: a"), "routes.config[0].next-hop-address", "same family", false},
		{routed("destination: '::/0', next-hop-address: 'fe80::1', next-hop-interface: a"), "routes.config[0].next-hop-interface", "no ipv6 address", false},
		{routed("destination: default, next-hop-interface: a"), "routes.config[0].destination", "0.0.0.0/0", false},
		{links(nic+", "+address) + "dns-resolver: {config: {server: ['2001:db8::53']}}", "dns-resolver.config.server[0]", "left out", warning},
		{links(nic+", "+address) + "dns-resolver: {config: {search: ['a;b']}}", "dns-resolver.config.search[0]", "not a DNS name", false},
	} {
		_, problems := Parse([]byte(test.document))
		if len(problems) != 1 || problems[0].Path != test.path || problems[0].Warning != test.warning || !strings.Contains(problems[0].Message, test.message) {
			t.Errorf("%s\n got %+v\nwant %q at %q, warning %t", test.document, problems, test.message, test.path, test.warning)
		}
	}
}
