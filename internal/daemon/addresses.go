package daemon

import (
	"net"
	"net/netip"
	"slices"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/netconfig"
)

// addresses are where the daemon can be reached.
type addresses struct {
	// advertised is the API VIPs, or what the user gave in their place.
	advertised   []netip.Addr
	media        netip.Addr
	provisioning installconfig.Provisioning
}

func (a addresses) all() []netip.Addr {
	all := slices.Clone(a.advertised)
	if a.media.IsValid() {
		all = append(all, a.media)
	}
	if a.provisioning.Mode != installconfig.Disabled {
		all = append(all, a.provisioning.BootstrapIP)
	}
	return distinct(all)
}

// forHost is the address that the host's own NICs reach.
func (a addresses) forHost(h host.Host) netip.Addr {
	if h.BMC.Address.BootPath == bmc.PXE {
		return a.provisioning.BootstrapIP
	}
	if h.NetworkConfig != nil && len(a.advertised) > 1 {
		network, _ := netconfig.Parse(h.NetworkConfig)
		return a.firstAdvertised(network.HasFamilyOf)
	}
	return a.advertised[0]
}

// forISO is the address that the ISO's reader reaches: the BMC, or with UEFI HTTP boot the host.
func (a addresses) forISO(h host.Host) netip.Addr {
	bmcAddress, err := netip.ParseAddr(h.BMC.Address.Host)
	switch {
	case h.BMC.Address.BootPath != bmc.VirtualMedia:
		return a.forHost(h)
	case a.media.IsValid():
		return a.media
	case err != nil:
		return a.advertised[0]
	case a.provisioning.Mode != installconfig.Disabled && a.provisioning.CIDR.Contains(bmcAddress) && !bmcAddress.IsLoopback():
		return a.provisioning.BootstrapIP
	default:
		return a.firstAdvertised(func(ours netip.Addr) bool { return ours.Is4() == bmcAddress.Is4() })
	}
}

func (a addresses) firstAdvertised(suits func(netip.Addr) bool) netip.Addr {
	return a.advertised[max(0, slices.IndexFunc(a.advertised, suits))]
}

// baseURL is the one place where an address becomes a URL, so that IPv6 always gets its brackets.
func baseURL(scheme string, address netip.Addr, port uint16) string {
	return scheme + "://" + netip.AddrPortFrom(address, port).String()
}

// isOurs reports whether this machine holds the address now.
func isOurs(address netip.Addr) bool {
	if address.IsLoopback() {
		return true
	}
	held, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(held, func(candidate net.Addr) bool {
		prefix, err := netip.ParsePrefix(candidate.String())
		return err == nil && prefix.Addr() == address
	})
}

func distinct(list []netip.Addr) []netip.Addr {
	return slices.Compact(slices.SortedFunc(slices.Values(list), netip.Addr.Compare))
}
