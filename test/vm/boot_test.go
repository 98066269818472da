//go:build vm

package vm

import (
	"slices"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/netns"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/vm/qemu"
)

// Each test names the disk in another way, since the agent reads the hints itself.

func TestPXEThroughDnsmasqAndIPXE(t *testing.T) {
	withImage(t, func(t *testing.T, iso string) {
		netns.Bridge(t, "external", "192.0.2.5/24")
		netns.IP(t, "link add name provisioning address 52:54:00:ee:00:01 type bridge forward_delay 0")
		s := install(t, iso, scenario{
			vip: "192.0.2.5", machineNetwork: "192.0.2.0/24",
			nics:   plug(t, "provisioning", bootMAC),
			driver: "redfish",
			host:   rig.Object{"rootDeviceHints": rig.Object{"wwn": hintedWWN}},
			platform: rig.Object{
				"provisioningNetwork":     "Managed",
				"provisioningMACAddress":  "52:54:00:ee:00:01",
				"provisioningNetworkCIDR": "198.51.100.0/24",
				"bootstrapProvisioningIP": "198.51.100.2",
				"clusterProvisioningIP":   "198.51.100.3",
				"provisioningDHCPRange":   "198.51.100.10,198.51.100.10",
			},
		})
		s.expectBoot(redfish.PXE, uefi)
		s.expectAddress(qemu.NICName(0), "198.51.100.10")
		s.expectOnConsole("iPXE")
	})
}

// The config's names are not the guest's, and the boot NIC is the bond's second port.
const vlanOverBond = `
interfaces:
- {name: eno1, type: ethernet, state: up, mac-address: "` + otherMAC + `"}
- {name: eno2, type: ethernet, state: up, mac-address: "` + bootMAC + `"}
- name: bond0
  type: bond
  state: up
  link-aggregation: {mode: active-backup, options: {miimon: 100}, port: [eno1, eno2]}
- name: bond0.42
  type: vlan
  state: up
  vlan: {base-iface: bond0, id: 42}
  ipv4: {enabled: true, dhcp: false, address: [{ip: 192.0.2.20, prefix-length: 24}]}
`

// usedDisks has an old boot filesystem, an install disk with LVM and half of a RAID, and the RAID's other half.
func usedDisks() map[int][]qemu.Partition {
	return map[int][]qemu.Partition{
		0:          {qemu.Ext4("boot")},
		hintedDisk: {qemu.LVM, qemu.RAIDMember(0)},
		2:          {qemu.RAIDMember(1), qemu.Ext4("data")},
	}
}

func TestSlimISOByUEFIOnAVLANOverABondWithUsedDisks(t *testing.T) {
	withImage(t, func(t *testing.T, iso string) {
		trunk(t, "trunk", 42, "192.0.2.5/24")
		s := install(t, iso, scenario{
			vip: "192.0.2.5", machineNetwork: "192.0.2.0/24",
			nics:    plug(t, "trunk", otherMAC, bootMAC),
			driver:  "redfish-virtualmedia",
			network: vlanOverBond,
			host:    rig.Object{"rootDeviceHints": rig.Object{"serialNumber": hintedSerial}},

			partitions:  usedDisks(),
			oldBootDisk: "DISK0",
		})
		must.Contain(t, s.status.JSON, "holds LVM, software RAID")
		s.expectBoot(redfish.CD, uefi)
		s.expectRootOverHTTP()
		s.expectAddress("bond0.42", "192.0.2.20")
		s.expectVLAN("bond0.42", "bond0", 42)
		for _, port := range []string{qemu.NICName(0), qemu.NICName(1)} {
			if bond := s.link(port).Bond; bond != "bond0" {
				t.Errorf("%s is a port of %q, want bond0", port, bond)
			}
		}
	})
}

const vlanOverNIC = `
interfaces:
- {name: eno1, type: ethernet, state: up, mac-address: "` + bootMAC + `"}
- name: eno1.7
  type: vlan
  state: up
  vlan: {base-iface: eno1, id: 7}
  ipv6: {enabled: true, dhcp: false, autoconf: false, address: [{ip: "2001:db8::20", prefix-length: 64}]}
`

func TestSlimISOByBIOSOnAnIPv6VLAN(t *testing.T) {
	withImage(t, func(t *testing.T, iso string) {
		trunk(t, "trunk", 7, "2001:db8::5/64")
		s := install(t, iso, scenario{
			vip: "2001:db8::5", machineNetwork: "2001:db8::/64",
			nics:        plug(t, "trunk", bootMAC),
			driver:      "redfish-virtualmedia",
			network:     vlanOverNIC,
			clockOffset: -year,
			// With a partition, udev makes a folder among the by-path links.
			partitions: map[int][]qemu.Partition{hintedDisk: {qemu.Ext4("old")}},
			host: rig.Object{
				"bootMode":        "legacy",
				"rootDeviceHints": rig.Object{"deviceName": "/dev/disk/by-path/pci-0000:00:02.0-scsi-0:0:1:0"},
			},
		})
		s.expectBoot(redfish.CD, bios)
		s.expectRootOverHTTP()
		s.expectAddress("eno1.7", "2001:db8::20")
		s.expectVLAN("eno1.7", qemu.NICName(0), 7)
	})
}

const nicByName = `
interfaces:
- name: enp0s3
  type: ethernet
  state: up
  ipv4: {enabled: true, dhcp: false, address: [{ip: 192.0.2.20, prefix-length: 24}]}
`

func plainEthernet(t *testing.T) scenario {
	netns.Bridge(t, "external", "192.0.2.5/24")
	return scenario{
		vip: "192.0.2.5", machineNetwork: "192.0.2.0/24",
		nics:    plug(t, "external", bootMAC),
		driver:  "redfish-virtualmedia",
		network: nicByName,
	}
}

func TestFullISOInstallsAfterTheCDHasGone(t *testing.T) {
	withImage(t, func(t *testing.T, iso string) {
		site := plainEthernet(t)
		site.host = rig.Object{"rootDeviceHints": rig.Object{"minSizeGigabytes": 30}}
		site.flags, site.clockOffset = []string{"--full-iso"}, 5*year
		s := install(t, iso, site)
		s.expectBoot(redfish.CD, uefi)
		s.expectAddress("enp0s3", "192.0.2.20")
		if s.evidence.CD {
			t.Error("the CD was still in the drive, so the test shows nothing")
		}
		if !slices.Contains(s.evidence.Arguments, "coreos.liveiso.fromram") {
			t.Errorf("the root did not come from the CD: the kernel's arguments are %q", s.evidence.Arguments)
		}
	})
}

func TestARootOnTheCDKeepsTheAgentFromStarting(t *testing.T) {
	withImage(t, func(t *testing.T, iso string) {
		site := plainEthernet(t)
		site.host = rig.Object{"bootMode": "legacy", "rootDeviceHints": rig.Object{"wwn": hintedWWN}}
		site.flags, site.productName = []string{"--full-iso"}, "ignores-fromram"
		s, r := start(t, iso, site)
		status := r.AwaitStatus("the host to leave inspection", func(status rig.Status) bool {
			return slices.Contains([]string{"blocked", "deploying", "deployed"}, status.Host(hostName).Phase)
		})
		if host := status.Host(hostName); !strings.Contains(host.Error, "its root is on the CD") {
			t.Fatalf("the host is %s: %s", host.Phase, host.Error)
		}
		r.Await("systemd to refuse the agent", func() bool {
			return strings.Contains(s.console(), "Assertion failed for ironic-agent.service")
		})
		s.expectChanged(noDisk)
	})
}

// Any server would show the boot MAC on these ports, and the guest's agent reports only the MACs in use.
const bondWithAssignedMAC = `
interfaces:
- {name: enp0s3, type: ethernet, state: up}
- {name: enp0s4, type: ethernet, state: up}
- name: bond0
  type: bond
  state: up
  mac-address: "` + bootMAC + `"
  link-aggregation: {mode: active-backup, options: {miimon: 100}, port: [enp0s3, enp0s4]}
  ipv4: {enabled: true, dhcp: false, address: [{ip: 192.0.2.20, prefix-length: 24}]}
`

func TestWipingAllDisksTakesNoSecondBootOnABondKnownByItsPermanentMACs(t *testing.T) {
	withImage(t, func(t *testing.T, iso string) {
		netns.Bridge(t, "external", "192.0.2.5/24")
		s := install(t, iso, scenario{
			vip: "192.0.2.5", machineNetwork: "192.0.2.0/24",
			nics:      plug(t, "external", otherMAC, bootMAC),
			driver:    "redfish-virtualmedia",
			network:   bondWithAssignedMAC,
			silentBMC: true,
			host:      rig.Object{"bootMode": "legacy", "rootDeviceHints": rig.Object{"hctl": "0:0:1:0"}},
			flags:     []string{"--wipe-all-disks"},
		})
		s.expectBoot(redfish.CD, bios)
	})
}
