package bmc

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Survey is what a BMC says about one server. It holds no secret, and its text holds no control character.
// Whatever the BMC doesn't say is left empty. Over IPMI that is all but the identity, power and boot override.
type Survey struct {
	// SystemPath is the Redfish system, such as /redfish/v1/Systems/1.
	SystemPath string `json:"systemPath,omitempty"`
	System     System `json:"system"`
	// PoweredOn is also true of a server that is starting, stopping or paused.
	PoweredOn bool `json:"poweredOn"`
	// PowerUnknown means that the BMC doesn't say whether the server is on.
	PowerUnknown bool `json:"powerUnknown,omitempty"`
	// Health is OK, Warning or Critical: the worse of the system's own and that of its parts.
	Health string `json:"health,omitempty"`
	// BootProgress is how far the server has come in booting, such as MemoryInitializationStarted or OSRunning.
	BootProgress string `json:"bootProgress,omitempty"`

	CPUs     int    `json:"cpus,omitempty"`
	CPUModel string `json:"cpuModel,omitempty"`
	// LogicalCPUs counts the threads of all CPUs.
	LogicalCPUs int `json:"logicalCPUs,omitempty"`
	// Architecture is x86_64 or aarch64.
	Architecture string `json:"architecture,omitempty"`
	MemoryBytes  int64  `json:"memoryBytes,omitempty"`

	// NICs are the server's own, in the BMC's order. A BMC may not see an add-in card.
	NICs []NIC `json:"nics,omitempty"`
	// USBMACs are the server's end of the USB link to its BMC. Some makers give every server the same one.
	USBMACs []string `json:"usbMACs,omitempty"`
	Drives  []Drive  `json:"drives,omitempty"`
	Volumes []Volume `json:"volumes,omitempty"`

	Boot Boot `json:"boot"`
	// VirtualMedia are the drives that Ironic chooses from: the system's, or else its managers'.
	VirtualMedia []VirtualDrive `json:"virtualMedia,omitempty"`
	Controller   Controller     `json:"bmc"`

	// IPMICipherSuite is the suite with which a session was opened, for Ironic's ipmi_cipher_suite.
	IPMICipherSuite string `json:"ipmiCipherSuite,omitempty"`
	// AcceptsBasicAuth means that the BMC needs no Redfish session, so a client need not leave one open.
	AcceptsBasicAuth bool `json:"acceptsBasicAuth,omitempty"`

	// Unread says why a part could not be read whole. What was read of it is kept.
	Unread map[Part]*Error `json:"unread,omitempty"`
}

// Part is a part of a survey that can be missing without failing the rest.
type Part string

// The parts.
const (
	PartController   Part = "bmc"
	PartNICs         Part = "nics"
	PartStorage      Part = "storage"
	PartVirtualMedia Part = "virtualMedia"
)

// System says which server it is. Placeholders such as "To be filled by O.E.M." are left out.
type System struct {
	Manufacturer string `json:"manufacturer"`
	Model        string `json:"model"`
	SerialNumber string `json:"serialNumber"`
	SKU          string `json:"sku,omitempty"`
	UUID         string `json:"uuid,omitempty"`
}

// String names the server so that a person can find it in a rack.
func (s System) String() string {
	name := s.Model
	maker, _, _ := strings.Cut(strings.ToLower(s.Manufacturer), " ")
	if !strings.HasPrefix(strings.ToLower(s.Model)+" ", maker+" ") {
		name = strings.TrimSpace(s.Manufacturer + " " + s.Model)
	}
	name = cmp.Or(name, "a server of unknown make")
	if s.SerialNumber != "" {
		name += ", serial number " + s.SerialNumber
	}
	if s.IsDell() && s.SKU != "" {
		name += ", service tag " + s.SKU
	}
	return name
}

// IsDell reports whether Dell made the server.
func (s System) IsDell() bool { return strings.HasPrefix(strings.ToLower(s.Manufacturer), "dell") }

// HasSerialNumber reports whether the serial number that a server's own firmware (DMI) gives is this system's.
// A Dell gives its service tag there, which its BMC calls the SKU.
func (s System) HasSerialNumber(serial string) bool {
	serial = meaningful(serial)
	return serial != "" && (strings.EqualFold(serial, s.SerialNumber) || s.IsDell() && strings.EqualFold(serial, s.SKU))
}

// Link is the state of a NIC's cable. It is empty where the BMC doesn't know, as many don't while the server is off.
type Link string

// The states of a link.
const (
	LinkUp   Link = "up"
	LinkDown Link = "down"
)

// NIC is one network port of the server.
type NIC struct {
	// MAC is in lower case with colons.
	MAC  string `json:"mac"`
	Link Link   `json:"link,omitempty"`
	// PermanentMAC is set only where it differs from MAC, as it does on a bond's port or under a virtual address.
	PermanentMAC string `json:"permanentMAC,omitempty"`
}

// NIC returns the server's own NIC that has this MAC, at present or from the factory.
func (s Survey) NIC(mac string) (NIC, bool) {
	for _, nic := range s.NICs {
		if mac != "" && (nic.MAC == mac || nic.PermanentMAC == mac) {
			return nic, true
		}
	}
	return NIC{}, false
}

// Drive is one physical disk.
type Drive struct {
	Name         string `json:"name,omitempty"`
	Model        string `json:"model,omitempty"`
	SerialNumber string `json:"serialNumber,omitempty"`
	// WWN is spelt as Linux does: 0x and lower-case digits for an NAA name, and eui. and digits for an EUI.
	WWN       string `json:"wwn,omitempty"`
	SizeBytes int64  `json:"sizeBytes"`
	// Protocol is SATA, SAS, NVMe, PCIe or USB, and MediaType is SSD or HDD.
	Protocol  string `json:"protocol,omitempty"`
	MediaType string `json:"mediaType,omitempty"`
	// State is Redfish's, such as Enabled, or StandbyOffline for a drive that its controller doesn't pass on.
	State string `json:"state,omitempty"`
	// OnRAIDController means that the drive's controller can build RAID volumes.
	OnRAIDController bool `json:"onRAIDController,omitempty"`
	// RAIDMember means that the drive is part of a volume, or a spare, so the OS doesn't see it.
	RAIDMember bool `json:"raidMember,omitempty"`
}

// Volume is a disk that a RAID controller makes of drives. One that only stands for a plain drive is left out.
type Volume struct {
	Name string `json:"name,omitempty"`
	// WWN is spelt as a Drive's. One of 32 digits is what rootDeviceHints calls wwnWithExtension.
	WWN       string `json:"wwn,omitempty"`
	SizeBytes int64  `json:"sizeBytes"`
	// RAIDType is such as RAID1.
	RAIDType string `json:"raidType,omitempty"`
	// Drives are the volume's members, as indexes into the survey's Drives.
	Drives []int `json:"drives,omitempty"`
}

// Boot is what the server boots from, and what the BMC can change about that. The values are Redfish's.
type Boot struct {
	// Mode is UEFI or Legacy.
	Mode string `json:"mode,omitempty"`
	// Override is Disabled, Once or Continuous, and Target is the device that it chooses, such as None, Pxe or Cd.
	Override string `json:"override,omitempty"`
	Target   string `json:"target,omitempty"`
	// AllowedModes and AllowedTargets are empty where the BMC doesn't list them.
	AllowedModes   []string `json:"allowedModes,omitempty"`
	AllowedTargets []string `json:"allowedTargets,omitempty"`
	// HasSecureBoot means that the BMC can switch secure boot. SecureBoot is Enabled or Disabled, for the next boot.
	HasSecureBoot bool   `json:"hasSecureBoot,omitempty"`
	SecureBoot    string `json:"secureBoot,omitempty"`
}

// Allows reports whether the boot target can be chosen. As in Ironic, a BMC that lists none allows all.
func (b Boot) Allows(target string) bool {
	return len(b.AllowedTargets) == 0 || slices.Contains(b.AllowedTargets, target)
}

// VirtualDrive is one slot for virtual media. Its image's URL is left out, since that may hold a password.
type VirtualDrive struct {
	Name       string   `json:"name"`
	MediaTypes []string `json:"mediaTypes,omitempty"`
	Inserted   bool     `json:"inserted,omitempty"`
}

// TakesCD reports whether Ironic would put an ISO into the drive.
func (d VirtualDrive) TakesCD() bool {
	return slices.Contains(d.MediaTypes, "CD") || slices.Contains(d.MediaTypes, "DVD")
}

// HasVirtualCD reports whether Ironic would find a drive for an ISO, and could have the server boot from it.
func (s Survey) HasVirtualCD() bool {
	return slices.ContainsFunc(s.VirtualMedia, VirtualDrive.TakesCD) && s.Boot.Allows("Cd")
}

// Controller is the BMC itself.
type Controller struct {
	Model    string `json:"model,omitempty"`
	Firmware string `json:"firmware,omitempty"`
	// Licence is the name of an HPE iLO's, such as "iLO Advanced".
	Licence string `json:"licence,omitempty"`
	// IsIDRAC means that the BMC has Dell's extensions, as it also does in Dell's servers under another brand.
	IsIDRAC bool `json:"isIDRAC,omitempty"`
	// MACs are the BMC's own.
	MACs []string `json:"macs,omitempty"`
	// Clock is the BMC's time as it wrote it, and ClockReadAt is this machine's at that moment.
	Clock       string    `json:"clock,omitempty"`
	ClockReadAt time.Time `json:"clockReadAt,omitzero"`
}

// HasBasicLicence reports whether the BMC is an iLO whose licence doesn't cover virtual media by URL.
func (c Controller) HasBasicLicence() bool { return strings.HasPrefix(c.Licence, "iLO Standard") }

// printable keeps a BMC's text short, and from steering the terminal.
func printable(text string) string {
	const mostRunes = 200
	runes := []rune(strings.TrimSpace(withoutControls(text)))
	return string(runes[:min(len(runes), mostRunes)])
}

func withoutControls(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}

// meaningful is printable, and leaves out what makers write where they have no value.
func meaningful(text string) string {
	text = printable(text)
	placeholders := []string{
		"", "n/a", "na", "none", "null", "unknown", "not available", "not specified", "not applicable", "default string",
		"to be filled by o.e.m", "system serial number", "123456789", "1234567890123456789", "123456789ab",
	}
	if slices.Contains(placeholders, strings.Trim(strings.ToLower(text), "0. ")) {
		return ""
	}
	return text
}
