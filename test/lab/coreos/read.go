package coreos

import (
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

// OpenFile finds a file of an ISO by its usual name, such as "images/pxeboot/rootfs.img".
// The error wraps fs.ErrNotExist if there is none.
func OpenFile(iso io.ReaderAt, name string) (*io.SectionReader, error) {
	place, err := locate(iso, name)
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(iso, place.sector*sectorSize, place.size), nil
}

// ReadFile returns all of a file that OpenFile finds, with one read.
func ReadFile(iso io.ReaderAt, name string) ([]byte, error) {
	place, err := locate(iso, name)
	if err != nil {
		return nil, err
	}
	return readExtent(iso, place)
}

func locate(iso io.ReaderAt, name string) (extent, error) {
	descriptor, err := readExtent(iso, extent{sector: primarySector, size: sectorSize})
	if err != nil {
		return extent{}, err
	}
	place := parseRecord(descriptor[156:])
	steps := strings.Split(strings.TrimPrefix(name, "/"), "/")
	for i, step := range steps {
		directory, err := readExtent(iso, place)
		if err != nil {
			return extent{}, err
		}
		var found bool
		if place, found = lookUp(directory, shortName(step, i < len(steps)-1)); !found {
			return extent{}, fmt.Errorf("%s on the CD: %w", name, fs.ErrNotExist)
		}
	}
	return place, nil
}

func lookUp(directory []byte, name string) (extent, bool) {
	for at := 0; at < len(directory); {
		entry := directory[at:]
		if entry[0] == 0 {
			at += sectorSize - at%sectorSize
			continue
		}
		if len(entry) >= 33+len(name) && int(entry[32]) == len(name) && string(entry[33:][:len(name)]) == name {
			return parseRecord(entry), true
		}
		at += int(entry[0])
	}
	return extent{}, false
}

func parseRecord(entry []byte) extent {
	return extent{sector: uint32At(entry, 2), size: uint32At(entry, 10)}
}

func uint32At(data []byte, offset int) int64 {
	return int64(binary.LittleEndian.Uint32(data[offset:]))
}

func readExtent(iso io.ReaderAt, place extent) ([]byte, error) {
	content := make([]byte, place.size)
	if n, err := iso.ReadAt(content, place.sector*sectorSize); n < len(content) {
		return nil, fmt.Errorf("read the CD at sector %d: %w", place.sector, err)
	}
	return content, nil
}
