package netconfig

import (
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// Keyfile is one NetworkManager profile. NetworkManager reads it only if its mode is 0600.
type Keyfile struct {
	// Name is a file name without a folder.
	Name    string
	Content string
}

// Keyfiles returns a profile for each interface.
func (n *Network) Keyfiles() ([]Keyfile, error) {
	if len(n.untranslated) > 0 {
		return n.keyfilesFromNmstatectl()
	}
	keyfiles := make([]Keyfile, len(n.links))
	for i, l := range n.links {
		settings := slices.Concat(l.identitySettings(), l.relationSettings(), l.settings)
		settings = l.withIP(settings)
		keyfiles[i] = Keyfile{Name: l.name + ".nmconnection", Content: render(settings)}
	}
	return keyfiles, nil
}

func (l *link) uuid() string {
	return uuid.NewSHA1(uuid.NameSpaceOID, []byte("metalstrap/"+l.name)).String()
}

func (k kind) connectionType() string { return strings.TrimPrefix(string(k), "linux-") }

func (l *link) identitySettings() []setting {
	settings := []setting{
		{"connection", "id", l.name},
		{"connection", "uuid", l.uuid()},
		{"connection", "type", l.kind.connectionType()},
		{"connection", "autoconnect", strconv.FormatBool(!l.down)},
	}
	if l.matchedByMAC() {
		return append(settings, setting{"ethernet", "mac-address", l.mac})
	}
	settings = append(settings, setting{"connection", "interface-name", l.name})
	if l.mac != "" {
		settings = append(settings, setting{"ethernet", "cloned-mac-address", l.mac})
	}
	return settings
}

// relationSettings use the older names of the keys, which every NetworkManager knows.
func (l *link) relationSettings() []setting {
	var settings []setting
	if l.controller != nil {
		settings = append(settings,
			setting{"connection", "master", l.controller.name},
			setting{"connection", "slave-type", l.controller.kind.connectionType()})
	}
	if len(l.ports) > 0 {
		settings = append(settings, setting{"connection", "autoconnect-slaves", "1"})
	}
	if l.base != nil {
		parent := l.base.name
		if l.base.matchedByMAC() {
			// The NIC's name is unknown, but its profile finds it.
			parent = l.base.uuid()
		}
		settings = append(settings, setting{"vlan", "parent", parent})
	}
	return settings
}

// withIP completes the address families. A port has none, not even disabled ones.
func (l *link) withIP(settings []setting) []setting {
	if l.controller != nil {
		return slices.DeleteFunc(settings, func(s setting) bool { return s.section == "ipv4" || s.section == "ipv6" })
	}
	return slices.Concat(settings, l.ipv4.settings("ipv4"), l.ipv6.settings("ipv6"))
}

func (s *ipStack) settings(family string) []setting {
	if s.method == "" {
		return []setting{{family, "method", "disabled"}}
	}
	settings := []setting{{family, "method", s.method}}
	for i, address := range s.addresses {
		settings = append(settings, setting{family, "address" + strconv.Itoa(i+1), address.Prefix.String()})
	}
	for i, r := range s.routes {
		key, text := "route"+strconv.Itoa(i+1), r.destination.String()+","+r.nextHop.String()
		// To nmstate, a metric of -1 and a table of 0 mean the defaults.
		if r.metric != "" && r.metric != "-1" {
			text += "," + r.metric
		}
		settings = append(settings, setting{family, key, text})
		if r.table != "" && r.table != "0" {
			settings = append(settings, setting{family, key + "_options", "table=" + r.table})
		}
	}
	return settings
}

// render writes settings by section. A later value of a key replaces an earlier one.
func render(settings []setting) string {
	var sections []string
	keys := map[string][]string{}
	values := map[[2]string]string{}
	for _, s := range settings {
		if keys[s.section] == nil {
			sections = append(sections, s.section)
		}
		if _, seen := values[[2]string{s.section, s.key}]; !seen {
			keys[s.section] = append(keys[s.section], s.key)
		}
		values[[2]string{s.section, s.key}] = s.value
	}
	var paragraphs []string
	for _, section := range sections {
		lines := []string{"[" + section + "]"}
		for _, key := range keys[section] {
			lines = append(lines, key+"="+strings.ReplaceAll(values[[2]string{section, key}], `\`, `\\`))
		}
		paragraphs = append(paragraphs, strings.Join(lines, "\n")+"\n")
	}
	return strings.Join(paragraphs, "\n")
}
