package netconfig

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/metalstrap/metalstrap/internal/yamldoc"
)

// schema has the keys that nmstate 2.2 takes in one mapping, or in each item of one list, with the schema of what
// is under each. It is nil for a plain value, and for a section whose keys are free or left to nmstatectl to judge.
type schema map[string]schema

func keys(names string) schema {
	s := schema{}
	for name := range strings.FieldsSeq(names) {
		s[name] = nil
	}
	return s
}

// with adds keys that have one schema under them.
func (s schema) with(names string, below schema) schema {
	s = maps.Clone(s)
	for name := range strings.FieldsSeq(names) {
		s[name] = below
	}
	return s
}

// documentSchema is built once, as a config may have thousands of documents.
var documentSchema = sync.OnceValue(func() schema {
	resolver := keys("server search options")
	route := keys(`state destination next-hop-interface next-hop-address metric table-id weight route-type source
		cwnd initcwnd initrwnd mtu lock-mtu quickack advmss vrf-name`)
	rule := keys(`family state ip-from ip-to priority route-table fwmark fwmask action iif
		suppress-prefix-length suppress_prefixlength`)
	return keys("description").
		with("interfaces", interfaceSchema()).
		with("routes", schema{}.with("config running", route)).
		with("route-rules", schema{"config": rule}).
		with("dns-resolver", schema{}.with("config running", resolver)).
		with("hostname", keys("config running")).
		with("ovs-db", keys("external_ids other_config")).
		with("ovn", schema{"bridge-mappings": keys("localnet bridge state")})
})

func interfaceSchema() schema {
	address := keys(`ip prefix-length mptcp-flags
		valid-life-time valid-left valid-lft preferred-life-time preferred-left preferred-lft`)
	ip := keys(`enabled dhcp auto-dns auto-gateway auto-routes auto-route-table-id auto-route-metric
		allow-extra-address dhcp-send-hostname dhcp-custom-hostname`).with("address", address)
	function := keys("id iface-name mac-address spoof-check trust min-tx-rate max-tx-rate vlan-id qos vlan-proto")
	sriov := keys("total-vfs drivers-autoprobe").with("vfs", function)
	return keys(`name type state description profile-name driver identifier pci-address alt-names controller
		mac-address permanent-mac-address copy-mac-from accept-all-mac-addresses mtu min-mtu max-mtu wait-ip
		802.1x hsr ip-tunnel libreswan macsec`).
		with("ipv4", ip.with("dhcp-client-id forwarding prefix-route-metric", nil)).
		with("ipv6", ip.with("autoconf dhcp-duid addr-gen-mode token", nil)).
		with("ethernet", keys("auto-negotiation speed duplex qeth").with("sr-iov", sriov)).
		with("ethtool", ethtoolSchema()).
		with("link-aggregation", bondSchema()).
		with("bridge", bridgeSchema()).
		with("vlan", keys(`base-iface id protocol registration-protocol reorder-headers loose-binding
			ingress-qos-map egress-qos-map`)).
		with("lldp", keys("enabled neighbors")).
		with("mptcp", keys("address-flags")).
		with("dispatch", keys("post-activation post-deactivation")).
		with("ovs-db", keys("external_ids other_config")).
		with("patch veth", keys("peer")).
		with("dpdk", keys("devargs rx-queue n_rxq n_rxq_desc n_txq_desc")).
		with("infiniband", keys("mode base-iface pkey")).
		with("ipvlan", keys("base-iface mode private vepa")).
		with("mac-vlan mac-vtap", keys("base-iface mode promiscuous accept-all-mac")).
		with("vrf", keys("port ports route-table-id")).
		with("vxlan", keys("base-iface id learning local remote destination-port"))
}

func ethtoolSchema() schema {
	return keys("feature coalesce fec channels").
		with("pause", keys("rx tx autoneg")).
		with("ring", keys("rx rx-max rx-jumbo rx-jumbo-max rx-mini rx-mini-max tx tx-max"))
}

func bondSchema() schema {
	options := keys("primary lp_interval balance_slb balance-slb arp_missed_max lacp_active ns_ip6_target")
	for _, option := range bondOptions() {
		options[option.from] = nil
	}
	return keys("mode port ports slaves ports-config").with("options", options)
}

// bridgeSchema serves both a Linux bridge and Open vSwitch's, which have one key between them.
func bridgeSchema() schema {
	options := keys(`gc-timer group-addr group-forward-mask group-fwd-mask hash-max hello-timer mac-ageing-time
		multicast-last-member-count multicast-last-member-interval multicast-membership-interval multicast-querier
		multicast-querier-interval multicast-query-interval multicast-query-response-interval
		multicast-query-use-ifaddr multicast-router multicast-snooping multicast-startup-query-count
		multicast-startup-query-interval vlan-protocol vlan-default-pvid
		rstp mcast-snooping-enable fail-mode datapath`).
		with("stp", keys("enabled forward-delay hello-time max-age priority"))
	port := keys("name stp-hairpin-mode stp-path-cost stp-priority").
		with("vlan", keys("enable-native mode tag trunk-tags")).
		with("link-aggregation", keys("mode port ports bond-downdelay bond-updelay ovs-db"))
	return keys("allow-extra-patch-ports").with("options", options).with("port ports", port)
}

// check reports each key at or below f that nmstate doesn't know there. Whether a value has the right shape
// is for its reader to say.
func (s schema) check(f field) {
	if s == nil || !f.IsSet() || f.Node.Kind == yaml.ScalarNode {
		return
	}
	if f.Node.Kind == yaml.SequenceNode {
		for _, item := range f.List() {
			s.check(item)
		}
		return
	}
	m := f.Mapping()
	for _, entry := range m.Rest() {
		if below, known := s[entry.Key]; !known {
			s.refuse(m, entry)
		} else if !entry.Failed() {
			below.check(m.Get(entry.Key))
		}
	}
}

func (s schema) refuse(m *mapping, entry yamldoc.Entry) {
	at := entry.Because(yamldoc.UnknownKey)
	if !entry.IsPlain() {
		at.Path = m.Path
		at.AddError("has a key that is not nmstate's; put a space after each colon")
		return
	}
	known := slices.Sorted(maps.Keys(s))
	meant, distance := yamldoc.Nearest(entry.Key, known)
	switch homes := documentSchema().find(entry.Key); {
	case entry.Key == "<<":
		// Every sound merge has been applied.
		at.Errorf("must be an alias of a mapping")
	case len(homes) > 0 && (meant == "" || distance > 1):
		at.Errorf("belongs %s; correct its indentation", describePlace(homes[0]))
	case meant != "":
		at.Errorf("is not an nmstate key; did you mean %s?", meant)
		m.Get(meant).Silence()
	case len(known) <= 12:
		at.Errorf("is not an nmstate key here; remove it, or use one of %s", strings.Join(known, ", "))
	default:
		at.Errorf("is not an nmstate key; correct or remove it")
	}
}

// find returns the paths of the mappings that take the key, the shortest first.
func (s schema) find(key string) [][]string {
	var homes [][]string
	if _, known := s[key]; known {
		homes = append(homes, nil)
	}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		for _, home := range s[name].find(key) {
			homes = append(homes, append([]string{name}, home...))
		}
	}
	slices.SortStableFunc(homes, func(a, b []string) int { return len(a) - len(b) })
	return homes
}

func describePlace(path []string) string {
	switch {
	case len(path) == 0:
		return "at the top of networkConfig, level with interfaces"
	case path[0] == "interfaces" && len(path) == 1:
		return "directly in an interface, level with its name"
	case path[0] == "interfaces":
		return "under an interface's " + strings.Join(path[1:], ".")
	}
	return "under " + strings.Join(path, ".")
}
