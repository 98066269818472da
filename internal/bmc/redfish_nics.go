package bmc

import (
	"cmp"
	"context"
	"encoding/hex"
	"net"
	"slices"
	"strings"
	"sync"
)

type ethernetInterface struct {
	ID                                          string `json:"Id"`
	MACAddress, PermanentMACAddress, LinkStatus string
	Links                                       struct{ HostInterface link }
}

func (e ethernetInterface) nic() NIC {
	present, permanent := parseMAC(e.MACAddress), parseMAC(e.PermanentMACAddress)
	nic := NIC{MAC: cmp.Or(present, permanent), Link: parseLink(e.LinkStatus)}
	if permanent != nic.MAC {
		nic.PermanentMAC = permanent
	}
	return nic
}

// leadsToBMC reports whether this is the USB NIC through which the server's OS can reach its BMC.
func (e ethernetInterface) leadsToBMC() bool {
	return e.Links.HostInterface.Path != "" || e.ID == "ToManager" || e.ID == "VirtualEthernetInterface"
}

// adapter is a network card, as a chassis's NetworkAdapters or a system's NetworkInterfaces list it.
type adapter struct {
	NetworkDeviceFunctions, Ports, NetworkPorts link
	// PhysicalPorts are only in the list that an iLO 5 keeps apart.
	PhysicalPorts []ethernetInterface
}

// adapterPort is a Port, or the NetworkPort of older BMCs.
type adapterPort struct {
	LinkStatus                 string
	AssociatedNetworkAddresses []string
	Ethernet                   struct{ AssociatedMACAddresses []string }
	// A Port has the first of these, and a NetworkPort the second.
	LinkNetworkTechnology, ActiveLinkTechnology string
}

func (p adapterPort) addresses() []string {
	return slices.Concat(p.Ethernet.AssociatedMACAddresses, p.AssociatedNetworkAddresses)
}

// isOtherFabric reports whether the port runs InfiniBand or Fibre Channel. A Dell gives such a port a MAC too.
func (p adapterPort) isOtherFabric() bool {
	return cmp.Or(p.LinkNetworkTechnology, p.ActiveLinkTechnology, "Ethernet") != "Ethernet"
}

// readNICs returns the server's own NICs, and apart from them the MACs of its USB link to the BMC.
// Some BMCs list only the on-board NICs under the system, and add-in cards only as adapters.
func (r *redfish) readNICs(
	ctx context.Context, s system, readChassis func() ([]chassis, error),
) (nics []NIC, usbMACs []string, err error) {
	var interfaces []ethernetInterface
	var interfaceErr error
	var reader sync.WaitGroup
	reader.Go(func() { interfaces, interfaceErr = members[ethernetInterface](ctx, r, s.EthernetInterfaces) })
	onAdapters, adapterErr := r.readAdapters(ctx, s, readChassis)
	reader.Wait()

	for _, e := range interfaces {
		if nic := e.nic(); !e.leadsToBMC() {
			nics = addNIC(nics, nic)
		} else if nic.MAC != "" {
			usbMACs = append(usbMACs, nic.MAC)
		}
	}
	for _, nic := range onAdapters {
		if !slices.Contains(usbMACs, nic.MAC) {
			nics = addNIC(nics, nic)
		}
	}
	return nics, usbMACs, cmp.Or(interfaceErr, adapterErr)
}

// addNIC adds a NIC to the list, or its link to the entry that it has there.
func addNIC(nics []NIC, nic NIC) []NIC {
	if nic.MAC == "" {
		return nics
	}
	// The ports of a bond share their present MAC, so the permanent one is matched first.
	i := slices.IndexFunc(nics, func(known NIC) bool {
		return cmp.Or(known.PermanentMAC, known.MAC) == cmp.Or(nic.PermanentMAC, nic.MAC)
	})
	if i < 0 && nic.PermanentMAC == "" {
		i = slices.IndexFunc(nics, func(known NIC) bool { return known.MAC == nic.MAC })
	}
	if i < 0 {
		return append(nics, nic)
	}
	nics[i].Link = cmp.Or(nics[i].Link, nic.Link)
	return nics
}

func (r *redfish) readAdapters(ctx context.Context, s system, readChassis func() ([]chassis, error)) ([]NIC, error) {
	enclosures, chassisErr := readChassis()
	var places []link
	for _, c := range enclosures {
		if c.NetworkAdapters.Path != "" {
			places = append(places, c.NetworkAdapters)
		}
	}
	// The system's NetworkInterfaces are views of the same cards, so they are read only in place of the chassis's.
	if len(places) == 0 {
		places = append(places, s.NetworkInterfaces)
	}
	places = append(places, s.Oem.Hpe.Links.NetworkAdapters)
	adapters, listErr := collect(places, func(place link) ([]adapter, error) { return members[adapter](ctx, r, place) })
	nics, err := collect(adapters, func(a adapter) ([]NIC, error) { return r.readAdapter(ctx, a) })
	return nics, cmp.Or(chassisErr, listErr, err)
}

// readAdapter takes the MACs from a card's functions, and the links from its ports.
func (r *redfish) readAdapter(ctx context.Context, a adapter) ([]NIC, error) {
	type function struct{ Ethernet ethernetInterface }
	functions, functionErr := members[function](ctx, r, a.NetworkDeviceFunctions)
	ports, portErr := members[adapterPort](ctx, r, cmp.Or(a.Ports, a.NetworkPorts))
	var nics []NIC
	for _, port := range a.PhysicalPorts {
		nics = addNIC(nics, port.nic())
	}
	for _, f := range functions {
		nics = addNIC(nics, f.Ethernet.nic())
	}
	hasFunctions := len(nics) > 0
	for _, port := range ports {
		for i, text := range port.addresses() {
			nic := NIC{MAC: parseMAC(text), Link: parseLink(port.LinkStatus)}
			isKnown := slices.ContainsFunc(nics, func(known NIC) bool { return known.MAC == nic.MAC })
			if port.isOtherFabric() {
				nics = slices.DeleteFunc(nics, func(known NIC) bool { return known.MAC == nic.MAC })
				continue
			}
			// A port's further addresses, such as the one that it sends LLDP from, are not NICs.
			if isKnown || i == 0 && !hasFunctions {
				nics = addNIC(nics, nic)
			}
		}
	}
	return nics, cmp.Or(functionErr, portErr)
}

// parseMAC reads a MAC with any separators or none. It returns nothing for the zeros that stand for "unknown".
func parseMAC(text string) string {
	octets, err := hex.DecodeString(hexDigits(text))
	if err != nil || len(octets) != 6 || slices.Max(octets) == 0 || slices.Min(octets) == 0xff {
		return ""
	}
	return net.HardwareAddr(octets).String()
}

// hexDigits returns an identifier in lower case, without its separators.
func hexDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(":-. ", r) {
			return -1
		}
		return r
	}, strings.ToLower(text))
}

func parseLink(status string) Link {
	switch status {
	case "LinkUp", "Up":
		return LinkUp
	case "LinkDown", "Down", "NoLink":
		return LinkDown
	}
	return ""
}
