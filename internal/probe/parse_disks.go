package probe

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

const (
	raidMember = "linux_raid_member"
	// maxHolds keeps a disk with many partitions to one line of a table.
	maxHolds = 6
)

// blockDevice is an entry of `lsblk --json --bytes --paths`.
type blockDevice struct {
	Name, Type, Tran         string
	Size                     int64
	Removable                bool `json:"rm"`
	Serial, WWN              string
	FSType, Label, PartLabel string
	PartType, UUID, PTUUID   string
	Children                 []blockDevice
}

func (raw rawReport) disks() []Disk {
	properties := udevProperties(raw.Udev)
	var disks []Disk
	pathCount := map[string]int{}
	for _, device := range raw.BlockDevices {
		if device.Type != "disk" || device.Size <= 0 || strings.HasPrefix(device.Name, "/dev/zram") {
			continue
		}
		disk := device.disk(properties[device.Name])
		disk.Wiped = slices.Contains(raw.Wiped, device.Name)
		pathCount[disk.LUN]++
		disks = append(disks, disk)
	}
	for i, disk := range disks {
		if pathCount[disk.LUN] == 1 {
			disks[i].LUN = ""
		}
	}
	return disks
}

// udevProperties returns each device's properties by its name.
func udevProperties(text string) map[string]map[string]string {
	devices := map[string]map[string]string{}
	for record := range strings.SplitSeq(text, "\n\n") {
		properties := map[string]string{}
		for line := range strings.SplitSeq(record, "\n") {
			key, value, _ := strings.Cut(line, "=")
			properties[key] = value
		}
		devices[properties["DEVNAME"]] = properties
	}
	return devices
}

func (d blockDevice) disk(udev map[string]string) Disk {
	disk := Disk{
		Name:          printable(d.Name),
		SizeBytes:     d.Size,
		SerialNumbers: distinct(d.Serial, udev["ID_SERIAL_SHORT"], udev["ID_SERIAL"]),
		WWNs:          distinct(d.WWN, udev["ID_WWN"]),
		// Some controllers set the removable flag on every disk in a hot-swap bay.
		Removable: d.Tran == "usb" || d.Removable && d.WWN == "",
		Holds:     d.holds(),
	}
	for _, volume := range d.volumes() {
		if volume.isBootMirror() {
			disk.HasBootMirror = true
		} else if volume.Label == "boot" {
			disk.HasBootLabel = true
		}
	}
	// Cheap USB enclosures all have one serial number and WWN, and some RAID controllers give one WWN to
	// all their volumes. So two paths must agree in all else too, down to the IDs that are on the disk.
	if d.WWN != "" && !disk.Removable {
		identity := sha256.Sum256(fmt.Append(nil, d.Size, disk.SerialNumbers, d.PTUUID, d.UUID))
		disk.LUN = fmt.Sprintf("%s-%.4x", first(disk.WWNs), identity)
	}
	return disk
}

// volumes returns the disk and its partitions. That is all that CoreOS's initramfs sees, as it
// activates neither LVM nor a software RAID that isn't its own.
func (d blockDevice) volumes() []blockDevice {
	volumes := []blockDevice{d}
	for _, child := range d.Children {
		if child.Type == "part" {
			volumes = append(volumes, child)
		}
	}
	return volumes
}

// isBootMirror knows the array by the name that Butane gives it, which mdadm stores as HOST:NAME.
func (d blockDevice) isBootMirror() bool {
	return d.FSType == raidMember && (d.Label == "boot" || strings.HasSuffix(d.Label, "md-boot"))
}

func (d blockDevice) holds() []string {
	volumes := d.volumes()
	var words []string
	if system := operatingSystem(volumes); system != "" {
		words = append(words, system)
	}
	var filesystems []string
	for _, volume := range volumes {
		if word := volume.storageSystem(); word != "" {
			words = append(words, word)
		} else if volume.FSType != "" {
			filesystems = append(filesystems, volume.filesystem())
		}
	}
	if operatingSystem(volumes) != coreOS {
		words = append(words, filesystems...)
	}
	if len(words) == 0 && len(volumes) > 1 {
		words = append(words, "partitions")
	}
	words = distinct(words...)
	if len(words) > maxHolds {
		words = append(words[:maxHolds-1], "more")
	}
	return words
}

const coreOS = "CoreOS"

func operatingSystem(volumes []blockDevice) string {
	hasPartition := func(name string) bool {
		return slices.ContainsFunc(volumes, func(d blockDevice) bool { return d.PartLabel == name })
	}
	switch {
	case hasPartition("EFI-SYSTEM") && hasPartition("boot") && hasPartition("root"),
		slices.ContainsFunc(volumes, blockDevice.isBootMirror):
		return coreOS
	case slices.ContainsFunc(volumes, func(d blockDevice) bool { return d.PartType == efiSystemPartition }):
		return "an operating system"
	}
	return ""
}

const efiSystemPartition = "c12a7328-f81f-11d2-ba4b-00a0c93ec93b"

// storageSystem names what the volume belongs to, if it isn't a plain filesystem.
func (d blockDevice) storageSystem() string {
	switch {
	case d.FSType == "LVM2_member":
		return "LVM"
	case d.FSType == raidMember:
		return "software RAID"
	case strings.HasSuffix(d.FSType, "_raid_member"):
		return "firmware RAID"
	case d.FSType == "ceph_bluestore", strings.HasPrefix(d.PartLabel, "ceph "):
		return "Ceph"
	case d.FSType == "crypto_LUKS":
		return "LUKS"
	case d.FSType == "zfs_member":
		return "ZFS"
	case strings.HasPrefix(d.FSType, "VMFS"):
		return "VMFS"
	}
	return ""
}

func (d blockDevice) filesystem() string {
	if d.Label == "" {
		return d.FSType
	}
	return fmt.Sprintf(`%s "%s"`, d.FSType, printableUpTo(32, d.Label))
}

// distinct returns the texts made printable, in their order, without repeats and empty ones.
func distinct(texts ...string) []string {
	var kept []string
	seen := map[string]bool{"": true}
	for _, text := range texts {
		text = printable(text)
		if !seen[text] {
			seen[text] = true
			kept = append(kept, text)
		}
	}
	return kept
}
