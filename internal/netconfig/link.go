package netconfig

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/yamldoc"
)

// maxNameLength is the kernel's limit on an interface's name.
const maxNameLength = 15

// UnresolvedVirtualFunction is an interface named as sriov:PF:N, which works only on a running system.
const UnresolvedVirtualFunction finding.Cause = "unresolved-virtual-function"

func (p *parser) readLink(item field) {
	m := item.Require("an interface, or remove the hyphen").Mapping()
	if !item.IsSet() || item.Failed() {
		return
	}
	name := readReference(m.Get("name").Require("one, such as eno1")).name
	state := m.Get("state").Choice("up", "down", "absent", "ignore")
	if state == "absent" || state == "ignore" {
		// A new system has no profile to remove, and these ask for none to be made.
		return
	}
	before := len(p.untranslated)
	l := &link{at: item, name: name, kind: p.readKind(m), down: state == "down"}
	p.readIdentity(l, m)
	p.readCommon(l, m)
	l.ipv4 = p.readIP(l, m.Get("ipv4"), "ipv4")
	l.ipv6 = p.readIP(l, m.Get("ipv6"), "ipv6")
	l.readWaitIP(m.Get("wait-ip"))
	switch l.kind {
	case ethernet:
		p.readEthernet(l, m.Get("ethernet"))
	case bond:
		p.readBond(l, m)
	case vlan:
		p.readVLAN(l, m.Get("vlan").Require("one, such as {base-iface: eno1, id: 100}"))
	case bridge:
		p.readBridge(l, m)
	default:
		l.untranslatedDonor = m.Get("copy-mac-from").Text()
	}
	l.checkSections(m)
	p.finish(m)
	l.untranslated = len(p.untranslated) > before
	p.addLink(l)
}

// sectionsByKind has nmstate's types, each with the sections that only some types take.
func sectionsByKind() map[kind][]string {
	return map[kind][]string{
		ethernet: {"ethernet", "veth"}, bond: {"link-aggregation"}, vlan: {"vlan"}, bridge: {"bridge"},
		ovsBridge: {"bridge"}, ovsInterface: {"patch", "dpdk"}, "veth": {"ethernet", "veth"},
		"hsr": {"hsr"}, "infiniband": {"infiniband"}, "ip-tunnel": {"ip-tunnel"}, "ipsec": {"libreswan"},
		"ipvlan": {"ipvlan"}, "mac-vlan": {"mac-vlan"}, "mac-vtap": {"mac-vtap"}, "macsec": {"macsec"},
		"vrf": {"vrf"}, "vxlan": {"vxlan"},
		"dummy": nil, "loopback": nil, "tun": nil, "xfrm": nil,
	}
}

// readKind gives the type. Without one, it goes by the section that is present.
func (p *parser) readKind(m *mapping) kind {
	given := m.Get("type")
	switch k := kind(strings.ToLower(given.Text())); k {
	case ethernet, bond, vlan, bridge:
		return k
	case "", "unknown":
	default:
		var names []string
		for known := range sectionsByKind() {
			names = append(names, string(known))
		}
		slices.Sort(names)
		if given.Choice(names...) != "" {
			p.leaveToNmstatectl(given)
		}
		return k
	}
	switch {
	case m.Has("link-aggregation"):
		return bond
	case m.Has("vlan"):
		return vlan
	case m.Has("bridge"):
		return bridge
	}
	return ethernet
}

// checkSections finds a section that nmstate takes only in an interface of another type.
func (l *link) checkSections(m *mapping) {
	rest := m.Rest()
	if len(rest) == 0 {
		return
	}
	sections := sectionsByKind()
	own, known := sections[l.kind]
	anyType := slices.Concat(slices.Collect(maps.Values(sections))...)
	for _, entry := range rest {
		if known && slices.Contains(anyType, entry.Key) && !slices.Contains(own, entry.Key) {
			entry.Because(yamldoc.UnknownKey).Errorf("is not for an interface of type %s; correct the type, "+
				"or move this to an interface of its own", l.kind)
		}
	}
}

func (p *parser) readIdentity(l *link, m *mapping) {
	mac := m.Get("mac-address")
	// In the output of `nmstatectl show`, a bond's port wears the bond's MAC and has its own here.
	if permanent := m.Get("permanent-mac-address"); permanent.IsSet() && l.kind == ethernet {
		mac = permanent
	}
	l.mac = mac.UnicastMAC()
	identifier := m.Get("identifier")
	by := identifier.Choice("name", "mac-address", "pci-address")
	l.hasIdentifier = by == "mac-address"
	switch {
	case by == "pci-address" && !mac.IsSet():
		l.foundByPCIAddress = true
		p.leaveToNmstatectl(identifier)
	case isVirtualFunction(l.name):
		m.Get("name").Because(UnresolvedVirtualFunction).Warnf("%s is nmstate's name for a virtual function, but "+
			"nmstate's keyfile generator doesn't resolve it, so this interface stays unconfigured; "+
			"give the name that Linux gives it, or configure it once the cluster is up", l.name)
		p.leaveToNmstatectl(m.Get("name"))
	case by == "mac-address" && l.kind != ethernet:
		identifier.Errorf("only an ethernet NIC can be found by its MAC; remove this line")
	case by == "mac-address" && !mac.IsSet():
		identifier.Errorf("needs a mac-address beside it")
	case by != "" && !l.hasIdentifier && l.matchedByMAC():
		identifier.Warnf("is overruled: the NIC is found by its mac-address, "+
			"since giving that MAC to whichever NIC is called %s could copy one NIC's MAC to another", l.name)
	case l.kind == ethernet && !mac.IsSet() && !l.down && l.name != "":
		m.Warnf("%s is found by its name, which can change with the kernel or the firmware; add its mac-address", l.name)
	}
}

func (p *parser) readCommon(l *link, m *mapping) {
	m.Skip("description", "driver", "min-mtu", "max-mtu")
	l.controllerName = readReference(m.Get("controller"))
	l.readMTU(m.Get("mtu"))
	l.add(translate(m, "connection", translation{"profile-name", "id", asProfileName}))
	l.add(translate(m, "ethernet",
		translation{"accept-all-mac-addresses", "accept-all-mac-addresses", asSwitch("1", "0")}))
	lldp := m.Get("lldp").Mapping()
	l.add(translate(lldp, "connection", translation{"enabled", "lldp", asSwitch("1", "0")}))
	lldp.Skip("neighbors")
	p.finish(lldp)
}

func asProfileName(v field) string {
	text := v.Text()
	if strings.ContainsFunc(text, unicode.IsControl) {
		v.Errorf("must be one line of text")
		return ""
	}
	return text
}

func (l *link) readMTU(v field) {
	mtu, ok := v.Number(68, 65535)
	if !ok {
		return
	}
	if v.Node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		v.Errorf("is quoted, which openshift-install refuses; write mtu: %d", mtu)
	}
	l.mtu = mtu
	l.set("ethernet", "mtu", strconv.Itoa(mtu))
}

func (p *parser) readEthernet(l *link, v field) {
	m := v.Mapping()
	l.add(translate(m, "ethernet",
		translation{"auto-negotiation", "auto-negotiate", asBoolean},
		translation{"speed", "speed", asCount},
		translation{"duplex", "duplex", asChoice("full", "half")}))
	if (l.setting("ethernet", "speed") == "") != (l.setting("ethernet", "duplex") == "") {
		v.Errorf("needs both speed and duplex, or neither")
	}
	p.finish(m)
}

func (p *parser) readVLAN(l *link, v field) {
	if !v.IsSet() {
		return
	}
	m := v.Mapping()
	l.baseName = readReference(m.Get("base-iface").Require("one, such as eno1"))
	if id, ok := m.Get("id").Require("one, such as 100").Number(0, 4094); ok {
		l.set("vlan", "id", strconv.Itoa(id))
	}
	l.add(translate(m, "vlan", translation{"protocol", "protocol", asChoice("802.1Q", "802.1ad")}))
	p.finish(m)
}

func (p *parser) addLink(l *link) {
	if l.name == "" {
		return
	}
	if l.kind == ovsBridge {
		p.openVSwitchBridges = append(p.openVSwitchBridges, l.name)
		p.untranslatedValues = append(p.untranslatedValues, l.mac)
		return
	}
	if first := p.byName[l.name]; first != nil {
		l.field("name").Errorf("%s is already defined by %s; merge the two, or rename one", l.name, first.at.Path)
		return
	}
	l.checkName(l.field("name"))
	p.links = append(p.links, l)
	p.byName[l.name] = l
}

func (l *link) checkName(at field) {
	const maxLabelLength = 64
	switch {
	case l.matchedByMAC() && len(l.name) > maxLabelLength:
		at.Errorf("is longer than %d characters; shorten it", maxLabelLength)
	case l.matchedByMAC(), isVirtualFunction(l.name):
	case len(l.name) > maxNameLength:
		at.Errorf("%s is longer than the %d characters that Linux allows an interface; shorten it", l.name, maxNameLength)
	case slices.Contains([]string{"all", "default", "bonding_masters"}, l.name):
		at.Errorf("Linux reserves the name %s; choose another", l.name)
	}
}
