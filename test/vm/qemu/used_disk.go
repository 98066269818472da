package qemu

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"strings"
)

// The tools that make LVM and software RAID need block devices, and would act on this machine's kernel.
// So their headers are written here, and the guest's real tools are what reads them.

const (
	sectorSize    = 512
	partitionSize = 16 << 20
)

// Partition fills the part of a disk's file that begins at offset.
type Partition func(file *os.File, offset int64) error

// writePartitions writes an MBR, and the partitions that it lists.
func writePartitions(file *os.File, partitions []Partition) error {
	const firstEntry, entrySize, linux = 446, 16, 0x83
	table := make([]byte, sectorSize)
	copy(table[sectorSize-2:], "\x55\xaa")
	for i, fill := range partitions {
		offset := int64(i+1) * partitionSize
		entry := table[firstEntry+i*entrySize:]
		entry[4] = linux
		binary.LittleEndian.PutUint32(entry[8:], uint32(offset/sectorSize))
		binary.LittleEndian.PutUint32(entry[12:], partitionSize/sectorSize)
		if err := fill(file, offset); err != nil {
			return err
		}
	}
	return writeAt(file, 0, table)
}

func writeAt(file *os.File, offset int64, data []byte) error {
	_, err := file.WriteAt(data, offset)
	return err
}

// Ext4 is a filesystem with a label.
func Ext4(label string) Partition {
	return func(file *os.File, offset int64) error {
		options := fmt.Sprintf("offset=%d,nodiscard", offset)
		size := fmt.Sprintf("%dk", partitionSize>>10)
		output, err := exec.Command("mkfs.ext4", "-q", "-F", "-L", label, "-E", options, file.Name(), size).CombinedOutput()
		if err != nil {
			return fmt.Errorf("mkfs.ext4: %w: %s", err, output)
		}
		return nil
	}
}

// RAIDMember is member 0 or 1 of a RAID 1, with the superblock that the kernel calls mdp_superblock_1.
func RAIDMember(member uint32) Partition {
	const members, dataStart = 2, 2048
	const dataSectors = partitionSize/sectorSize - dataStart
	block := make([]byte, 256+2*members)
	for offset, value := range map[int]uint32{
		0:   0xa92b4efc,  // magic
		4:   1,           // major_version
		72:  1,           // level
		80:  dataSectors, // size
		92:  members,     // raid_disks
		128: dataStart,   // data_offset
		136: dataSectors, // data_size
		144: 8,           // super_offset
		160: member,      // dev_number
		200: 1,           // events
		220: members,     // max_dev
		256: 1 << 16,     // dev_roles: 0 and 1
	} {
		binary.LittleEndian.PutUint32(block[offset:], value)
	}
	// With resync_offset left at 0 the array is dirty, so to assemble it is to write to both members.
	copy(block[16:], "an old array ID")
	copy(block[32:], "old:data")
	copy(block[168:], fmt.Sprint("member ", member))
	var sum uint64
	for i := 0; i < len(block); i += 4 {
		sum += uint64(binary.LittleEndian.Uint32(block[i:]))
	}
	binary.LittleEndian.PutUint32(block[216:], uint32(sum)+uint32(sum>>32))
	return func(file *os.File, offset int64) error { return writeAt(file, offset+8*sectorSize, block) }
}

const volumeGroup = `old {
id = "vvvvvv-vvvv-vvvv-vvvv-vvvv-vvvv-vvvvvv"
seqno = 1
format = "lvm2"
status = ["RESIZEABLE", "READ", "WRITE"]
extent_size = 8192
max_lv = 0
max_pv = 0
physical_volumes {
pv0 {
id = "pppppp-pppp-pppp-pppp-pppp-pppp-pppppp"
status = ["ALLOCATABLE"]
dev_size = 32768
pe_start = 2048
pe_count = 3
}
}
logical_volumes {
root {
id = "llllll-llll-llll-llll-llll-llll-llllll"
status = ["READ", "WRITE", "VISIBLE"]
segment_count = 1
segment1 {
start_extent = 0
extent_count = 3
type = "striped"
stripe_count = 1
stripes = ["pv0", 0]
}
}
}
}
contents = "Text Format Volume Group"
version = 1
` + "\x00"

// LVM is the only physical volume of a group that has one logical volume.
func LVM(file *os.File, offset int64) error {
	const metadataStart, dataStart = 4096, 1 << 20
	const metadataSize = dataStart - metadataStart
	order := binary.LittleEndian

	label := make([]byte, sectorSize)
	copy(label, "LABELONE")
	order.PutUint64(label[8:], 1)   // its own sector
	order.PutUint32(label[20:], 32) // where the volume's header begins
	copy(label[24:], "LVM2 001"+strings.Repeat("p", 32))
	order.PutUint64(label[64:], partitionSize)
	order.PutUint64(label[72:], dataStart)
	order.PutUint64(label[104:], metadataStart)
	order.PutUint64(label[112:], metadataSize)
	order.PutUint32(label[16:], lvmChecksum(label[20:]))

	header := make([]byte, sectorSize)
	copy(header[4:], " LVM2 x[5A%r0N*>")
	order.PutUint32(header[20:], 1) // version
	order.PutUint64(header[24:], metadataStart)
	order.PutUint64(header[32:], metadataSize)
	order.PutUint64(header[40:], sectorSize) // the text follows this header
	order.PutUint64(header[48:], uint64(len(volumeGroup)))
	order.PutUint32(header[56:], lvmChecksum([]byte(volumeGroup)))
	order.PutUint32(header, lvmChecksum(header[4:]))

	return errors.Join(
		writeAt(file, offset+sectorSize, label),
		writeAt(file, offset+metadataStart, append(header, volumeGroup...)),
	)
}

// lvmChecksum is CRC-32 with LVM's own start value, and without the usual inversions.
func lvmChecksum(data []byte) uint32 {
	return ^crc32.Update(^uint32(0xf597a6cf), crc32.IEEETable, data)
}
