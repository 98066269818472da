package installconfig

import (
	"net/netip"
	"strings"
)

// checkDistinct reports two entries that may be one server: installing either could wipe the other.
func (r *reader) checkDistinct(entries []entry) {
	names, macs, disks := map[string]*entry{}, map[string]*entry{}, map[string]*entry{}
	controllers, systems := map[string]*entry{}, map[string]*entry{}
	for i := range entries {
		e := &entries[i]
		if first := seen(names, e.Name, e); first != nil {
			e.at.Get("name").Errorf("%s is also the name on line %d; each host needs its own", e.Name, first.at.Get("name").Line)
		}
		mac := e.at.Get("bootMACAddress")
		if first := seen(macs, e.BootMAC, e); first != nil {
			mac.Errorf("%s is also the boot MAC of %s; each host needs its own", e.BootMAC, first.label())
		}
		if e.BootMAC != "" && (e.BootMAC == r.Bootstrap.ExternalMAC || e.BootMAC == r.Bootstrap.ProvisioningMAC) {
			mac.Errorf("%s is also a MAC of the bootstrap VM; give the VM another", e.BootMAC)
		}
		if first := sameServer(controllers, systems, e); first != nil {
			e.address.Errorf("names the same server as the address of %s; give each host its own BMC, port or system path",
				first.label())
		}
		hints := e.DiskHints()
		first := seen(disks, hints.WWN+hints.WWNWithExtension+hints.SerialNumber, e)
		if first != nil && first.DiskHints().Equal(hints) {
			e.at.Get("rootDeviceHints").Warnf("names the same disk as those of %s, "+
				"though a WWN or serial number belongs to one disk; were they copied?", first.label())
		}
	}
}

// checkBMCsAreNotHosts leaves the platform's own addresses alone: a lab's virtual BMCs may share the machine that
// serves them.
func (r *reader) checkBMCsAreNotHosts(hosts field, entries []entry) {
	for _, e := range entries {
		ip, _ := netip.ParseAddr(e.BMC.Address.Host)
		if given, taken := r.claimed[ip]; taken && !ip.IsLoopback() && strings.HasPrefix(given.Path, hosts.Path) {
			given.Errorf("%s is also the BMC address of %s; a server and a BMC each need their own", ip, e.label())
		}
	}
}

// seen returns the entry that had the key first, and otherwise notes e as that one.
func seen(firsts map[string]*entry, key string, e *entry) *entry {
	first := firsts[key]
	if first == nil && key != "" {
		firsts[key] = e
	}
	return first
}

// sameServer counts an address with no system path as every system of its BMC.
func sameServer(controllers, systems map[string]*entry, e *entry) *entry {
	address := e.BMC.Address
	if address.Family == "" {
		return nil
	}
	first := seen(controllers, address.Controller(), e)
	if first != nil && (address.System() == "" || first.BMC.Address.System() == "") {
		return first
	}
	return seen(systems, address.Controller()+address.System(), e)
}
