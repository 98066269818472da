package handoff_test

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/handoff"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

const (
	infraID  = "demo-x7k2p"
	password = `canary "pa55" 100%`

	pausedAnnotation = "baremetalhost.metal3.io/paused"
	statusAnnotation = "baremetalhost.metal3.io/status"
)

// site is a config and its inventories. Nothing connects to the addresses in it.
type site struct {
	*installconfig.Config
	inventories map[host.ID]*host.Inventory
}

// newSite has hosts named m0, m1, ..., a0, ... and w0, ...
func newSite(masters, arbiters, workers int) *site {
	s := &site{inventories: map[host.ID]*host.Inventory{}, Config: &installconfig.Config{
		ComputeReplicas: workers,
		Provisioning:    installconfig.Provisioning{Mode: installconfig.Disabled},
	}}
	s.add(host.Master, masters)
	s.add(host.Arbiter, arbiters)
	s.add(host.Worker, workers)
	return s
}

func (s *site) add(role host.Role, count int) {
	for index := range count {
		n := len(s.Hosts)
		address, _ := bmc.ParseAddress(fmt.Sprintf("redfish-virtualmedia://127.0.0.1/redfish/v1/Systems/%d", n))
		h := host.Host{
			Name: fmt.Sprintf("%c%d", role[0], index), Role: role, MachineIndex: index,
			BootMAC: fmt.Sprintf("52:54:00:ab:%02x:%02x", n>>8, n&255), BootMode: host.UEFI,
			Architecture: "x86_64", HardwareProfile: "unknown",
			BMC: bmc.Access{Address: address, Username: "admin", Password: secret.New(password)},
		}
		h.ID = host.ID(fmt.Sprint("id-", n))
		s.Hosts = append(s.Hosts, h)
		if h.IsControlPlane() {
			s.install(n)
		}
	}
}

// install marks the host at a position as installed, and gives it an inventory.
func (s *site) install(n int) {
	h := &s.Hosts[n]
	h.Install = true
	s.inventories[h.ID] = &host.Inventory{
		Hostname: h.Name + ".demo.example",
		NICs:     []host.NIC{{Name: "eno1", MAC: h.BootMAC, IPv4: fmt.Sprintf("192.0.2.%d", 10+n%240)}},
	}
}

// fullSite sets every field that reaches a record, and has inventory values that the CRD would refuse.
func fullSite() *site {
	s := newSite(2, 1, 1)
	s.NTPServers = []string{"ntp.example"}
	s.ClusterOSImage = "http://127.0.0.1/rhcos.qcow2.gz?sha256=0f"
	s.Provisioning = installconfig.Provisioning{
		Mode: installconfig.Managed, Interface: "eno2", CIDR: netip.MustParsePrefix("198.51.100.0/24"),
		ClusterIP: netip.MustParseAddr("198.51.100.3"), Gateway: netip.MustParseAddr("198.51.100.1"),
		DHCPStart: netip.MustParseAddr("198.51.100.10"), DHCPEnd: netip.MustParseAddr("198.51.100.254"),
	}
	m0, m1, w0 := &s.Hosts[0], &s.Hosts[1], &s.Hosts[3]
	m0.BootMode, m0.BMC.DisableCertificateVerification = host.UEFISecureBoot, true
	m0.Hints = &host.Hints{
		DeviceName: "/dev/sda", HCTL: "0:2:0:0", Model: "PERC", Vendor: "DELL", SerialNumber: "0012",
		WWN: "0x5000", WWNWithExtension: "0x5000ab", WWNVendorExtension: "0xab",
		MinSizeGigabytes: 100, Rotational: new(false),
	}
	m1.HardwareProfile, m1.ProfileHints, m1.BootMode = "libvirt", &host.Hints{DeviceName: "/dev/vda"}, host.Legacy
	m0.NetworkConfig = []byte("interfaces:\n- name: eno1\n")
	w0.NetworkConfig, w0.Architecture = m0.NetworkConfig, "aarch64"
	s.inventories[m0.ID] = &host.Inventory{
		Hostname: "m0.demo.example", RAMMebibytes: 65536,
		System:   host.System{Manufacturer: "Acme \"Servers\"\n---", ProductName: "no", SerialNumber: "1e3"},
		Firmware: host.Firmware{Vendor: "Acme", Version: "2.10", Date: "2026-01-02"},
		CPU: host.CPU{
			Architecture: "x86_64", Model: "Fast", Count: 32, Flags: []string{"vmx", "aes"}, Megahertz: 2399.6,
		},
		NICs: []host.NIC{
			{
				Name: "eno1", MAC: m0.BootMAC, IPv4: "192.0.2.10", IPv6: "2001:db8::10", Vendor: "0x8086", Product: "0x1572",
				PCIAddress: "0000:3b:00.0", SpeedMbps: 2500, PXE: true,
			},
			{Name: "tunl0", MAC: "00:00:00:00", SpeedMbps: -1},
		},
		Disks: []host.Disk{
			{
				Name: "/dev/sda", ByPath: "/dev/disk/by-path/pci-0", SizeBytes: 480103981056, Vendor: "DELL", Model: "PERC",
				SerialNumber: "0012", HCTL: "0:2:0:0", WWN: "0x5000", WWNWithExtension: "0x5000ab", WWNVendorExtension: "0xab",
			},
			{Name: "/dev/sdb", Rotational: true},
			{Name: "/dev/nvme0n1"},
		},
	}
	return s
}

func (s *site) records(t testing.TB) *handoff.Records {
	t.Helper()
	records, err := handoff.Build(s.Config, infraID, s.inventories)
	must.Succeed(t, err)
	return records
}
