package coreos

import (
	"cmp"
	"encoding/binary"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
)

const sectorSize = 2048

// Where the structures are, in sectors. Each directory takes one, and the files follow.
const (
	primarySector = 16 + iota
	bootRecordSector
	terminatorSector
	littlePathSector
	bigPathSector
	catalogSector
	firstDirectorySector
)

// extent is the place of a file or directory.
type extent struct {
	sector, size int64
	isDirectory  bool
}

// volume is an ISO 9660 level 1 file system with an El Torito catalog.
type volume struct {
	directories []string
	extents     map[string]extent
	sectors     int64
}

func writeVolume(out io.Writer, parts []part) error {
	if _, err := out.Write(layOut(parts).head()); err != nil {
		return err
	}
	for _, p := range parts {
		if _, err := io.Copy(out, p.content); err != nil {
			return err
		}
		if _, err := out.Write(make([]byte, -p.size&(sectorSize-1))); err != nil {
			return err
		}
	}
	return nil
}

func layOut(parts []part) volume {
	v := volume{directories: []string{"."}, extents: map[string]extent{}, sectors: firstDirectorySector}
	for _, p := range parts {
		for name := path.Dir(p.path); !slices.Contains(v.directories, name); name = path.Dir(name) {
			v.directories = append(v.directories, name)
		}
	}
	// A path table lists directories by depth, then by name.
	slices.SortFunc(v.directories, func(a, b string) int {
		return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), strings.Compare(strings.ToUpper(a), strings.ToUpper(b)))
	})
	for _, name := range v.directories {
		v.extents[name] = extent{v.sectors, sectorSize, true}
		v.sectors++
	}
	for _, p := range parts {
		v.extents[p.path] = extent{v.sectors, p.size, false}
		v.sectors += (p.size + sectorSize - 1) / sectorSize
	}
	return v
}

// head is everything before the first file.
func (v volume) head() []byte {
	head := make([]byte, (firstDirectorySector+len(v.directories))*sectorSize)
	sector := func(number int64) []byte { return head[number*sectorSize:][:sectorSize] }
	littleTable := v.pathTable(binary.LittleEndian)
	v.describe(sector(primarySector), len(littleTable))
	copy(sector(bootRecordSector), "\x00CD001\x01EL TORITO SPECIFICATION")
	binary.LittleEndian.PutUint32(sector(bootRecordSector)[71:], catalogSector)
	copy(sector(terminatorSector), "\xffCD001\x01")
	copy(sector(littlePathSector), littleTable)
	copy(sector(bigPathSector), v.pathTable(binary.BigEndian))
	v.catalog(sector(catalogSector))
	for _, name := range v.directories {
		copy(sector(v.extents[name].sector), v.directory(name))
	}
	return head
}

func (v volume) describe(descriptor []byte, pathTableSize int) {
	copy(descriptor, "\x01CD001\x01")
	copy(descriptor[8:], strings.Repeat(" ", 64))
	copy(descriptor[40:], Label)
	putBoth(descriptor[80:], v.sectors)
	copy(descriptor[120:], "\x01\x00\x00\x01\x01\x00\x00\x01\x00\x08\x08\x00") // volume 1 of 1, sectors of 2048
	putBoth(descriptor[132:], int64(pathTableSize))
	binary.LittleEndian.PutUint32(descriptor[140:], littlePathSector)
	binary.BigEndian.PutUint32(descriptor[148:], bigPathSector)
	copy(descriptor[156:], record("\x00", v.extents["."]))
	descriptor[881] = 1
}

func (v volume) pathTable(order binary.AppendByteOrder) []byte {
	var table []byte
	for _, directory := range v.directories {
		name := strings.ToUpper(path.Base(directory))
		if directory == "." {
			name = "\x00"
		}
		table = order.AppendUint32(append(table, byte(len(name)), 0), uint32(v.extents[directory].sector))
		table = order.AppendUint16(table, uint16(slices.Index(v.directories, path.Dir(directory))+1))
		table = append(append(table, name...), make([]byte, len(name)%2)...)
	}
	return table
}

func (v volume) directory(directory string) []byte {
	children := map[string]extent{"\x00": v.extents[directory], "\x01": v.extents[path.Dir(directory)]}
	for name, place := range v.extents {
		if name != "." && path.Dir(name) == directory {
			children[shortName(path.Base(name), place.isDirectory)] = place
		}
	}
	var records []byte
	for _, name := range slices.Sorted(maps.Keys(children)) {
		records = append(records, record(name, children[name])...)
	}
	return records
}

// shortName is a name as level 1 spells it.
func shortName(name string, isDirectory bool) string {
	stem, extension, _ := strings.Cut(strings.ToUpper(name), ".")
	if isDirectory {
		return stem
	}
	return stem + "." + extension[:min(len(extension), 3)] + ";1"
}

func record(name string, place extent) []byte {
	entry := make([]byte, (34+len(name))&^1)
	entry[0] = byte(len(entry))
	putBoth(entry[2:], place.sector)
	putBoth(entry[10:], place.size)
	copy(entry[18:], []byte{125, 1, 1}) // 1 January 2025
	if place.isDirectory {
		entry[25] = 2
	}
	copy(entry[28:], []byte{1, 0, 0, 1, byte(len(name))})
	copy(entry[33:], name)
	return entry
}

func putBoth(field []byte, value int64) {
	binary.LittleEndian.PutUint32(field, uint32(value))
	binary.BigEndian.PutUint32(field[4:], uint32(value))
}
