// Package pxe boots a simulated server from the network, as firmware and iPXE do: with a lease
// from the real DHCP server, iPXE over TFTP, and then whatever the served scripts say.
package pxe

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/insomniacslk/dhcp/iana"

	"github.com/metalstrap/metalstrap/test/lab/netns"
)

// NIC is a network interface in a namespace, and its DHCP client.
type NIC struct {
	Namespace *netns.Namespace
	Name      string
	IPv6      bool
}

// Client is the program that asks for a lease. Each request has a client ID of its own,
// which is the worst that real firmware does.
type Client struct {
	// Firmware is false for an operating system, which announces no architecture.
	Firmware bool
	Arch     iana.Arch
	IPXE     bool
}

// Lease is what a DHCP server gave.
type Lease struct {
	Address netip.Prefix
	// BootURL is empty if no boot file was named.
	BootURL string
	Routers []net.IP
	DNS     []net.IP
}

// Lease asks until a server answers or the context ends, and gives the NIC the address.
func (n NIC) Lease(ctx context.Context, client Client) (lease Lease, err error) {
	// With the link going down and up, the kernel asks for a router advertisement. Over IPv6,
	// only that tells it which addresses are on the link.
	device := "dev " + n.Name
	if err := n.Namespace.IP("address flush "+device, "link set "+device+" down", "link set "+device+" up"); err != nil {
		return lease, err
	}
	ask := n.askV4
	if n.IPv6 {
		ask = n.askV6
	}
	for lease, err = ask(client); err != nil; lease, err = ask(client) {
		select {
		case <-ctx.Done():
			return lease, fmt.Errorf("no lease: %w", err)
		case <-time.After(100 * time.Millisecond):
		}
	}
	return lease, n.Namespace.IP(netns.AddAddress(n.Name, lease.Address.String()))
}

func (n NIC) device() (device *net.Interface, err error) {
	err = n.Namespace.Do(func() (err error) {
		device, err = net.InterfaceByName(n.Name)
		return err
	})
	return device, err
}

// exchange sends one request from the NIC, and waits a second for a reply that is accepted.
func (n NIC) exchange(from string, to *net.UDPAddr, request []byte, accept func(reply []byte) bool) error {
	onNIC := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) (err error) {
		return errors.Join(socket.Control(func(fd uintptr) { err = syscall.BindToDevice(int(fd), n.Name) }), err)
	}}
	network := "udp4"
	if n.IPv6 {
		network = "udp6"
	}
	var conn net.PacketConn
	err := n.Namespace.Do(func() (err error) {
		conn, err = onNIC.ListenPacket(context.Background(), network, from)
		return err
	})
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	if _, err := conn.WriteTo(request, to); err != nil {
		return err
	}
	reply := make([]byte, 1500)
	for {
		size, _, err := conn.ReadFrom(reply)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return errors.New("no DHCP server answered")
		}
		if err != nil || accept(reply[:size]) {
			return err
		}
	}
}
