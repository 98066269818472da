package netconfig

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// maxNameLength is the kernel's limit on an interface's name.
const maxNameLength = 15

func (p *parser) readLink(item value) {
	m := item.required("name: eno1").mapping()
	if m.entries == nil {
		return
	}
	l := &link{path: item.path, name: m.require("name", "eno1").reference().name, kind: readKind(m)}
	state := m.get("state").oneOf("up", "down", "absent", "ignore")
	if state == "absent" || state == "ignore" {
		// A new system has no profile to remove, and these ask for none to be made.
		return
	}
	l.down = state == "down"
	l.readIdentity(m)
	l.readCommon(m)
	l.ipv4 = l.readIP(m.get("ipv4"), "ipv4")
	l.ipv6 = l.readIP(m.get("ipv6"), "ipv6")
	l.readWaitIP(m.get("wait-ip"))
	switch l.kind {
	case ethernet:
		l.readEthernet(m.get("ethernet"))
	case bond:
		l.readBond(m)
	case vlan:
		l.readVLAN(m.require("vlan", "{base-iface: eno1, id: 100}"))
	case bridge:
		l.readBridge(m)
	default:
		if donor := m.entries["copy-mac-from"]; donor != nil {
			l.untranslatedDonor = donor.Value
		}
	}
	m.finish()
	p.addLink(l)
}

// readKind gives the type. Without one, nmstate goes by the section that is present.
func readKind(m *mapping) kind {
	v := m.get("type")
	if text, ok := v.text(); ok {
		k := kind(strings.ToLower(text))
		if !slices.Contains([]kind{ethernet, bond, vlan, bridge}, k) {
			m.parser.untranslatedf(v.path, "%q is not among the types that metalstrap translates (ethernet, bond, vlan, linux-bridge)", firstWord(text))
		}
		return k
	}
	switch {
	case m.entries["link-aggregation"] != nil:
		return bond
	case m.entries["vlan"] != nil:
		return vlan
	case m.entries["bridge"] != nil:
		return bridge
	}
	return ethernet
}

func (l *link) readIdentity(m *mapping) {
	mac := m.get("mac-address")
	// In the output of `nmstatectl show`, a bond's port wears the bond's MAC and has its own here.
	if permanent := m.get("permanent-mac-address"); permanent.isSet() && l.kind == ethernet {
		mac = permanent
	}
	l.mac = mac.mac()
	identifier := m.get("identifier")
	by := identifier.oneOf("name", "mac-address")
	l.hasIdentifier = by == "mac-address"
	switch {
	case by == "mac-address" && l.kind != ethernet:
		identifier.errorf("only an ethernet NIC can be found by its MAC; remove this line")
	case by == "mac-address" && !mac.isSet():
		identifier.errorf("needs a mac-address beside it")
	case by == "name" && l.matchedByMAC():
		identifier.warnf("is overruled: the NIC is found by its mac-address, since giving that MAC to whichever NIC is called %s could copy one NIC's MAC to another", l.name)
	case l.kind == ethernet && !mac.isSet() && !l.down && l.name != "":
		m.warnf("%s is found by its name, which can change with the kernel or the firmware; add its mac-address", l.name)
	}
}

func (l *link) readCommon(m *mapping) {
	m.skip("description", "driver", "min-mtu", "max-mtu")
	l.controllerName = m.get("controller").reference()
	l.readMTU(m.get("mtu"))
	l.add(m.translate("connection", translation{"profile-name", "id", asProfileName}))
	l.add(m.translate("ethernet", translation{"accept-all-mac-addresses", "accept-all-mac-addresses", asSwitch("1", "0")}))
	lldp := m.get("lldp").mapping()
	l.add(lldp.translate("connection", translation{"enabled", "lldp", asSwitch("1", "0")}))
	lldp.finish()
}

func asProfileName(v value) string {
	text, _ := v.text()
	if strings.ContainsFunc(text, unicode.IsControl) {
		v.errorf("must be one line of text")
		return ""
	}
	return text
}

func (l *link) readMTU(v value) {
	mtu, ok := v.number(68, 65535)
	if !ok {
		return
	}
	if v.node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		v.errorf("is quoted, which openshift-install refuses; write mtu: %d", mtu)
	}
	l.mtu = mtu
	l.set("ethernet", "mtu", strconv.Itoa(mtu))
}

func (l *link) readEthernet(v value) {
	m := v.mapping()
	l.add(m.translate("ethernet",
		translation{"auto-negotiation", "auto-negotiate", asBoolean},
		translation{"speed", "speed", asCount},
		translation{"duplex", "duplex", asChoice("full", "half")}))
	if (l.setting("ethernet", "speed") == "") != (l.setting("ethernet", "duplex") == "") {
		v.errorf("needs both speed and duplex, or neither")
	}
	m.finish()
}

func (l *link) readVLAN(v value) {
	if !v.isSet() {
		return
	}
	m := v.mapping()
	l.baseName = m.require("base-iface", "eno1").reference()
	if id, ok := m.require("id", "100").number(0, 4094); ok {
		l.set("vlan", "id", strconv.Itoa(id))
	}
	l.add(m.translate("vlan", translation{"protocol", "protocol", asChoice("802.1Q", "802.1ad")}))
	m.finish()
}

func (p *parser) addLink(l *link) {
	if l.name == "" {
		return
	}
	if l.kind == "ovs-bridge" {
		// It may share the name of its own interface, which is the one that has addresses and routes.
		p.untranslatedMACs = append(p.untranslatedMACs, l.mac)
		return
	}
	if first := p.byName[l.name]; first != nil {
		p.errorf(l.path+".name", "%s is already defined by %s; merge the two, or rename one", l.name, first.path)
		return
	}
	p.checkName(l, l.path+".name")
	p.links = append(p.links, l)
	p.byName[l.name] = l
}

func (p *parser) checkName(l *link, path string) {
	const maxLabelLength = 64
	switch {
	case l.matchedByMAC() && len(l.name) > maxLabelLength:
		p.errorf(path, "is longer than %d characters; shorten it", maxLabelLength)
	case l.matchedByMAC():
	case len(l.name) > maxNameLength:
		p.errorf(path, "%s is longer than the %d characters that Linux allows an interface; shorten it", l.name, maxNameLength)
	case slices.Contains([]string{"all", "default", "bonding_masters"}, l.name):
		p.errorf(path, "Linux reserves the name %s; choose another", l.name)
	}
}
