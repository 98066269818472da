package reach

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"syscall"
)

// Listen binds the address whether or not this machine holds it, as the VIP comes and goes.
func Listen(ctx context.Context, address netip.AddrPort) (net.Listener, error) {
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) (err error) {
		return errors.Join(socket.Control(func(fd uintptr) {
			err = syscall.SetsockoptInt(int(fd), syscall.SOL_IP, syscall.IP_FREEBIND, 1)
		}), err)
	}}
	return config.Listen(ctx, "tcp", address.String())
}

// IsOurs reports whether this machine holds the address now.
func IsOurs(address netip.Addr) bool {
	if address.IsLoopback() {
		return true
	}
	held, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(held, func(candidate net.Addr) bool {
		prefix, err := netip.ParsePrefix(candidate.String())
		return err == nil && prefix.Addr() == address
	})
}

func loopbacks() []netip.Addr {
	addresses := []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}
	if probe, err := net.Listen("tcp6", "[::1]:0"); err == nil {
		probe.Close()
		addresses = append(addresses, netip.IPv6Loopback())
	}
	return addresses
}
