//go:build system

// Package network tests what crosses a network, each test in network namespaces of its own.
package network

import (
	"net"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/netns"
)

func TestNamespacesAreApartUntilPluggedIn(t *testing.T) {
	netns.Run(t, func(t *testing.T) {
		nics, err := net.Interfaces()
		if err != nil || nics[0].Name != "lo" || len(nics) > 1 && nics[1].Flags&net.FlagUp != 0 {
			t.Fatalf("the test sees %v, %v", nics, err)
		}
		netns.Bridge(t, "switch", "192.0.2.1/24")
		listener, err := net.Listen("tcp", "192.0.2.1:0")
		must.Succeed(t, err)
		defer listener.Close()
		other := netns.New(t)
		if _, err := other.DialContext(t.Context(), "tcp", listener.Addr().String()); err == nil {
			t.Fatal("connected without a cable")
		}
		other.Plug(t, "switch", "nic0", "52:54:00:00:00:01")
		must.Succeed(t, other.IP(netns.AddAddress("nic0", "192.0.2.2/24")))
		conn, err := other.DialContext(t.Context(), "tcp", listener.Addr().String())
		must.Succeed(t, err)
		conn.Close()
	})
}
