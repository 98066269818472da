package installconfig

import (
	"net/netip"
	"slices"
)

func (r *reader) readVIPs(s section) {
	balancer := closedSection(s.Get("loadBalancer"), "type").Get("type")
	r.UserManagedLoadBalancer = balancer.Choice("OpenShiftManagedDefault", "UserManaged") == "UserManaged"
	records := s.Get("dnsRecordsType")
	if records.Choice("Internal", "External") == "External" && !r.UserManagedLoadBalancer {
		records.Errorf("External needs loadBalancer.type: UserManaged")
	}
	r.APIVIPs = r.readVIPList(s, "apiVIPs", "api", "apiVIP", "api_vip")
	r.IngressVIPs = r.readVIPList(s, "ingressVIPs", "test.apps", "ingressVIP", "ingress_vip")
}

func (r *reader) readVIPList(s section, key, dnsPrefix string, older ...string) []netip.Addr {
	list := s.Get(key)
	items := vipFields(s, key, older)
	if len(items) == 0 && !list.Failed() {
		list.Warnf("not set, so it is looked up as %s.%s.%s; run preflight to see the answer",
			dnsPrefix, r.ClusterName, r.BaseDomain)
	}
	var vips []netip.Addr
	for _, item := range items {
		vip := item.Require("an IP address").IP()
		switch {
		case !vip.IsValid():
			continue
		case slices.ContainsFunc(vips, func(other netip.Addr) bool { return other.Is4() == vip.Is4() }):
			item.Errorf("%s takes one address, or one IPv4 and one IPv6; remove this one", key)
		case !r.UserManagedLoadBalancer:
			r.requireInMachineNetwork(item, vip)
			r.claim(item, vip)
		}
		if len(vips) == 0 && !vip.IsLoopback() && r.isDualStack() && vip.Is4() != r.MachineNetworks[0].Addr().Is4() {
			item.Errorf("the first VIP must be of the same IP family as the first machine network, %s", r.MachineNetworks[0])
		}
		vips = append(vips, vip)
	}
	return vips
}

// vipFields returns the list's items, or the one address of an older spelling.
func vipFields(s section, key string, older []string) []field {
	items := s.Get(key).List()
	for _, name := range older {
		switch old := s.Get(name); {
		case !old.IsSet():
		case len(items) == 0:
			items = []field{old}
			old.Warnf("deprecated; write %s, a list", key)
		case slices.ContainsFunc(items, func(item field) bool { return sameValue(item.Text(), old.Text()) }):
			old.Warnf("deprecated, and repeats %s; remove it", key)
		default:
			old.Errorf("differs from %s on line %d; keep only %s", items[0].Path, items[0].Line, key)
		}
	}
	return items
}

func (r *reader) isDualStack() bool {
	return slices.ContainsFunc(r.MachineNetworks, func(n netip.Prefix) bool {
		return n.Addr().Is4() != r.MachineNetworks[0].Addr().Is4()
	})
}
