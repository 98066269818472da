package lab

import (
	"fmt"
	"slices"
	"strings"
)

// device is one path to a disk, under the name that it has in this boot.
type device struct {
	Disk
	index int // the disk's place in Spec.Disks
	// busy means that the live system has activated the LVM or software RAID on it.
	busy bool
}

func (s *Server) nameDisks() []device {
	var devices []device
	for i, disk := range s.Spec.Disks {
		devices = append(devices, device{Disk: disk, index: i})
		if disk.SecondPath != "" {
			disk.Name = disk.SecondPath
			disk.HCTL = fmt.Sprintf("1:0:%d:0", i)
			disk.ByPath = fmt.Sprintf("/dev/disk/by-path/pci-0000:3b:00.1-fc-0x500a0980000000b1-lun-%d", i)
			devices = append(devices, device{Disk: disk, index: i})
		}
	}
	if s.Faults().DiskNamesMove {
		shift := s.History().LiveBoots() - 1
		before := slices.Clone(devices)
		for i := range devices {
			other := before[(i+shift)%len(devices)]
			devices[i].Name, devices[i].HCTL = other.Name, other.HCTL
		}
	}
	slices.SortFunc(devices, func(a, b device) int { return strings.Compare(a.Name, b.Name) })
	return devices
}

// contents returns a disk with what it holds now.
func (s *Server) contents(index int) Disk {
	disk := s.Spec.Disks[index]
	for _, write := range s.History().WritesTo(index) {
		disk.RAIDMember = false
		if write.Kind != RemoveRAID {
			disk.OldCoreOS, disk.LVM, disk.Ceph = write.Finished, false, false
		}
	}
	return disk
}

// activateVolumes does what CoreOS and the agent do by default. Both udev and the agent assemble
// arrays, each by its own mdadm.conf.
func (l *live) activateVolumes() {
	const mdadmConf, noArrays = "/etc/mdadm.conf", "\nAUTO -all\n"
	sparesRAID := strings.Contains(l.system.files[mdadmConf], noArrays) &&
		strings.Contains(l.container.files[mdadmConf], noArrays)
	sparesLVM := slices.Contains(l.system.masked, "coreos-populate-lvmdevices.service")
	for i, path := range l.disks {
		disk := l.server.contents(path.index)
		l.disks[i].busy = disk.RAIDMember && !sparesRAID || disk.LVM && !sparesLVM
	}
}

// fullWWN is what lsblk shows, and the agent's inventory.
func (d Disk) fullWWN() string { return d.WWN + strings.TrimPrefix(d.WWNExtension, "0x") }

// udevSerial is udev's ID_SERIAL for an ATA disk.
func (d Disk) udevSerial() string {
	return strings.ReplaceAll(strings.TrimSpace(d.Model+" "+d.Serial), " ", "_")
}

// blockDevice is the disk as lsblk lists it.
func (l *live) blockDevice(path device) object {
	disk := l.server.contents(path.index)
	var partitions []object
	add := func(name, fstype, label string) {
		partitions = append(partitions, object{
			"name": fmt.Sprint(path.Name, len(partitions)+1), "type": "part", "size": GiB,
			"partlabel": orNull(name), "fstype": orNull(fstype), "label": orNull(label),
		})
	}
	if disk.OldCoreOS {
		add("BIOS-BOOT", "", "")
		add("EFI-SYSTEM", "vfat", "EFI-SYSTEM")
		add("boot", "ext4", "boot")
		add("root", "xfs", "root")
	}
	if disk.LVM {
		add("", "LVM2_member", "")
	}
	if disk.RAIDMember {
		add("", "linux_raid_member", "old:0")
	}
	if disk.Ceph {
		add("", "ceph_bluestore", "")
	}
	transport := "sas"
	if disk.USB {
		transport = "usb"
	}
	return object{
		"name": path.Name, "type": "disk", "tran": transport, "size": disk.Size, "rm": disk.USB,
		"serial": orNull(disk.Serial), "wwn": orNull(disk.fullWWN()), "children": partitions,
	}
}
