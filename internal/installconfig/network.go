package installconfig

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/netconfig"
	"github.com/metalstrap/metalstrap/internal/yamldoc"
)

const (
	// NeedsNmstatectl is a networkConfig that is valid, but holds something that only nmstatectl can translate.
	NeedsNmstatectl finding.Cause = "needs-nmstatectl"
	// HostNetworkIncomplete is a host with static addresses alone, and no DNS server or no default route.
	HostNetworkIncomplete finding.Cause = "host-network-incomplete"
)

// readNetworkConfig runs once roles are assigned: the cluster translates it for a host that we don't install.
func (r *reader) readNetworkConfig(e *entry) {
	f := e.at.Get("networkConfig")
	e.NetworkConfig = nmstateText(f)
	if e.NetworkConfig == nil {
		return
	}
	for _, entry := range f.Mapping().Rest() {
		if slices.Contains(hostKeys(), entry.Key) {
			entry.Because(yamldoc.UnknownKey).Errorf("belongs %s; correct its indentation", homeOf(entry.Key))
		}
	}
	network := netconfig.Read(f)
	if network == nil {
		return
	}
	r.checkAddresses(f, network)
	checkResolverAndRoute(f, network)
	switch {
	case e.Install:
		r.checkOnMachineNetwork(network)
		r.untranslated = append(r.untranslated, network.Untranslated()...)
	case !e.at.Get("role").Failed():
		for _, mac := range network.UnidentifiedMACs() {
			mac.Warnf("the cluster installs this worker with plain nmstate, which finds the NIC by its name " +
				"and overwrites its MAC with this one; add identifier: mac-address")
		}
	}
}

// warnOfNmstatectl gives one warning, however many hosts and keys need the program.
func (r *reader) warnOfNmstatectl() {
	if len(r.untranslated) == 0 {
		return
	}
	also := ""
	if more := len(r.untranslated) - 1; more > 0 {
		also = fmt.Sprintf(", nor %d more in this config", more)
	}
	r.untranslated[0].Because(NeedsNmstatectl).Warnf("metalstrap doesn't translate this part of nmstate itself%s, "+
		"so `metalstrap serve` will need nmstatectl where it runs; the bootstrap VM's RHCOS has it", also)
}

// checkOnMachineNetwork only warns, since a NIC that the document leaves out may get there by DHCP.
func (r *reader) checkOnMachineNetwork(network *netconfig.Network) {
	var strays []netconfig.StaticAddress
	for _, address := range network.StaticAddresses() {
		ip := address.Prefix.Addr()
		if ip.IsLoopback() || r.machineNetworkOf(ip).IsValid() {
			return
		}
		if slices.ContainsFunc(r.MachineNetworks, func(n netip.Prefix) bool { return n.Addr().Is4() == ip.Is4() }) {
			strays = append(strays, address)
		}
	}
	if len(strays) > 0 && !network.HasDynamicAddress() {
		strays[0].At.Warnf("%s is outside the machine networks %v, and the host is given no address in them; "+
			"correct it, unless another NIC gets one by DHCP", strays[0].Prefix.Addr(), r.MachineNetworks)
	}
}

// checkResolverAndRoute only warns, for the same reason.
func checkResolverAndRoute(f field, network *netconfig.Network) {
	isReal := func(address netconfig.StaticAddress) bool { return !address.Prefix.Addr().IsLoopback() }
	if network.HasDynamicAddress() || !slices.ContainsFunc(network.StaticAddresses(), isReal) {
		return
	}
	var lacks, fixes []string
	if !network.HasDNSServer() {
		lacks, fixes = append(lacks, "no DNS server"), append(fixes, "dns-resolver.config.server")
	}
	if !network.HasDefaultRoute() {
		lacks, fixes = append(lacks, "no default route"), append(fixes, "a route to 0.0.0.0/0 or ::/0")
	}
	if len(lacks) > 0 {
		f.Because(HostNetworkIncomplete).Warnf("the host has %s, so it may not reach its registry or join the cluster; "+
			"add %s, unless another NIC uses DHCP", strings.Join(lacks, " and "), strings.Join(fixes, " and "))
	}
}

func (r *reader) checkAddresses(f field, network *netconfig.Network) {
	for _, address := range network.StaticAddresses() {
		if ip := address.Prefix.Addr(); !ip.IsLinkLocalUnicast() {
			r.claim(address.At, ip)
		}
	}
	reachable := func(vip netip.Addr) bool { return vip.IsLoopback() || network.HasFamilyOf(vip) }
	if len(r.APIVIPs) > 0 && !slices.ContainsFunc(r.APIVIPs, reachable) {
		f.Warnf("gives no interface an address of the same IP family as the API VIP %s; "+
			"add one, unless another NIC gets it by DHCP", r.APIVIPs[0])
	}
}

// nmstateText returns the document as YAML that stands alone.
func nmstateText(f field) []byte {
	if !f.IsSet() {
		return nil
	}
	if f.Node.Kind != yaml.MappingNode {
		f.Errorf("must be an nmstate mapping, with interfaces on indented lines below it and no | after the key")
		return nil
	}
	if len(f.Node.Content) == 0 {
		return nil
	}
	if yamldoc.CountValues(f.Node) > maxNetworkValues {
		f.Errorf("has more than the limit of %d keys and values; is other text indented under it?", maxNetworkValues)
		return nil
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(yamldoc.Standalone(f.Node)); err != nil || encoder.Close() != nil {
		f.Errorf("cannot be written as YAML of its own; remove any tags from it")
		return nil
	}
	if text.Len() > netconfig.MaxBytes {
		f.Errorf("is larger than the limit of %s; is other text indented under it?", humanize.IBytes(netconfig.MaxBytes))
		return nil
	}
	return text.Bytes()
}
