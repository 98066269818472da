package preflight

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// Ports says where the daemon will listen.
type Ports struct {
	// Advertise stands in for the API VIPs. MediaAddress, if valid, is bound as well.
	Advertise    []netip.Addr
	MediaAddress netip.Addr
	Ironic       uint16
	Media        []uint16
}

func (c Checker) checkPorts(ctx context.Context, p *Ports) []Finding {
	switch {
	case p == nil:
		return nil
	case c.Config.UserManagedLoadBalancer && len(p.Advertise) == 0:
		return one(Error, "with a user-managed load balancer the API VIP is never this machine's; pass --advertise-address with an address of its own")
	}
	return tryBinding(ctx, p.endpoints(c.Config))
}

func (p *Ports) endpoints(config *installconfig.Config) []netip.AddrPort {
	addresses := p.Advertise
	if len(addresses) == 0 {
		addresses = config.APIVIPs
	}
	addresses = append(slices.Clone(addresses), p.MediaAddress)
	if config.Provisioning.Mode != installconfig.Disabled {
		addresses = append(addresses, config.Provisioning.BootstrapIP)
	}
	// The bootstrap's keepalived looks for Ironic on loopback.
	endpoints := []netip.AddrPort{netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), p.Ironic)}
	for _, address := range slices.DeleteFunc(addresses, func(a netip.Addr) bool { return !a.IsValid() }) {
		for _, port := range append([]uint16{p.Ironic}, p.Media...) {
			endpoints = append(endpoints, netip.AddrPortFrom(address, port))
		}
	}
	slices.SortFunc(endpoints, netip.AddrPort.Compare)
	return slices.Compact(endpoints)
}

// tryBinding binds each address for a moment, as the daemon would: even before the address is this machine's.
func tryBinding(ctx context.Context, addresses []netip.AddrPort) []Finding {
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
		// If this fails, so does the bind that needed it.
		return socket.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_IP, unix.IP_FREEBIND, 1) })
	}}
	var findings []Finding
	for _, address := range addresses {
		listener, err := config.Listen(ctx, "tcp", address.String())
		switch {
		case err == nil:
			listener.Close()
		case errors.Is(err, syscall.EADDRINUSE):
			findings = append(findings, one(Error, "%s is in use; find by what with 'ss -ltnp sport = :%d', and stop it", address, address.Port())...)
		default:
			findings = append(findings, one(Error, "%v", err)...)
		}
	}
	if len(findings) == 0 {
		return one(OK, "free: %v", addresses)
	}
	return findings
}
