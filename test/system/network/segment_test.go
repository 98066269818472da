//go:build system

package network

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/iana"
	"go.uber.org/zap/zaptest"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/dhcp"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/netns"
	"github.com/metalstrap/metalstrap/test/lab/pxe"
)

const (
	bootstrapMAC = "52:54:00:ff:00:01"
	masterMAC    = "52:54:00:00:00:01"
	strangerMAC  = "52:54:00:00:00:02"
)

// segment is a provisioning network served by package dhcp, and what its observer was told.
type segment struct {
	dhcp.Options
	mu   sync.Mutex
	seen []string
}

// newSegment makes a NIC that is down and has no address. The prefix ends where a host's number begins.
func newSegment(t *testing.T, mode installconfig.ProvisioningMode, prefix, bits string) *segment {
	netns.Bridge(t, "provisioning")
	netns.IP(t, "link set dev provisioning down address "+bootstrapMAC)
	s := &segment{}
	s.Options = dhcp.Options{
		Network: installconfig.Provisioning{
			Mode: mode, CIDR: netip.MustParsePrefix(prefix + "0/" + bits), BootstrapIP: netip.MustParseAddr(prefix + "2"),
			DHCPStart: netip.MustParseAddr(prefix + "10"), DHCPEnd: netip.MustParseAddr(prefix + "99"),
		},
		MAC:       bootstrapMAC,
		Hosts:     []host.Host{pxeHost(masterMAC)},
		ScriptURL: "http://" + net.JoinHostPort(prefix+"2", "6180") + "/boot.ipxe",
		Dir:       filepath.Join(t.TempDir(), `a "state", # folder`),
		Image: func(context.Context) (string, error) {
			return "", errors.New("no release image")
		},
		Observer: dhcp.Observer{
			Leased:  func(mac string, address netip.Addr) { s.note("leased", mac, address.String()) },
			Fetched: func(mac, file string) { s.note("fetched", mac, file) },
			Ignored: func(mac string) { s.note("ignored", mac) },
		},
		Output: t.Output(),
		Log:    zaptest.NewLogger(t),
	}
	return s
}

func pxeHost(mac string) host.Host {
	return host.Host{BootMAC: mac, BMC: bmc.Access{Address: bmc.Address{BootPath: bmc.PXE}}}
}

func (s *segment) start(t *testing.T) *dhcp.Service {
	service, err := dhcp.Start(t.Context(), s.Options)
	must.Succeed(t, err)
	t.Cleanup(service.Stop)
	return service
}

func (s *segment) note(words ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = append(s.seen, strings.Join(words, " "))
}

func (s *segment) await(t *testing.T, words ...string) {
	t.Helper()
	must.Await(t, strings.Join(words, " "), func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return slices.Contains(s.seen, strings.Join(words, " "))
	})
}

func (s *segment) plug(t *testing.T, bridge, name, mac string) pxe.NIC {
	nic := pxe.NIC{Namespace: netns.New(t), Name: name, IPv6: s.Network.BootstrapIP.Is6()}
	nic.Namespace.Plug(t, bridge, name, mac)
	return nic
}

func mustLease(t *testing.T, nic pxe.NIC, client pxe.Client) pxe.Lease {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	lease, err := nic.Lease(ctx, client)
	must.Succeed(t, err)
	return lease
}

func mustGetNoLease(t *testing.T, nic pxe.NIC) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	if lease, err := nic.Lease(ctx, pxe.Client{Firmware: true, Arch: iana.EFI_X86_64}); err == nil {
		t.Fatalf("%s got %+v", nic.Name, lease)
	}
}

func inBothFamilies(t *testing.T, mode installconfig.ProvisioningMode, body func(*testing.T, *segment)) {
	t.Parallel()
	for name, network := range map[string][2]string{"IPv4": {"192.0.2.", "24"}, "IPv6": {"2001:db8::", "64"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			netns.Run(t, func(t *testing.T) { body(t, newSegment(t, mode, network[0], network[1])) })
		})
	}
}

func mustFetchIPXE(t *testing.T, s *segment, nic pxe.NIC) {
	t.Helper()
	server := net.JoinHostPort(s.Network.BootstrapIP.String(), "69")
	got, err := nic.Fetch(t.Context(), "tftp://"+server+"/snponly-x86_64.efi")
	if want, _ := os.ReadFile("/usr/lib/ipxe/snponly.efi"); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("got %d bytes, want %d: %v", len(got), len(want), err)
	}
	s.await(t, "fetched", masterMAC, "snponly-x86_64.efi")
}
