package site

import (
	"net/netip"
	"slices"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/netconfig"
)

// Addresses are where the daemon can be reached.
type Addresses struct {
	// Advertised is the API VIPs, or what the user gave in their place.
	Advertised []netip.Addr
	// VIPs are bound too, for whoever looks for the images there. No host or BMC is sent to them.
	VIPs []netip.Addr
	// Media, if valid, is what every BMC is given.
	Media        netip.Addr
	Provisioning installconfig.Provisioning
}

// NewAddresses returns the addresses for a config. advertise, unless it is empty, stands in for the API VIPs.
func NewAddresses(config *installconfig.Config, advertise []netip.Addr, media netip.Addr) Addresses {
	addresses := Addresses{Advertised: advertise, Media: media, Provisioning: config.Provisioning}
	if len(advertise) == 0 {
		addresses.Advertised = config.APIVIPs
	} else if !config.UserManagedLoadBalancer {
		addresses.VIPs = config.APIVIPs
	}
	return addresses
}

// OfImages returns the addresses that the image server binds.
func (a Addresses) OfImages() []netip.Addr {
	all := slices.Concat(a.Advertised, a.VIPs)
	if a.Media.IsValid() {
		all = append(all, a.Media)
	}
	if a.Provisioning.Mode != installconfig.Disabled {
		all = append(all, a.Provisioning.BootstrapIP)
	}
	return distinct(all)
}

// OfIronic adds loopback, where the bootstrap's keepalived looks for Ironic as "localhost".
func (a Addresses) OfIronic() []netip.Addr { return distinct(append(loopbacks(), a.OfImages()...)) }

// ForHost is the address that the host's own NICs reach.
func (a Addresses) ForHost(h host.Host) netip.Addr {
	if h.BMC.Address.BootPath == bmc.PXE {
		return a.Provisioning.BootstrapIP
	}
	if h.NetworkConfig != nil && len(a.Advertised) > 1 {
		network, _ := netconfig.Parse(h.NetworkConfig)
		return a.firstAdvertised(network.HasFamilyOf)
	}
	return a.Advertised[0]
}

// ForISO is the address that the ISO's reader reaches: the BMC, or with UEFI HTTP boot the host.
func (a Addresses) ForISO(h host.Host) netip.Addr {
	bmcAddress, err := netip.ParseAddr(h.BMC.Address.Host)
	switch {
	case h.BMC.Address.BootPath != bmc.VirtualMedia:
		return a.ForHost(h)
	case a.Media.IsValid():
		return a.Media
	case err != nil:
		return a.Advertised[0]
	case a.Provisioning.Mode != installconfig.Disabled && a.Provisioning.CIDR.Contains(bmcAddress) &&
		!bmcAddress.IsLoopback():
		return a.Provisioning.BootstrapIP
	default:
		return a.firstAdvertised(func(ours netip.Addr) bool { return ours.Is4() == bmcAddress.Is4() })
	}
}

func (a Addresses) firstAdvertised(suits func(netip.Addr) bool) netip.Addr {
	return a.Advertised[max(0, slices.IndexFunc(a.Advertised, suits))]
}

// URL is the one place where an address becomes a URL, so that IPv6 always gets its brackets.
func URL(scheme string, address netip.Addr, port uint16) string {
	return scheme + "://" + netip.AddrPortFrom(address, port).String()
}

func distinct(list []netip.Addr) []netip.Addr {
	return slices.Compact(slices.SortedFunc(slices.Values(list), netip.Addr.Compare))
}
