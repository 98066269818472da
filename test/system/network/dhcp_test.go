//go:build system

package network

import (
	"context"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/insomniacslk/dhcp/iana"

	"github.com/metalstrap/metalstrap/internal/dhcp"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/netns"
	"github.com/metalstrap/metalstrap/test/lab/pxe"
)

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
		stop()
		if <-answered == nil {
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
		address := netip.PrefixFrom(s.Network.DHCPStart, s.Network.CIDR.Bits())
		must.Succeed(t, nic.Namespace.IP(netns.AddAddress(nic.Name, address.String())))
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
