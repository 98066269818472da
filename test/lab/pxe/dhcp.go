package pxe

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/dhcpv6"
)

const (
	ipxeOption      = 175
	intelEnterprise = 343
)

func (c Client) vendorClass() string {
	if strings.Contains(c.Arch.String(), "HTTP") {
		return fmt.Sprintf("HTTPClient:Arch:%05d:UNDI:003016", c.Arch)
	}
	return fmt.Sprintf("PXEClient:Arch:%05d:UNDI:003016", c.Arch)
}

func (c Client) optionsV4() []dhcpv4.Modifier {
	options := []dhcpv4.Modifier{
		dhcpv4.WithBroadcast(true),
		dhcpv4.WithOption(dhcpv4.OptClientIdentifier([]byte("\x00" + rand.Text()))),
	}
	if c.Firmware {
		options = append(options,
			dhcpv4.WithRequestedOptions(dhcpv4.OptionTFTPServerName, dhcpv4.OptionBootfileName),
			dhcpv4.WithOption(dhcpv4.OptClientArch(c.Arch)), dhcpv4.WithOption(dhcpv4.OptClassIdentifier(c.vendorClass())))
	}
	if c.IPXE {
		options = append(options, dhcpv4.WithUserClass("iPXE", false),
			dhcpv4.WithGeneric(dhcpv4.GenericOptionCode(ipxeOption), []byte{0x13, 1, 1}))
	}
	return options
}

func (n NIC) askV4(client Client) (Lease, error) {
	device, err := n.device()
	if err != nil {
		return Lease{}, err
	}
	send := func(request *dhcpv4.DHCPv4, err error) (reply *dhcpv4.DHCPv4, _ error) {
		if err != nil {
			return nil, err
		}
		servers := &net.UDPAddr{IP: net.IPv4bcast, Port: 67}
		err = n.exchange("0.0.0.0:68", servers, request.ToBytes(), func(packet []byte) bool {
			reply, _ = dhcpv4.FromBytes(packet)
			return reply != nil && reply.TransactionID == request.TransactionID
		})
		return reply, err
	}
	options := client.optionsV4()
	offer, err := send(dhcpv4.NewDiscovery(device.HardwareAddr, options...))
	if err != nil {
		return Lease{}, err
	}
	ack, err := send(dhcpv4.NewRequestFromOffer(offer, options...))
	if err != nil {
		return Lease{}, err
	}
	if ack.MessageType() != dhcpv4.MessageTypeAck {
		return Lease{}, fmt.Errorf("the DHCP server refused: %s", ack.Message())
	}
	address, _ := netip.AddrFromSlice(ack.YourIPAddr.To4())
	bits, _ := ack.SubnetMask().Size()
	lease := Lease{
		Address: netip.PrefixFrom(address, bits), BootURL: ack.BootFileName, Routers: ack.Router(), DNS: ack.DNS(),
	}
	if lease.BootURL != "" && !strings.Contains(lease.BootURL, "://") {
		lease.BootURL = fmt.Sprintf("tftp://%s/%s", ack.ServerIPAddr, lease.BootURL)
	}
	return lease, nil
}

func (c Client) optionsV6() []dhcpv6.Modifier {
	id := &dhcpv6.DUIDUUID{}
	_, _ = rand.Read(id.UUID[:])
	options := []dhcpv6.Modifier{dhcpv6.WithClientID(id)}
	if c.Firmware {
		class := &dhcpv6.OptVendorClass{EnterpriseNumber: intelEnterprise, Data: [][]byte{[]byte(c.vendorClass())}}
		options = append(options, dhcpv6.WithNetboot, dhcpv6.WithArchType(c.Arch), dhcpv6.WithOption(class))
	}
	if c.IPXE {
		options = append(options, dhcpv6.WithUserClass([]byte("iPXE")))
	}
	return options
}

func (n NIC) askV6(client Client) (Lease, error) {
	device, err := n.device()
	if err != nil {
		return Lease{}, err
	}
	send := func(request *dhcpv6.Message, err error) (reply *dhcpv6.Message, _ error) {
		if err != nil {
			return nil, err
		}
		servers := &net.UDPAddr{IP: dhcpv6.AllDHCPRelayAgentsAndServers, Port: 547}
		err = n.exchange("[::]:546", servers, request.ToBytes(), func(packet []byte) bool {
			reply, _ = dhcpv6.MessageFromBytes(packet)
			return reply != nil && reply.TransactionID == request.TransactionID
		})
		return reply, err
	}
	options := client.optionsV6()
	advertisement, err := send(dhcpv6.NewSolicit(device.HardwareAddr, options...))
	if err != nil {
		return Lease{}, err
	}
	reply, err := send(dhcpv6.NewRequestFromAdvertise(advertisement, options...))
	if err != nil {
		return Lease{}, err
	}
	association := reply.Options.OneIANA()
	if association == nil || association.Options.OneAddress() == nil {
		return Lease{}, errors.New("the DHCP server has no address left")
	}
	address, _ := netip.AddrFromSlice(association.Options.OneAddress().IPv6Addr)
	return Lease{
		Address: netip.PrefixFrom(address, 128), BootURL: reply.Options.BootFileURL(), DNS: reply.Options.DNS(),
	}, nil
}
