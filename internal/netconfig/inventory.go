package netconfig

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/metalstrap/metalstrap/internal/host"
)

// CheckNICs compares the document with the NICs that the agent found. A MAC under another name
// is fine. The error for a NIC that isn't there shows those that are, and the lines to paste.
func (n *Network) CheckNICs(nics []host.NIC) error {
	present := n.physical(nics)
	var faults []string
	var lost []*link
	owners := map[string]*link{}
	for _, l := range n.links {
		if l.kind != ethernet || l.down || l.foundByPCIAddress || isVirtualFunction(l.name) {
			continue
		}
		nic, found := l.find(present)
		switch owner := owners[nic.Name]; {
		case !found && l.mac == "" && !n.isUsed(l):
			// The entry only turns a NIC off, and one config may do that for servers with and without it.
		case !found && l.mac == "":
			faults = append(faults, "no NIC is called "+l.name)
			lost = append(lost, l)
		case l.mac != "" && n.isInCompleteBond(l, nics):
			// Among ports that all wear their bond's MAC, there is no telling which is which.
			if found && owner == nil && countMAC(present, l.mac) == 1 {
				owners[nic.Name] = l
			}
		case !found:
			faults = append(faults, fmt.Sprintf("no NIC has the MAC %s, given for %s", l.mac, l.name))
			lost = append(lost, l)
		case l.mac != "" && !n.HasMAC(nics, l.mac):
			faults = append(faults, fmt.Sprintf("the MAC %s, given for %s, may be on %s only because this config puts it there",
				l.mac, l.name, nic.Name))
			if owner == nil {
				owners[nic.Name] = l
			}
		case owner != nil:
			faults = append(faults, fmt.Sprintf("%s and %s are both the NIC %s (%s)", owner.name, l.name, nic.Name, nic.MAC))
			if l.mac != "" {
				l = owner
			}
			lost = append(lost, l)
		default:
			owners[nic.Name] = l
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return errors.New("networkConfig doesn't fit this server: " + strings.Join(faults, "; ") +
		". Its NICs are:\n" + table(present, owners) + linesToPaste(lost, present, owners))
}

// isUsed reports whether the link has an address, or anything is built on it.
func (n *Network) isUsed(l *link) bool {
	return l.ipv4.hasAddress() || l.ipv6.hasAddress() || l.controller != nil || l.controllerName.name != "" ||
		l.untranslated || slices.Contains(n.untranslatedValues, l.name) ||
		slices.ContainsFunc(n.links, func(other *link) bool { return other.base == l })
}

// physical leaves out the VLANs, bonds and bridges, and the repeats of a NIC.
func (n *Network) physical(nics []host.NIC) []host.NIC {
	var present []host.NIC
	for _, nic := range nics {
		ours := slices.ContainsFunc(n.links, func(l *link) bool { return l.kind != ethernet && l.name == nic.Name })
		repeated := slices.ContainsFunc(present, func(other host.NIC) bool { return other.Name == nic.Name })
		if !ours && !repeated && !strings.Contains(nic.Name, ".") {
			present = append(present, nic)
		}
	}
	return present
}

func (l *link) find(nics []host.NIC) (host.NIC, bool) {
	for _, nic := range nics {
		if l.matchedByMAC() && strings.EqualFold(nic.MAC, l.mac) || !l.matchedByMAC() && nic.Name == l.name {
			return nic, true
		}
	}
	return host.NIC{}, false
}

func countMAC(nics []host.NIC, mac string) (count int) {
	for _, nic := range nics {
		if strings.EqualFold(nic.MAC, mac) {
			count++
		}
	}
	return count
}

func table(nics []host.NIC, owners map[string]*link) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "  NAME\tMAC\tLINK\tADDRESS\tIN THE CONFIG")
	for _, nic := range nics {
		carrier, owner := "down", "-"
		if nic.HasCarrier {
			carrier = "up"
		}
		if l := owners[nic.Name]; l != nil {
			owner = l.name
		}
		fmt.Fprintf(w, "  %s\t%s\t%s\t%s\t%s\n",
			nic.Name, nic.MAC, carrier, cmp.Or(nic.IPv4, nic.IPv6, "-"), owner)
	}
	w.Flush()
	return text.String()
}

// linesToPaste offers each lost link a NIC that is free. Those with a cable come first, and the
// one that booted last, as it is often on the provisioning network.
func linesToPaste(lost []*link, nics []host.NIC, owners map[string]*link) string {
	if len(lost) == 0 {
		return "Give each port of a bond its own mac-address, and give no other interface one of theirs."
	}
	free := slices.DeleteFunc(slices.Clone(nics), func(nic host.NIC) bool { return owners[nic.Name] != nil })
	if len(free) < len(lost) {
		return "The config names more NICs than the server has: remove those that it lacks."
	}
	rank := func(nic host.NIC) int {
		switch {
		case !nic.HasCarrier:
			return 2
		case nic.PXE:
			return 1
		}
		return 0
	}
	slices.SortStableFunc(free, func(a, b host.NIC) int { return rank(a) - rank(b) })
	lines := []string{"Check which NIC is meant, and give its MAC under networkConfig.interfaces, keeping the name:"}
	for i, l := range lost {
		lines = append(lines, "  - name: "+l.name, "    type: ethernet",
			fmt.Sprintf("    mac-address: %q  # the server calls it %s", free[i].MAC, free[i].Name))
	}
	return strings.Join(lines, "\n")
}
