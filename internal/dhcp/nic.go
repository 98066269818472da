package dhcp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/cenkalti/backoff/v5"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// NIC is this machine's interface on the provisioning network.
type NIC struct {
	Name     string
	Loopback bool
}

// device is what FindNIC needs to know of an interface.
type device struct {
	NIC
	mac       string
	addresses []netip.Prefix
	// borrowsMAC is set for a VLAN, and for the port of a bridge or a bond: each may share its
	// MAC with the interface that should get the address.
	borrowsMAC bool
}

// FindNIC returns the interface with the MAC, which may be empty, or else the one that holds the
// address. It never guesses, since DHCP on the wrong network would disturb other machines.
func FindNIC(mac string, address netip.Addr) (NIC, error) {
	devices, err := listDevices()
	if err != nil {
		return NIC{}, fmt.Errorf("list this machine's NICs: %w", err)
	}
	return choose(devices, strings.ToLower(mac), address)
}

func choose(devices []device, mac string, address netip.Addr) (NIC, error) {
	var owners, holders []device
	for _, d := range devices {
		if mac != "" && d.mac == mac && !d.borrowsMAC {
			owners = append(owners, d)
		}
		if d.holds(address) {
			holders = append(holders, d)
		}
	}
	var fault string
	switch {
	case len(holders) == 1 && (len(owners) == 0 || holders[0].mac == mac):
		return holders[0].NIC, nil
	case len(holders) == 0 && len(owners) == 1:
		return owners[0].NIC, nil
	case len(holders) > 1:
		fault = fmt.Sprintf("several NICs hold bootstrapProvisioningIP %s; leave it on one", address)
	case len(holders) == 1:
		fault = fmt.Sprintf("%s has the provisioning MAC %s, but %s holds bootstrapProvisioningIP %s; correct one of the two",
			owners[0].Name, mac, holders[0].Name, address)
	case len(owners) > 1:
		fault = fmt.Sprintf("several NICs have the MAC %s; give the right one the address %s", mac, address)
	default:
		fault = fmt.Sprintf("no NIC holds bootstrapProvisioningIP %s", address)
		if mac != "" {
			fault += ", and none has the MAC " + mac
		}
		fault += ". Set platform.baremetal.provisioningMACAddress to the MAC of the NIC on the provisioning network, " +
			"or give that NIC the address. If all hosts boot from virtual media, set provisioningNetwork: Disabled"
	}
	return NIC{}, fmt.Errorf("find the provisioning NIC: %s. This machine has: %s", fault, describe(devices))
}

func (d device) holds(address netip.Addr) bool {
	return slices.ContainsFunc(d.addresses, func(held netip.Prefix) bool {
		// Linux answers for all of 127.0.0.0/8, though it lists one address.
		return held.Addr() == address || d.Loopback && address.IsLoopback() && held.Contains(address)
	})
}

func describe(devices []device) string {
	var descriptions []string
	for _, d := range devices {
		words := []string{d.Name, d.mac}
		for _, address := range d.addresses {
			if !address.Addr().IsLinkLocalUnicast() {
				words = append(words, address.String())
			}
		}
		words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
		descriptions = append(descriptions, strings.Join(words, " "))
	}
	return strings.Join(descriptions, "; ")
}

func listDevices() ([]device, error) {
	links, err := undisturbed(netlink.LinkList)
	if err != nil {
		return nil, err
	}
	addresses, err := undisturbed(func() ([]netlink.Addr, error) { return netlink.AddrList(nil, netlink.FAMILY_ALL) })
	if err != nil {
		return nil, err
	}
	var devices []device
	for _, link := range links {
		attrs := link.Attrs()
		d := device{
			NIC:        NIC{Name: attrs.Name, Loopback: attrs.Flags&net.FlagLoopback != 0},
			mac:        attrs.HardwareAddr.String(),
			borrowsMAC: link.Type() == "vlan" || attrs.MasterIndex != 0,
		}
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.IPNet.String()); err == nil && address.LinkIndex == attrs.Index {
				d.addresses = append(d.addresses, prefix)
			}
		}
		devices = append(devices, d)
	}
	return devices, nil
}

// undisturbed repeats a listing that the kernel cut short because something changed meanwhile.
func undisturbed[T any](list func() ([]T, error)) ([]T, error) {
	return backoff.Retry(context.Background(), func() ([]T, error) {
		items, err := list()
		if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) {
			err = backoff.Permanent(err)
		}
		return items, err
	}, backoff.WithBackOff(&backoff.ZeroBackOff{}), backoff.WithMaxTries(10))
}

// claim brings the NIC up with the address. It changes nothing, and so needs no privilege,
// if that is already so.
func (n NIC) claim(address netip.Prefix) error {
	link, err := netlink.LinkByName(n.Name)
	if err != nil {
		return fmt.Errorf("find %s: %w", n.Name, err)
	}
	if link.Attrs().Flags&net.FlagUp == 0 {
		if err := netlink.LinkSetUp(link); err != nil {
			return fmt.Errorf("bring up %s, which takes root or CAP_NET_ADMIN: %w", n.Name, err)
		}
	}
	held, err := undisturbed(func() ([]netlink.Addr, error) { return netlink.AddrList(link, netlink.FAMILY_ALL) })
	if err != nil {
		return fmt.Errorf("list the addresses of %s: %w", n.Name, err)
	}
	ip := net.IP(address.Addr().AsSlice())
	if slices.ContainsFunc(held, func(a netlink.Addr) bool { return a.IP.Equal(ip) }) {
		return nil
	}
	// An IPv6 address can't be bound while duplicate detection runs, which waits for a carrier.
	wanted := &netlink.Addr{
		IPNet: &net.IPNet{IP: ip, Mask: net.CIDRMask(address.Bits(), len(ip)*8)},
		Flags: unix.IFA_F_NODAD,
	}
	if err := netlink.AddrReplace(link, wanted); err != nil {
		return fmt.Errorf("give %s the address %s, which takes root or CAP_NET_ADMIN: %w", n.Name, address, err)
	}
	return nil
}

// neighbour returns the MAC behind an address that has just talked to us, or "".
func neighbour(address netip.Addr) string {
	neighbours, _ := undisturbed(func() ([]netlink.Neigh, error) { return netlink.NeighList(0, netlink.FAMILY_ALL) })
	for _, n := range neighbours {
		if n.IP.Equal(address.AsSlice()) && len(n.HardwareAddr) > 0 {
			return n.HardwareAddr.String()
		}
	}
	return ""
}
