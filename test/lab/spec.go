// Package lab simulates servers, and nothing else. Each has a Redfish BMC,
// disks, and a stand-in for Ironic's agent that learns all it knows from the
// bytes that the server boots. Tests assert on what happened to the servers.
package lab

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
)

// GiB is the unit of disk sizes.
const GiB = 1 << 30

// Spec describes a server. Start from NewSpec.
type Spec struct {
	Name   string
	NICs   []NIC // the first is the boot NIC
	Disks  []Disk
	Timing Timing

	// SerialNumber is the one in the server's DMI tables. By default it is the one that its BMC gives.
	SerialNumber string
	Architecture string // default x86_64
	CPUs         int    // default 32
	// Hostname is what DHCP calls the server. Without it, the live system takes the config's name.
	Hostname string
	// DNS holds the address of each name that the site knows. A name may begin with "*.".
	DNS map[string]string

	BMC        redfish.Options // its MACs default to the NICs'
	BMCAddress string          // where the BMC listens
	BMCTLS     bool

	// AgentAddress is where the agent listens, and what it tells Ironic.
	AgentAddress string
	// PXE fetches what a network boot starts. Without it, a network boot fails.
	PXE func(ctx context.Context, firmware redfish.Boot) (*coreos.Boot, error)
	// Dial and Listen are the live system's network. The default reaches only loopback.
	Dial   func(ctx context.Context, network, address string) (net.Conn, error)
	Listen func(network, address string) (net.Listener, error)
}

// NIC is a network interface, as the agent reports it. Nothing connects to its address.
type NIC struct {
	Name, MAC, IPv4, IPv6 string

	Unplugged bool
	// NoPermanentMAC has the agent report the MAC in use, which a keyfile may have assigned. It does so
	// for some drivers, and did for all until April 2025.
	NoPermanentMAC bool
}

// Disk is a disk, and what it holds at the start. Tests know it by its place in Spec.Disks.
type Disk struct {
	Name                                     string
	Size                                     int64
	Serial, WWN, ByPath, HCTL, Model, Vendor string
	// WWNExtension, such as 0x2a0b00000000001f, is all that tells apart the volumes of some RAID controllers.
	WWNExtension string
	// SecondPath is another name, such as /dev/sdc, under which the kernel sees the same LUN.
	SecondPath      string
	USB, Rotational bool

	LVM, Ceph  bool
	RAIDMember bool // of a software RAID
	OldCoreOS  bool // a second filesystem labelled "boot" stops a new install from booting
}

// Timing is how long things take. The zero value is an instant server whose
// agent keeps the real one's intervals.
type Timing struct {
	Firmware time.Duration // from power-on to the first read of the boot device
	Stage    time.Duration // before each of the root, the agent's image and the agent's start
	Install  time.Duration
	// MaxAgentPause, if set, caps each of the agent's waits between calls to Ironic.
	MaxAgentPause time.Duration
}

// NewSpec describes a healthy server with two NICs and two disks, /dev/sda and
// /dev/sdb. Its index, below 65,536, makes its MACs and serial numbers unique.
func NewSpec(name string, index int) Spec {
	mac := func(nic int) string { return fmt.Sprintf("52:54:00:a%d:%02x:%02x", nic, index>>8, index&0xff) }
	return Spec{
		Name: name,
		NICs: []NIC{
			{Name: "eno1", MAC: mac(0), IPv4: fmt.Sprintf("192.0.2.%d", 20+index%200)},
			{Name: "eno2", MAC: mac(1)},
		},
		Disks:        []Disk{NewDisk(index, 0, 480*GiB), NewDisk(index, 1, 960*GiB)},
		BMCAddress:   "127.0.0.1:0",
		AgentAddress: net.JoinHostPort(LoopbackAddress(), "9999"),
	}
}

// NewDisk describes the disk in one bay of one server.
func NewDisk(server, bay int, size int64) Disk {
	return Disk{
		Name:   fmt.Sprintf("/dev/sd%c", 'a'+bay),
		Size:   size,
		Serial: fmt.Sprintf("LAB%04dD%d", server, bay),
		WWN:    fmt.Sprintf("0x5000c500%04x%04x", server, bay),
		ByPath: fmt.Sprintf("/dev/disk/by-path/pci-0000:18:00.0-scsi-0:0:%d:0", bay),
		HCTL:   fmt.Sprintf("0:0:%d:0", bay),
		Model:  fmt.Sprintf("Lab SSD %d", size/GiB),
		Vendor: "ATA",
	}
}

// NewUSBDisk describes a USB stick, with the name of the disk in that bay.
func NewUSBDisk(server, bay int, size int64) Disk {
	disk := NewDisk(server, bay, size)
	disk.USB, disk.Rotational = true, true // USB bridges don't say that a disk doesn't spin.
	disk.Vendor, disk.Model, disk.WWN = "Lab", "USB Flash Drive", ""
	disk.ByPath = fmt.Sprintf("/dev/disk/by-path/pci-0000:00:14.0-usb-0:%d:1.0-scsi-0:0:0:0", bay+1)
	disk.HCTL = fmt.Sprintf("%d:0:0:0", 6+bay)
	return disk
}

// LoopbackAddress picks one of millions of 127.x addresses, so that tests that
// run side by side can use the same port numbers.
func LoopbackAddress() string {
	return fmt.Sprintf("127.%d.%d.%d", 16+rand.IntN(200), rand.IntN(256), 1+rand.IntN(254))
}
