package bootstrapvm

import (
	"path"

	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"
)

// The VM's volumes.
const (
	imageVolume    = "image.qcow2"
	rootVolume     = "root.qcow2"
	ignitionVolume = "config.ign"
	payloadVolume  = "payload.iso"
	consoleVolume  = "console.log"
)

const (
	payloadSerial = "metalstrap"
	// DefaultPoolDir is where the stock installer keeps its VM too.
	DefaultPoolDir = "/var/lib/libvirt/openshift-images"
	// consoleDir is the only place where SELinux lets libvirt write a log.
	consoleDir = "/var/log/libvirt/qemu"
)

// Machine is the VM's hardware.
type Machine struct {
	Name string `json:"name"`
	// UUID is new at each creation. It alone tells our domain and pools from others of the same name.
	UUID         uuid.UUID `json:"uuid"`
	Architecture string    `json:"architecture"`
	Emulated     bool      `json:"emulated,omitempty"`
	MemoryMiB    uint      `json:"memoryMiB"`
	CPUs         uint      `json:"cpus"`
	// NICs has the external one first.
	NICs    []NIC  `json:"nics"`
	PoolDir string `json:"poolDir"`
}

// NIC is a network card, and the bridge that it is plugged into.
type NIC struct {
	Bridge string `json:"bridge"`
	MAC    string `json:"mac"`
}

func (m Machine) disks() pool { return m.pool(m.Name, m.PoolDir) }

// console is a pool so that the log can be read and removed through libvirt, from another machine too.
func (m Machine) console() pool { return m.pool(m.Name+"-console", consoleDir) }

func (m Machine) pool(name, parent string) pool {
	folder := path.Join(parent, name+"-"+m.UUID.String()[:8])
	return pool{name: name, uuid: uuid.NewSHA1(m.UUID, []byte(name)), path: folder}
}

func (m Machine) domainType() string {
	if m.Emulated {
		return "qemu"
	}
	return "kvm"
}

func (m Machine) xml() (string, error) {
	domain := libvirtxml.Domain{
		Type: m.domainType(), Name: m.Name, UUID: m.UUID.String(),
		Description: "Made by 'metalstrap vm create'. It knows which hosts are installed: " +
			"remove it with 'metalstrap vm destroy'.",
		Memory:   &libvirtxml.DomainMemory{Value: m.MemoryMiB, Unit: "MiB"},
		VCPU:     &libvirtxml.DomainVCPU{Value: m.CPUs},
		CPU:      &libvirtxml.DomainCPU{Mode: "host-passthrough"},
		OS:       &libvirtxml.DomainOS{Type: &libvirtxml.DomainOSType{Type: "hvm", Arch: m.Architecture, Machine: "q35"}},
		Features: &libvirtxml.DomainFeatureList{ACPI: &libvirtxml.DomainFeature{}},
		SysInfo: []libvirtxml.DomainSysInfo{{FWCfg: &libvirtxml.DomainSysInfoFWCfg{
			Entry: []libvirtxml.DomainSysInfoEntry{{Name: "opt/com.coreos/config", File: m.disks().file(ignitionVolume)}},
		}}},
		Devices: m.devices(),
	}
	if m.Emulated {
		// The default emulated CPU is older than RHCOS accepts.
		domain.CPU.Mode = "maximum"
	}
	if m.Architecture == "aarch64" {
		domain.OS.Type.Machine, domain.OS.Firmware = "virt", "efi"
	}
	return domain.Marshal()
}

func (m Machine) devices() *libvirtxml.DomainDeviceList {
	root, payload := m.disk(rootVolume, "qcow2", "vda"), m.disk(payloadVolume, "raw", "vdb")
	root.Boot = &libvirtxml.DomainDeviceBoot{Order: 1}
	payload.ReadOnly, payload.Serial = &libvirtxml.DomainDiskReadOnly{}, payloadSerial
	devices := &libvirtxml.DomainDeviceList{
		Disks: []libvirtxml.DomainDisk{root, payload},
		Serials: []libvirtxml.DomainSerial{{
			Source: &libvirtxml.DomainChardevSource{Pty: &libvirtxml.DomainChardevSourcePty{}},
			Log:    &libvirtxml.DomainChardevLog{File: m.console().file(consoleVolume), Append: "on"},
		}},
		// The guest agent tells the address that DHCP gave.
		Channels: []libvirtxml.DomainChannel{{
			Source: &libvirtxml.DomainChardevSource{UNIX: &libvirtxml.DomainChardevSourceUNIX{}},
			Target: &libvirtxml.DomainChannelTarget{
				VirtIO: &libvirtxml.DomainChannelTargetVirtIO{Name: "org.qemu.guest_agent.0"},
			},
		}},
		RNGs: []libvirtxml.DomainRNG{{
			Model:   "virtio",
			Backend: &libvirtxml.DomainRNGBackend{Random: &libvirtxml.DomainRNGBackendRandom{Device: "/dev/urandom"}},
		}},
	}
	for _, nic := range m.NICs {
		devices.Interfaces = append(devices.Interfaces, libvirtxml.DomainInterface{
			MAC:    &libvirtxml.DomainInterfaceMAC{Address: nic.MAC},
			Source: &libvirtxml.DomainInterfaceSource{Bridge: &libvirtxml.DomainInterfaceSourceBridge{Bridge: nic.Bridge}},
			Model:  &libvirtxml.DomainInterfaceModel{Type: "virtio"},
		})
	}
	return devices
}

func (m Machine) disk(volume, format, device string) libvirtxml.DomainDisk {
	return libvirtxml.DomainDisk{
		Device: "disk",
		Driver: &libvirtxml.DomainDiskDriver{Name: "qemu", Type: format},
		Source: &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{File: m.disks().file(volume)}},
		Target: &libvirtxml.DomainDiskTarget{Dev: device, Bus: "virtio"},
	}
}
