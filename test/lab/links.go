package lab

import (
	"cmp"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// link is a network interface of the running kernel.
type link struct {
	NIC         // of a bond, VLAN or bridge, only the name
	kind string // empty for a NIC
	// mac is the one in use.
	mac       string
	bond      string
	addresses []netip.Prefix
}

// profile is a keyfile's settings, by section.key.
type profile map[string]string

func (s *system) profiles() []profile {
	var profiles []profile
	for _, path := range slices.Sorted(maps.Keys(s.files)) {
		if !strings.HasPrefix(path, "/etc/NetworkManager/system-connections/") {
			continue
		}
		settings, section := profile{}, ""
		for line := range strings.SplitSeq(s.files[path], "\n") {
			if key, value, isSetting := strings.Cut(line, "="); isSetting {
				settings[section+"."+key] = value
			} else if strings.HasPrefix(line, "[") {
				section = strings.Trim(line, "[]")
			}
		}
		if settings["connection.autoconnect"] != "false" {
			profiles = append(profiles, settings)
		}
	}
	return profiles
}

// fits reports whether NetworkManager would use the profile for a link. It knows a NIC by its permanent MAC.
func (p profile) fits(l link) bool {
	name, mac := p["connection.interface-name"], p["ethernet.mac-address"]
	return (name == "" || name == l.Name) && (mac == "" || strings.EqualFold(mac, l.MAC))
}

// links applies the keyfiles that the server booted with. A bond takes the MAC that it is given or else its
// first port's, and puts it on all its ports. A VLAN takes its parent's.
func (l *live) links() []link {
	var links []link
	for _, nic := range l.server.Spec.NICs {
		links = append(links, link{NIC: nic, mac: strings.ToLower(nic.MAC)})
	}
	profiles := l.system.profiles()
	for _, p := range profiles {
		if kind := p["connection.type"]; kind != "ethernet" {
			links = append(links, link{NIC: NIC{Name: p["connection.interface-name"]}, kind: kind})
		}
	}
	// A profile is referred to by its interface's name or by its UUID.
	named := map[string]*link{}
	profileOf := map[*link]profile{}
	for _, p := range profiles {
		if i := slices.IndexFunc(links, p.fits); i >= 0 {
			links[i].configure(p)
			named[links[i].Name], named[p["connection.uuid"]] = &links[i], &links[i]
			profileOf[&links[i]] = p
		}
	}
	for i := range links {
		port, p := &links[i], profileOf[&links[i]]
		if parent := named[p["vlan.parent"]]; parent != nil {
			port.mac = cmp.Or(port.mac, parent.mac)
		}
		if controller := named[p["connection.master"]]; controller != nil {
			controller.mac = cmp.Or(controller.mac, port.mac)
			if controller.kind == "bond" {
				port.mac, port.bond = controller.mac, controller.Name
			}
		}
	}
	return slices.DeleteFunc(links, func(l link) bool { return l.mac == "" })
}

func (l *link) configure(p profile) {
	l.mac = strings.ToLower(cmp.Or(p["ethernet.cloned-mac-address"], p["bridge.mac-address"], l.mac))
	for _, key := range slices.Sorted(maps.Keys(p)) {
		if strings.HasPrefix(key, "ipv4.address") || strings.HasPrefix(key, "ipv6.address") {
			address, _, _ := strings.Cut(p[key], ",")
			if prefix, err := netip.ParsePrefix(address); err == nil {
				l.addresses = append(l.addresses, prefix)
			}
		}
	}
}

// agentMAC is the MAC that the agent reports: the permanent one if the driver tells it.
func (l link) agentMAC() string {
	if l.kind != "" || l.NoPermanentMAC {
		return l.mac
	}
	return strings.ToLower(l.MAC)
}

// agentLinks are those that the agent lists.
func (l *live) agentLinks() []link {
	kinds := []string{"", "bond", "vlan"}
	return slices.DeleteFunc(l.links(), func(l link) bool { return !slices.Contains(kinds, l.kind) })
}

// ipAddressListing is the output of `ip -json -details address`. The boot NIC has the address that the agent
// listens on, as if by DHCP.
func (l *live) ipAddressListing() []object {
	links := l.links()
	host, _, _ := net.SplitHostPort(l.server.Spec.AgentAddress)
	if address, err := netip.ParseAddr(host); err == nil {
		links[0].addresses = append(links[0].addresses, netip.PrefixFrom(address, 24))
	}
	var listing []object
	for _, link := range links {
		var addresses []object
		for _, prefix := range link.addresses {
			addresses = append(addresses, object{
				"local": prefix.Addr(), "prefixlen": prefix.Bits(), "scope": "global",
				"dadfailed": prefix.Addr().Is6() && prefix.Addr().String() == l.server.Faults().OtherMachineAt,
			})
		}
		flags, info := []string{"UP"}, object{}
		if !link.Unplugged {
			flags = append(flags, "LOWER_UP")
		}
		entry := object{
			"ifname": link.Name, "link_type": "ether", "address": link.mac,
			"flags": flags, "addr_info": addresses, "linkinfo": info,
		}
		if link.kind != "" {
			info["info_kind"] = link.kind
		}
		if link.agentMAC() != link.mac {
			entry["permaddr"] = link.agentMAC()
		}
		if link.bond != "" {
			entry["master"] = link.bond
			info["info_slave_kind"] = "bond"
			info["info_slave_data"] = object{"perm_hwaddr": strings.ToLower(link.MAC)}
		}
		listing = append(listing, entry)
	}
	return listing
}
