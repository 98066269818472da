package netconfig

import (
	"strings"
	"testing"
)

func TestEachMistakeGetsOneProblem(t *testing.T) {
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
		{"interfaces: &list [*list]", "", "not written out", false},
		{links("name: a"), "interfaces[0]", "add its mac-address", warning},
		{links("mac-address: 52:54:00:00:00:01"), "interfaces[0].name", "missing", false},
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
		{links(nic + ", ethtool: {ring: {rxx: 4096}}"), "interfaces[0].ethtool.ring.rxx", "did you mean rx?", false},
		{links(nic + ", colour: red"), "interfaces[0].colour", "not an nmstate key", false},
		{links(nic + ", dns-resolver: {}"), "interfaces[0].dns-resolver", "belongs at the top", false},
		{links(nic + ", dhcp: true"), "interfaces[0].dhcp", "belongs under an interface's ipv4", false},
		{links(nic + ", ipv4: {autoconf: false}"), "interfaces[0].ipv4.autoconf", "an interface's ipv6", false},
		{links(nic + ", type: ethernet, vlan: {id: 5}"), "interfaces[0].vlan", "not for an interface of type ethernet",
			false},
		{links("name: a, type: ethrnet"), "interfaces[0].type", "did you mean ethernet?", false},
		{links(`name: "sriov:eno1:0"`), "interfaces[0].name", "doesn't resolve it", warning},
		{links(nic, "name: v, vlan: {base-iface: a, id: 010}"), "interfaces[1].vlan.id", "leading zero", false},
		{links(nic) + "dns_resolver: {}", "dns_resolver", "did you mean dns-resolver?", false},
		{links(nic + ", ipv4: {enabled: true, addresses: []}"), "interfaces[0].ipv4.addresses", "did you mean address?",
			false},
		{links(nic + ", ipv4: {dhcp: true}"), "interfaces[0].ipv4", "lacks enabled: true", warning},
		{links(nic + ", wait-ip: ipv6"), "interfaces[0].wait-ip", "which is off", false},
		{addressed("{ip: 192.0.2.9}"), "interfaces[0].ipv4.address[0].prefix-length", "missing", false},
		{addressed("{ip: 192.0.2.255, prefix-length: 24}"), "interfaces[0].ipv4.address[0].ip", "not for one host", false},
		{addressed("{ip: '2001:db8::1', prefix-length: 64}"), "interfaces[0].ipv4.address[0].ip", "belongs under ipv6",
			false},
		{addressed("192.0.2.9/24"), "interfaces[0].ipv4.address[0]", "must be a mapping", false},
		{bonded("mode: 802.3ad, port: [a, eno2]"), "interfaces[0].link-aggregation.port[1]", "eno2 is not defined", warning},
		{bonded("mode: 802.3ad, port: [a, a]"), "interfaces[0].link-aggregation.port[1]", "already a port", false},
		{bonded("mode: 802.3ad"), "interfaces[0].link-aggregation", "has no ports", false},
		{bonded("mode: lacp, port: [a]"), "interfaces[0].link-aggregation.mode", "802.3ad", false},
		{bonded("mode: 1, port: [a], options: {lacp_rate: fast}"), "interfaces[0].link-aggregation.options.lacp_rate",
			"needs mode 802.3ad", false},
		{bonded("mode: 1, port: [a], options: {primary: c}"), "interfaces[0].link-aggregation.options.primary", "not a port",
			false},
		{bonded("mode: 1, port: [a], options: {primary: a}"), "interfaces[0].link-aggregation.options.primary",
			"port priority", warning},
		{bonded("mode: 1, port: [a, bond0]"), "interfaces[0]", "built on itself", false},
		{links("name: bond0, link-aggregation: {mode: 1, port: [a]}", nic+", "+address), "interfaces[1]",
			"move them to bond0", false},
		{links(nic+", controller: b", other), "interfaces[0].controller", "not a bond or a bridge", false},
		{links("name: v, vlan: {base-iface: eno1, id: 5}"), "interfaces[0].vlan.base-iface", "eno1 is not defined", warning},
		{links("name: v, vlan: {base-iface: bond1, id: 5}"), "interfaces[0].vlan.base-iface", "nothing creates it", false},
		{links(nic, "name: v, vlan: {base-iface: a, id: 4095}"), "interfaces[1].vlan.id", "0 to 4094", false},
		{links(nic, "name: enp175s0f1np1.100, vlan: {base-iface: a, id: 100}"), "interfaces[1].name", "15 characters", false},
		{links(nic+", mtu: 1500", "name: v, mtu: 9000, vlan: {base-iface: a, id: 5}"), "interfaces[1].mtu", "of its base",
			false},
		{routed("destination: 0.0.0.0/0, next-hop-address: 192.0.2.1, next-hop-interface: c"),
			"routes.config[0].next-hop-interface", "use one of: a", false},
		{routed("destination: 0.0.0.0/0, next-hop-address: 192.0.2.1"), "routes.config[0].next-hop-interface", "missing",
			false},
		{routed("destination: 0.0.0.0/0, next-hop-address: 192.0.3.1, next-hop-interface: a"),
			"routes.config[0].next-hop-address", "outside 192.0.2.0/24", warning},
		{routed("destination: 0.0.0.0/0, next-hop-address: 192.0.2.9, next-hop-interface: a"),
			"routes.config[0].next-hop-address", "itself", false},
		{routed("destination: 0.0.0.0/0, next-hop-address: 'fe80::1', next-hop-interface: a"),
			"routes.config[0].next-hop-address", "same family", false},
		{routed("destination: '::/0', next-hop-address: 'fe80::1', next-hop-interface: a"),
			"routes.config[0].next-hop-interface", "no ipv6 address", false},
		{routed("destination: default, next-hop-interface: a"), "routes.config[0].destination", "0.0.0.0/0", false},
		{links(nic+", "+address) + "dns-resolver: {config: {server: ['2001:db8::53']}}", "dns-resolver.config.server[0]",
			"left out", warning},
		{links(nic+", "+address) + "dns-resolver: {config: {search: ['a;b']}}", "dns-resolver.config.search[0]",
			"not a DNS name", false},
	} {
		_, problems := Parse([]byte(test.document))
		if len(problems) != 1 || problems[0].Path != test.path || problems.HasErrors() == test.warning ||
			!strings.Contains(problems[0].Message, test.message) {
			t.Errorf("%s\n got %+v\nwant %q at %q, warning %t", test.document, problems, test.message, test.path, test.warning)
		}
	}
}

func TestGoodNmstateIsValidWithOrWithoutNmstatectl(t *testing.T) {
	const nic = "interfaces:\n- {name: a, mac-address: 52:54:00:00:00:01"
	documents := map[string]int{
		nic + ", ethtool: {ring: {rx: 4096}}}\nroute-rules: {config: [{ip-from: 192.0.2.9/32, route-table: 200}]}": 2,
		nic + `}
- {name: br-ex, type: ovs-bridge, bridge: {options: {stp: false}, port: [{name: a}, {name: br-ex}]}}
- {name: br-ex, type: ovs-interface, controller: br-ex, ipv4: {enabled: true, dhcp: true}}`: 3,
		nic + ", controller: red, ipv4: {enabled: true, dhcp: true}}\n- {name: red, type: vrf, vrf: {route-table-id: 9}}": 2,
		nic + "}\n- {name: bond0, link-aggregation: {mode: 1, ports-config: [{name: a, priority: 5}]}}":                   1,
		nic + `}
- name: bond0
  link-aggregation: {mode: 802.3ad, port: [a], options: {ad_actor_system: "00:00:00:00:00:00", arp_ip_target: ""}}`: 0,
	}
	for _, path := range []string{installNmstatectl(t, ""), ""} {
		t.Setenv("PATH", path)
		for document, untranslated := range documents {
			network, problems := Parse([]byte(document))
			if len(problems) > 0 || len(network.Untranslated()) != untranslated {
				t.Errorf("with PATH=%s, %s\ngives %v, %+v", path, document, problems, network)
			}
		}
	}
}
