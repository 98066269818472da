package readiness

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/probe"
)

const (
	// AddressInUse means that another machine answers for one of the host's static addresses.
	AddressInUse finding.Cause = "address-in-use"
	// AddressProxied means that the gateway answers for the host's static address, as it does with proxy ARP.
	AddressProxied finding.Cause = "address-answered-by-gateway"
)

func checkAddressConflict(facts Facts) []finding.Finding {
	const fix = "Switch that machine off, or give this host another address in networkConfig"
	var findings []finding.Finding
	for _, claim := range facts.Report.Claims {
		// Linux answers on every NIC for the addresses of all, so a host can hear itself.
		others := slices.DeleteFunc(slices.Clone(claim.MACs), facts.isOwnMAC)
		rivals := slices.DeleteFunc(slices.Clone(others), func(mac string) bool {
			return facts.isGatewayOf(claim.Address, mac)
		})
		switch {
		case len(rivals) > 0:
			findings = append(findings, block(AddressInUse,
				"another machine, with the MAC %s, answers for the host's address %s. "+fix, rivals[0], claim.Address))
		case len(others) > 0:
			findings = append(findings, warning(AddressProxied,
				"the gateway (%s) answers for the host's address %s. Unless it does so by proxy ARP, "+
					"give this host another address in networkConfig", others[0], claim.Address))
		}
	}
	static := staticAddresses(facts.Host)
	for _, link := range facts.Report.Links {
		for _, address := range link.Duplicates {
			if slices.Contains(static, address) {
				findings = append(findings, block(AddressInUse,
					"another machine on %s has the host's address %s. "+fix, link.Name, address))
			}
		}
	}
	return findings
}

func (f Facts) isOwnMAC(mac string) bool {
	return slices.ContainsFunc(f.Report.Links, func(link probe.Link) bool {
		return link.MAC == mac || link.PermanentMAC == mac
	})
}

// isGatewayOf reports whether the MAC is that of a gateway with another address than this one.
func (f Facts) isGatewayOf(address netip.Addr, mac string) bool {
	return slices.ContainsFunc(f.Report.Pings, func(ping probe.Ping) bool {
		return ping.MAC == mac && ping.Address != address && f.isGateway(ping.Address)
	})
}

func (f Facts) isGateway(address netip.Addr) bool {
	return slices.Contains(f.Report.DefaultRoutes, probe.Route{Gateway: address})
}

// NotInMachineNetwork means that the host has no address in a machine network of one IP family.
const NotInMachineNetwork finding.Cause = "no-address-in-machine-network"

// checkMachineNetwork wants one address of each family, as hosts may be spread over several subnets.
func checkMachineNetwork(facts Facts) []finding.Finding {
	var findings []finding.Finding
	for _, inFamily := range []func(netip.Addr) bool{netip.Addr.Is4, netip.Addr.Is6} {
		networks := slices.DeleteFunc(slices.Clone(facts.Config.MachineNetworks), func(network netip.Prefix) bool {
			return !inFamily(network.Addr())
		})
		if len(networks) > 0 && len(addressesIn(networks, facts.Report)) == 0 {
			findings = append(findings, warning(NotInMachineNetwork,
				"the host has no address in the machine network %s (its addresses: %s). "+
					"Check its cable, VLAN and DHCP reservation, or its networkConfig",
				list(networks), list(facts.Report.Addresses())))
		}
	}
	return findings
}

func addressesIn(networks []netip.Prefix, report *probe.Report) []netip.Addr {
	return slices.DeleteFunc(report.Addresses(), func(address netip.Addr) bool {
		return !slices.ContainsFunc(networks, func(network netip.Prefix) bool { return network.Contains(address) })
	})
}

// NoDefaultRoute means that the host has no default route, by which OVN-Kubernetes picks its uplink.
const NoDefaultRoute finding.Cause = "host-has-no-default-route"

func checkDefaultRoute(facts Facts) []finding.Finding {
	if len(facts.Report.DefaultRoutes) > 0 {
		return nil
	}
	return []finding.Finding{warning(NoDefaultRoute,
		"the host has no default route, which the cluster's network needs even on an isolated site. "+
			"Have DHCP name a router, or add a route to networkConfig")}
}

// MTUTooLarge means that small packets pass between the host and a neighbour, and full-size ones don't.
const MTUTooLarge finding.Cause = "full-size-packet-lost"

func checkMTU(facts Facts) []finding.Finding {
	var silent []netip.Addr
	var size int
	for _, ping := range facts.Report.Pings {
		if ping.LostSize > 0 {
			silent = append(silent, ping.Address)
			size = ping.LostSize
		}
	}
	if len(silent) == 0 {
		return nil
	}
	return []finding.Finding{warning(MTUTooLarge,
		"a small ping to %s is answered, and one of %d bytes, the host's MTU, is not. "+
			"Raise the MTU on the switch, or lower the host's", list(silent), size)}
}

// DeadBondPort means that a port of one of the host's bonds has no link.
const DeadBondPort finding.Cause = "dead-bond-port"

func checkBonds(facts Facts) []finding.Finding {
	var findings []finding.Finding
	for _, link := range facts.Report.Links {
		if link.Bond != "" && !link.HasCarrier {
			findings = append(findings, warning(DeadBondPort,
				"%s (%s), a port of %s, has no link. Check its cable and its port on the switch",
				link.Name, cmp.Or(link.PermanentMAC, link.MAC), link.Bond))
		}
	}
	return findings
}

// PeerUnreachable means that another host of the cluster doesn't answer this one's ping.
const PeerUnreachable finding.Cause = "peer-unreachable"

func checkPeers(facts Facts) []finding.Finding {
	if facts.Report == nil {
		return nil
	}
	var silent []string
	for _, name := range slices.Sorted(maps.Keys(facts.Peers)) {
		for _, ping := range facts.Report.Pings {
			if !ping.Answers && slices.Contains(facts.Peers[name], ping.Address) {
				silent = append(silent, name+" ("+ping.Address.String()+")")
			}
		}
	}
	if len(silent) == 0 {
		return nil
	}
	return []finding.Finding{warning(PeerUnreachable,
		"the host's pings to %s get no answer. Check that their switch ports carry the same VLAN, "+
			"or that the router between them lets them through", strings.Join(silent, ", "))}
}

// VIPInUse means that a machine answers for the API or ingress VIP before the cluster exists.
const VIPInUse finding.Cause = "vip-answers-host"

// checkVIPs finds something only in an inspection, as the probe doesn't ping the VIPs in an install.
func checkVIPs(facts Facts) []finding.Finding {
	if facts.Report == nil {
		return nil
	}
	var findings []finding.Finding
	for _, ping := range facts.Report.Pings {
		hasOwner := ping.MAC != "" && !facts.isGatewayOf(ping.Address, ping.MAC)
		if slices.Contains(managedVIPs(facts.Config), ping.Address) && (ping.Answers || hasOwner) {
			findings = append(findings, warning(VIPInUse,
				"a machine answers for the VIP %s (MAC: %s). Unless it is this cluster's bootstrap VM, "+
					"switch it off or choose another VIP", ping.Address, cmp.Or(ping.MAC, "unknown")))
		}
	}
	return findings
}
