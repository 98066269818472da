package preflight

import (
	"context"
	"errors"
	"net/netip"
	"syscall"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/site"
)

// The causes of the findings about the daemon's ports.
const (
	// NoAdvertiseAddress means that the API VIP is a load balancer's, and no address was given in its place.
	NoAdvertiseAddress finding.Cause = "no-advertise-address"
	// PortInUse means that another program listens where the daemon would.
	PortInUse finding.Cause = "port-in-use"
	// CannotListen means that the daemon may not bind one of its addresses.
	CannotListen finding.Cause = "cannot-listen"
)

// Ports says where the daemon will listen.
type Ports struct {
	// Advertise stands in for the API VIPs. MediaAddress, if valid, is bound as well.
	Advertise    []netip.Addr
	MediaAddress netip.Addr
	Ironic       uint16
	Media        []uint16
}

func (c Checker) checkPorts(ctx context.Context, p *Ports) []finding.Finding {
	switch {
	case p == nil:
		return nil
	case c.Config.UserManagedLoadBalancer && len(p.Advertise) == 0:
		return fail(NoAdvertiseAddress, "with a user-managed load balancer the API VIP is never this machine's; "+
			"pass --advertise-address with an address of its own")
	}
	return tryBinding(ctx, p.endpoints(c.Config))
}

func (p *Ports) endpoints(config *installconfig.Config) (endpoints []netip.AddrPort) {
	ours := site.NewAddresses(config, p.Advertise, p.MediaAddress)
	for _, address := range ours.OfIronic() {
		endpoints = append(endpoints, netip.AddrPortFrom(address, p.Ironic))
	}
	for _, address := range ours.OfImages() {
		for _, port := range p.Media {
			endpoints = append(endpoints, netip.AddrPortFrom(address, port))
		}
	}
	return endpoints
}

// tryBinding binds each address for a moment, as the daemon would.
func tryBinding(ctx context.Context, addresses []netip.AddrPort) []finding.Finding {
	var findings []finding.Finding
	for _, address := range addresses {
		listener, err := site.Listen(ctx, address)
		switch {
		case err == nil:
			listener.Close()
		case errors.Is(err, syscall.EADDRINUSE):
			findings = append(findings, fail(PortInUse, "%s is in use; find by what with 'ss -ltnp sport = :%d', and stop it",
				address, address.Port())...)
		default:
			findings = append(findings, fail(CannotListen, "%v", err)...)
		}
	}
	if len(findings) == 0 {
		return pass("free: %v", addresses)
	}
	return findings
}
