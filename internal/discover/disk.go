package discover

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
)

// Disk is a drive or a RAID volume.
type Disk struct {
	SerialNumber string `json:"serialNumber"`
	WWN          string `json:"wwn"`
	SizeBytes    int64  `json:"sizeBytes"`
	Model        string `json:"model,omitempty"`
	// Kind is such as "NVMe SSD" or "RAID1 volume".
	Kind string `json:"kind,omitempty"`
	// Unusable says why the system can't be installed on it, and is empty for a candidate.
	Unusable string `json:"unusable,omitempty"`
	// Hints name the disk as Linux will see it. They are empty where the BMC's identifiers may not be Linux's.
	Hints host.Hints `json:"rootDeviceHints,omitzero"`

	// media is SSD or HDD, or empty if that isn't known.
	media    string
	isVolume bool
}

// Size is the disk's size for a person to read.
func (d Disk) Size() string {
	if d.SizeBytes <= 0 {
		return "unknown size"
	}
	return humanize.IBytes(uint64(d.SizeBytes))
}

// String describes the disk so that a person can tell it from the others.
func (d Disk) String() string {
	parts := []string{d.Size(), d.Kind, d.Model}
	if d.SerialNumber != "" {
		parts = append(parts, "serial number "+d.SerialNumber)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

const (
	ssd = "SSD"
	hdd = "HDD"
)

// disksOf lists the volumes and then the drives.
func disksOf(s bmc.Survey) []Disk {
	disks := []Disk{}
	membersUnknown := false
	inVolume := map[int]bool{}
	for _, v := range s.Volumes {
		disks = append(disks, volumeDisk(v, s.Drives))
		membersUnknown = membersUnknown || len(v.Drives) == 0
		for _, i := range v.Drives {
			inVolume[i] = true
		}
	}
	strayMembers := 0
	for i, d := range s.Drives {
		if d.RAIDMember && !inVolume[i] {
			strayMembers++
		}
	}
	// One stray member beside a volume is its spare. Otherwise the OS sees a disk that the BMC doesn't list.
	if !membersUnknown && strayMembers > min(1, len(s.Volumes)) {
		disks = append(disks, Disk{Kind: "RAID volume that the BMC doesn't describe", isVolume: true})
	}
	for _, d := range s.Drives {
		disks = append(disks, driveDisk(d, membersUnknown))
	}
	return withoutSharedHints(disks)
}

func volumeDisk(v bmc.Volume, drives []bmc.Drive) Disk {
	disk := Disk{WWN: v.WWN, SizeBytes: v.SizeBytes, Model: v.Name, Hints: volumeHints(v), isVolume: true}
	for _, i := range v.Drives {
		if disk.media != hdd {
			disk.media = cmp.Or(mediaOf(drives[i]), disk.media)
		}
	}
	disk.Kind = strings.Join(strings.Fields(v.RAIDType+" "+disk.media+" volume"), " ")
	if v.SizeBytes > 0 && v.SizeBytes < host.MinimumDiskSize {
		disk.Unusable, disk.Hints = "too small", host.Hints{}
	}
	return disk
}

// volumeHints uses a volume's NAA name, which the controller also gives Linux. udev's plain WWN is only the first
// half of a long one, and all the volumes of a controller may share that. An NVMe volume has several kinds of
// name, and the BMC's may not be the one that Linux prefers.
func volumeHints(v bmc.Volume) host.Hints {
	switch digits, isNAA := strings.CutPrefix(v.WWN, "0x"); {
	case isNAA && len(digits) == 32:
		return host.Hints{WWNWithExtension: v.WWN}
	case isNAA:
		return host.Hints{WWN: v.WWN}
	}
	return host.Hints{}
}

func driveDisk(d bmc.Drive, membersUnknown bool) Disk {
	disk := Disk{
		SerialNumber: d.SerialNumber, WWN: d.WWN, SizeBytes: d.SizeBytes, Model: d.Model,
		Kind: strings.TrimSpace(d.Protocol + " " + d.MediaType), media: mediaOf(d),
	}
	switch {
	case d.RAIDMember:
		disk.Unusable = "a RAID member"
	case d.Protocol == "USB":
		disk.Unusable = "on USB"
	case slices.Contains([]string{"StandbyOffline", "StandbySpare", "UnavailableOffline", "Disabled"}, d.State):
		disk.Unusable = "not passed on to the OS (" + d.State + ")"
	case d.SizeBytes > 0 && d.SizeBytes < host.MinimumDiskSize:
		disk.Unusable = "too small"
	case membersUnknown && d.OnRAIDController:
		// It may be a member of the volume whose members the BMC doesn't name.
	default:
		disk.Hints = driveHints(d)
	}
	return disk
}

func mediaOf(d bmc.Drive) string {
	switch {
	case d.MediaType == ssd, d.MediaType == "" && isNVMe(d):
		return ssd
	case d.MediaType == "":
		return ""
	}
	return hdd
}

func isNVMe(d bmc.Drive) bool { return d.Protocol == "NVMe" || d.Protocol == "PCIe" }

// plainSerial is a serial number that udev leaves as it is.
var plainSerial = regexp.MustCompile(`^\w[\w.+-]*$`)

// driveHints uses the serial number of a SATA or NVMe drive, which has only one. The rest can't be relied on:
//   - A SAS drive's label, which its BMC shows, may have fewer characters than Linux reads from it.
//   - A RAID controller presents an NVMe drive as SCSI, and may make up another serial number for it.
//   - The WWN that a BMC shows for a drive is often the address of its port, or one that the controller gave it.
func driveHints(d bmc.Drive) host.Hints {
	direct := !d.OnRAIDController && (isNVMe(d) || d.Protocol == "")
	if (d.Protocol == "SATA" || direct) && plainSerial.MatchString(d.SerialNumber) {
		return host.Hints{SerialNumber: d.SerialNumber}
	}
	return host.Hints{}
}

// withoutSharedHints drops an identifier that two disks have, since it names neither.
func withoutSharedHints(disks []Disk) []Disk {
	count := map[string]int{}
	for _, d := range disks {
		count[strings.ToLower(cmp.Or(d.SerialNumber, d.WWN))]++
	}
	for i, d := range disks {
		if count[strings.ToLower(cmp.Or(d.SerialNumber, d.WWN))] > 1 {
			disks[i].Hints = host.Hints{}
		}
	}
	return disks
}

func candidates(disks []Disk) []Disk {
	return slices.DeleteFunc(slices.Clone(disks), func(d Disk) bool { return d.Unusable != "" })
}
