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
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/iana"
	"go.uber.org/zap/zaptest"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/dhcp"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/process"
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
		Image: func(context.Context) (process.Container, error) {
			return process.Container{}, errors.New("no release image")
		},
		Observer: dhcp.Observer{
			Leased:  func(sighting host.Sighting) { s.note("leased", sighting.BootMAC, sighting.Detail) },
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

func TestEachFirmwareGetsItsBootFile(t *testing.T) {
	inBothFamilies(t, installconfig.Managed, func(t *testing.T, s *segment) {
		s.start(t)
		nic := s.plug(t, "provisioning", "master", masterMAC)
		tftp, bios := "tftp://192.0.2.2/", "tftp://192.0.2.2/undionly.kpxe"
		if nic.IPv6 {
			tftp, bios = "tftp://[2001:db8::2]/", ""
		}
		addresses := map[netip.Prefix]bool{}
		for client, want := range map[pxe.Client]string{
			{Firmware: true, Arch: iana.INTEL_X86PC}:             bios,
			{Firmware: true, Arch: iana.EFI_X86_64}:              tftp + "snponly-x86_64.efi",
			{Firmware: true, Arch: iana.EFI_BC}:                  tftp + "snponly-x86_64.efi",
			{Firmware: true, Arch: iana.EFI_ARM64}:               tftp + "snponly-arm64.efi",
			{Firmware: true, Arch: iana.EFI_X86_64_HTTP}:         "",
			{Firmware: true, Arch: iana.INTEL_X86PC, IPXE: true}: s.ScriptURL,
			{Firmware: true, Arch: iana.EFI_X86_64, IPXE: true}:  s.ScriptURL,
			{}: "",
		} {
			lease := mustLease(t, nic, client)
			if lease.BootURL != want || len(lease.Routers)+len(lease.DNS) > 0 {
				t.Errorf("%+v got %+v, want boot file %q, no router and no DNS", client, lease, want)
			}
			addresses[lease.Address] = true
			s.await(t, "leased", masterMAC, lease.Address.Addr().String())
		}
		if !nic.IPv6 && len(addresses) != 1 {
			t.Errorf("the lease is not fixed: %v", addresses)
		}
		mustFetchIPXE(t, s, nic)
		if nic.Namespace.IP("route get 2001:db8:9::1") == nil {
			t.Error("the host took us for its router")
		}
	})
}

func mustFetchIPXE(t *testing.T, s *segment, nic pxe.NIC) {
	t.Helper()
	got, err := nic.Fetch(t.Context(), "tftp://"+net.JoinHostPort(s.Network.BootstrapIP.String(), "69")+"/snponly-x86_64.efi")
	if want, _ := os.ReadFile("/usr/lib/ipxe/snponly.efi"); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("got %d bytes, want %d: %v", len(got), len(want), err)
	}
	s.await(t, "fetched", masterMAC, "snponly-x86_64.efi")
}

func TestOnlyListedMACsOnTheOneNICGetALease(t *testing.T) {
	inBothFamilies(t, installconfig.Managed, func(t *testing.T, s *segment) {
		netns.Bridge(t, "office", "192.0.2.200/24", "2001:db8::200/64")
		service := s.start(t)
		mustGetNoLease(t, s.plug(t, "office", "elsewhere", masterMAC))
		netns.IP(t, "link delete office")

		stranger := s.plug(t, "provisioning", "stranger", strangerMAC)
		asking, stop := context.WithCancel(t.Context())
		answered := make(chan error)
		go func() { _, err := stranger.Lease(asking, pxe.Client{}); answered <- err }()
		s.await(t, "ignored", strangerMAC)
		if stop(); <-answered == nil {
			t.Fatal("a stranger got a lease")
		}
		must.Succeed(t, service.SetHosts(t.Context(), []host.Host{pxeHost(strangerMAC)}))
		mustLease(t, stranger, pxe.Client{})
		service.Stop()
		mustGetNoLease(t, stranger)
	})
}

func TestADeadDnsmasqAndALostAddressComeBack(t *testing.T) {
	inBothFamilies(t, installconfig.Managed, func(t *testing.T, s *segment) {
		s.start(t)
		nic := s.plug(t, "provisioning", "master", masterMAC)
		pidFile, _ := os.ReadFile(filepath.Join(s.Dir, "dnsmasq.pid"))
		pid, err := strconv.Atoi(strings.Fields(string(pidFile))[0])
		if err != nil || syscall.Kill(pid, syscall.SIGKILL) != nil {
			t.Fatalf("dnsmasq is not at %q", pidFile)
		}
		mustLease(t, nic, pxe.Client{})
		netns.IP(t, "address flush dev provisioning scope global")
		mustLease(t, nic, pxe.Client{})
		mustFetchIPXE(t, s, nic)
	})
}

func TestUnmanagedServesTFTPButNoLease(t *testing.T) {
	inBothFamilies(t, installconfig.Unmanaged, func(t *testing.T, s *segment) {
		s.start(t)
		nic := s.plug(t, "provisioning", "master", masterMAC)
		mustGetNoLease(t, nic)
		must.Succeed(t, nic.Namespace.IP(netns.AddAddress(nic.Name, netip.PrefixFrom(s.Network.DHCPStart, s.Network.CIDR.Bits()).String())))
		mustFetchIPXE(t, s, nic)
	})
}

func TestAFailedStartNamesItsCause(t *testing.T) {
	t.Parallel()
	netns.Run(t, func(t *testing.T) {
		s := newSegment(t, installconfig.Managed, "192.0.2.", "24")
		mustFail := func(options dhcp.Options, cause string) {
			if _, err := dhcp.Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("got %v, want %q", err, cause)
			}
		}
		noMAC, arm := s.Options, s.Options
		noMAC.MAC = ""
		mustFail(noMAC, "no NIC holds bootstrapProvisioningIP 192.0.2.2")
		arm.Hosts = []host.Host{pxeHost(masterMAC)}
		arm.Hosts[0].Architecture = "aarch64"
		mustFail(arm, "lacks iPXE's snponly-arm64.efi")
		other, err := net.ListenPacket("udp4", "192.0.2.2:69")
		must.Succeed(t, err)
		defer other.Close()
		mustFail(s.Options, "Another DHCP or TFTP server runs")
	})
}
