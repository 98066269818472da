package iso9660

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
)

var little, big = binary.LittleEndian, binary.BigEndian

func sectorsOf(size int) uint32 { return uint32((size + sectorSize - 1) / sectorSize) }

func padding(size int) []byte { return make([]byte, -size&(sectorSize-1)) }

func padded(data []byte) []byte { return append(data, padding(len(data))...) }

// both32 and both16 encode a number in each byte order, as the format wants.
func both32(n uint32) []byte { return big.AppendUint32(little.AppendUint32(nil, n), n) }
func both16(n uint16) []byte { return big.AppendUint16(little.AppendUint16(nil, n), n) }

// encodeHead returns all that comes before the first file.
func encodeHead(label string, folders []*node, sectors uint32) []byte {
	table := pathTable(folders, little)
	head := slices.Concat(
		make([]byte, descriptorSector*sectorSize),
		descriptor(label, folders[0], sectors, len(table)),
		padded([]byte("\xffCD001\x01")),
		padded(table),
		padded(pathTable(folders, big)),
	)
	for _, folder := range folders {
		head = append(head, directory(folder)...)
	}
	return head
}

// descriptor is the primary volume descriptor of ECMA-119, section 8.4.
func descriptor(label string, root *node, sectors uint32, pathTableSize int) []byte {
	d := make([]byte, sectorSize)
	copy(d, "\x01CD001\x01")
	copy(d[8:], fmt.Sprintf("%32s%-32.32s", "", label))
	copy(d[80:], both32(sectors))
	copy(d[120:], slices.Concat(both16(1), both16(1), both16(sectorSize), both32(uint32(pathTableSize))))
	little.PutUint32(d[140:], pathTableSector)
	big.PutUint32(d[148:], pathTableSector+sectorsOf(pathTableSize))
	copy(d[156:], record(root, root.name))
	copy(d[190:813], bytes.Repeat([]byte(" "), 623))
	copy(d[813:], bytes.Repeat([]byte("0000000000000000\x00"), 4))
	d[881] = 1
	return d
}

func pathTable(folders []*node, order binary.AppendByteOrder) (table []byte) {
	for _, folder := range folders {
		table = append(table, byte(len(folder.name)), 0)
		table = order.AppendUint16(order.AppendUint32(table, folder.sector), folder.parent.number)
		table = append(append(table, folder.name...), make([]byte, len(folder.name)%2)...)
	}
	return table
}

func directory(folder *node) []byte {
	records := append(record(folder, "\x00"), record(folder.parent, "\x01")...)
	for _, child := range folder.sorted() {
		next := record(child, child.name)
		// No record may cross the end of a sector.
		if len(records)%sectorSize+len(next) > sectorSize {
			records = padded(records)
		}
		records = append(records, next...)
	}
	return padded(records)
}

func record(n *node, name string) []byte {
	const folderFlag = 2
	epoch, flags := []byte{70, 1, 1, 0, 0, 0, 0}, byte(0)
	if n.children != nil {
		flags = folderFlag
	}
	r := slices.Concat([]byte{0, 0}, both32(n.sector), both32(n.size), epoch, []byte{flags, 0, 0}, both16(1),
		[]byte{byte(len(name))}, []byte(name), make([]byte, 1-len(name)%2))
	r[0] = byte(len(r))
	return r
}
