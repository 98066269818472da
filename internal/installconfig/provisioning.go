package installconfig

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/yamldoc"
)

// provisioningFields are where the provisioning network's addresses are given, or would be.
type provisioningFields struct{ cidr, bootstrap, cluster, gateway, dhcp field }

func (r *reader) readProvisioning(s section) {
	at := provisioningFields{
		cidr:      s.Get("provisioningNetworkCIDR"),
		bootstrap: s.Get("bootstrapProvisioningIP"),
		cluster:   s.renamed("clusterProvisioningIP", "provisioningHostIP"),
		gateway:   s.Get("provisioningNetworkGateway"),
		dhcp:      s.Get("provisioningDHCPRange"),
	}
	p := &r.Provisioning
	p.Mode = readMode(s)
	p.Interface = readInterfaceName(s.Get("provisioningNetworkInterface"))
	p.CIDR, p.BootstrapIP, p.ClusterIP, p.Gateway = at.cidr.CIDR(), at.bootstrap.IP(), at.cluster.IP(), at.gateway.IP()
	dhcp, _ := yamldoc.Parsed(at.dhcp, "two IP addresses with a comma between them", parseRange)
	p.DHCPStart, p.DHCPEnd = dhcp[0], dhcp[1]

	if p.Mode == Disabled {
		r.requireInMachineNetwork(at.bootstrap, p.BootstrapIP)
		r.requireInMachineNetwork(at.cluster, p.ClusterIP)
		p.CIDR = cmp.Or(p.CIDR, r.machineNetworkOf(p.ClusterIP))
	} else if !s.Get("provisioningNetwork").Failed() && (!at.cidr.IsSet() || p.CIDR.IsValid()) {
		p.applyDefaults()
		r.checkProvisioningNetwork(at)
		p.checkDHCPRange(at)
	}
	if !p.BootstrapIP.IsLoopback() {
		r.claim(at.bootstrap, p.BootstrapIP)
	}
	r.claim(at.cluster, p.ClusterIP)

	if p.Mode != Managed {
		for _, unused := range []field{at.dhcp, at.gateway} {
			if unused.IsSet() {
				unused.Warnf("ignored unless provisioningNetwork is Managed; remove it")
			}
		}
		p.DHCPStart, p.DHCPEnd, p.Gateway = netip.Addr{}, netip.Addr{}, netip.Addr{}
	}
}

func readMode(s section) ProvisioningMode {
	mode := ProvisioningMode(s.Get("provisioningNetwork").Choice(string(Managed), string(Unmanaged), string(Disabled)))
	if external := s.Get("provisioningDHCPExternal"); external.IsSet() {
		external.Warnf("deprecated, and ignored if provisioningNetwork is set; " +
			"for true, write provisioningNetwork: Unmanaged")
		if external.Bool() {
			mode = cmp.Or(mode, Unmanaged)
		}
	}
	return cmp.Or(mode, Managed)
}

func parseRange(s string) ([2]netip.Addr, bool) {
	first, second, _ := strings.Cut(s, ",")
	start, startOK := yamldoc.ParseIP(strings.TrimSpace(first))
	end, endOK := yamldoc.ParseIP(strings.TrimSpace(second))
	return [2]netip.Addr{start, end}, startOK && endOK
}

func (p *Provisioning) applyDefaults() {
	p.CIDR = cmp.Or(p.CIDR, netip.MustParsePrefix("172.22.0.0/24"))
	p.BootstrapIP = cmp.Or(p.BootstrapIP, nthAddress(p.CIDR, 2))
	p.ClusterIP = cmp.Or(p.ClusterIP, nthAddress(p.CIDR, 3))
	if p.Mode == Managed && !p.DHCPStart.IsValid() {
		p.DHCPStart, p.DHCPEnd = nthAddress(p.CIDR, 10), lastAddress(p.CIDR).Prev()
	}
}

func (r *reader) checkProvisioningNetwork(at provisioningFields) {
	p := r.Provisioning
	for _, network := range r.MachineNetworks {
		if network.Overlaps(p.CIDR) && !p.CIDR.Addr().IsLoopback() {
			at.cidr.Errorf("%s overlaps the machine network %s; give provisioning a network of its own, "+
				"or set provisioningNetwork: Disabled", p.CIDR, network)
		}
	}
	if p.Mode == Managed && p.CIDR.Addr().Is6() && p.CIDR.Bits() < 64 {
		at.cidr.Errorf("DHCPv6 needs a prefix of /64 or longer, not /%d", p.CIDR.Bits())
	}
	inside := func(f field, ip netip.Addr) {
		switch {
		case !ip.IsValid() || ip.IsLoopback():
		case !p.CIDR.Contains(ip):
			f.Errorf("%s is outside the provisioning network %s; correct it or provisioningNetworkCIDR", ip, p.CIDR)
		case ip.Is4() && p.CIDR.Bits() < 31 && (ip == p.CIDR.Addr() || ip == lastAddress(p.CIDR)):
			f.Errorf("%s is the network or broadcast address of %s; choose another", ip, p.CIDR)
		}
	}
	inside(at.bootstrap, p.BootstrapIP)
	inside(at.cluster, p.ClusterIP)
	inside(at.gateway, p.Gateway)
	if p.Gateway.IsValid() && p.Gateway == p.ClusterIP {
		at.gateway.Errorf("%s is also clusterProvisioningIP; give the router's address", p.Gateway)
	}
}

func (p *Provisioning) checkDHCPRange(at provisioningFields) {
	if !p.DHCPStart.IsValid() {
		return
	}
	if !p.CIDR.Contains(p.DHCPStart) || !p.CIDR.Contains(p.DHCPEnd) {
		at.dhcp.Errorf("the range %s,%s is not inside the provisioning network %s; set one that is",
			p.DHCPStart, p.DHCPEnd, p.CIDR)
		return
	}
	if p.DHCPEnd.Less(p.DHCPStart) {
		at.dhcp.Errorf("the range %s,%s ends before it starts; give the lower address first", p.DHCPStart, p.DHCPEnd)
	}
	outside := func(f field, ip netip.Addr) {
		if ip.IsValid() && !ip.Less(p.DHCPStart) && !p.DHCPEnd.Less(ip) {
			f.Errorf("%s is inside the DHCP range %s,%s; move it, or change provisioningDHCPRange", ip, p.DHCPStart, p.DHCPEnd)
		}
	}
	outside(at.bootstrap, p.BootstrapIP)
	outside(at.cluster, p.ClusterIP)
	outside(at.gateway, p.Gateway)
}

// checkProvisioningFits compares the provisioning network with the hosts that would use it.
func (r *reader) checkProvisioningFits(s section) {
	p := r.Provisioning
	if p.Mode != Managed || len(r.Hosts) == 0 {
		return
	}
	usesPXE := func(h host.Host) bool { return h.BMC.Address.Family == "" || h.BMC.Address.NeedsProvisioningNetwork() }
	if mode := s.Get("provisioningNetwork"); !mode.IsSet() && !slices.ContainsFunc(r.Hosts, usesPXE) {
		mode.Warnf("defaults to Managed, which needs a provisioning bridge, though no host boots by PXE; " +
			"set it to Disabled, or to Managed to confirm")
	}
	leases, last := len(r.ControlPlane()), p.DHCPStart
	for range leases - 1 {
		last = last.Next()
	}
	if p.DHCPStart.IsValid() && p.DHCPEnd.Less(last) {
		s.Get("provisioningDHCPRange").Errorf("the range %s,%s is too small for %d control-plane hosts; widen it",
			p.DHCPStart, p.DHCPEnd, leases)
	}
}

func nthAddress(network netip.Prefix, n int) netip.Addr {
	ip := network.Addr()
	for range n {
		ip = ip.Next()
	}
	return ip
}

func lastAddress(network netip.Prefix) netip.Addr {
	octets := network.Addr().AsSlice()
	for bit := network.Bits(); bit < 8*len(octets); bit++ {
		octets[bit/8] |= 0x80 >> (bit % 8)
	}
	ip, _ := netip.AddrFromSlice(octets)
	return ip
}
