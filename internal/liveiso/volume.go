package liveiso

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"path"
	"strings"
)

const (
	sectorSize      = 2048
	firstDescriptor = 16 * sectorSize

	// A live ISO has 4 descriptors, a dozen directories of one sector, and indexes of under 1 KB.
	maxDescriptors      = 16
	maxDirectorySectors = 256
	maxMetadataSize     = 64 << 10

	bootDescriptor       = 0
	primaryDescriptor    = 1
	jolietDescriptor     = 2
	terminatorDescriptor = 255

	directoryFlag   = 0x02
	multiExtentFlag = 0x80
	recordFixedSize = 33
)

// volume is the ISO 9660 structure of an image.
type volume struct {
	image View
	// files holds the primary tree by short name, such as COREOS/KARGS.JSO.
	files map[string]span
	// trees holds the descriptor of each directory tree.
	trees []span
	// directories holds every sector of those trees' directories.
	directories []span
	// catalog is El Torito's boot catalog.
	catalog span
}

func readVolume(image View) (*volume, error) {
	v := &volume{image: image, files: map[string]span{}}
	for i := range int64(maxDescriptors) {
		place := span{firstDescriptor + i*sectorSize, sectorSize}
		descriptor, err := v.read(place)
		if err != nil {
			return nil, fmt.Errorf("no ISO 9660 volume descriptor: %w", err)
		}
		if string(descriptor[1:6]) != "CD001" {
			return nil, errors.New("it is not an ISO 9660 image")
		}
		switch descriptor[0] {
		case bootDescriptor:
			v.catalog = span{uint32At(descriptor, 71) * sectorSize, sectorSize}
		case primaryDescriptor, jolietDescriptor:
			v.trees = append(v.trees, place)
			if err := v.walk(record(descriptor[156:190]).place(), "", descriptor[0] == primaryDescriptor); err != nil {
				return nil, err
			}
		case terminatorDescriptor:
			return v, nil
		}
	}
	return nil, errors.New("its volume descriptors have no end")
}

func (v *volume) walk(directory span, prefix string, primary bool) error {
	for offset := directory.offset; offset < directory.end(); offset += sectorSize {
		if len(v.directories) == maxDirectorySectors {
			return errors.New("its directories loop, or are far more than a live ISO has")
		}
		place := span{offset, sectorSize}
		v.directories = append(v.directories, place)
		sector, err := v.read(place)
		if err != nil {
			return fmt.Errorf("directory %q: %w", prefix, err)
		}
		for entry := range records(sector) {
			if err := v.visit(entry, prefix, primary); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *volume) visit(entry record, prefix string, primary bool) error {
	if entry.name() == "\x00" || entry.name() == "\x01" { // itself and its parent
		return nil
	}
	name := path.Join(prefix, shortName(entry.name()))
	switch {
	case entry.has(multiExtentFlag):
		return fmt.Errorf("%q is split into several extents, as files over 4 GiB are", name)
	case entry.has(directoryFlag):
		return v.walk(entry.place(), name, primary)
	case entry.place().size > 0 && !entry.place().within(v.all()):
		return fmt.Errorf("%q: %w", name, errOutside)
	case primary:
		v.files[name] = entry.place()
	}
	return nil
}

func (v *volume) all() span { return span{0, v.image.Size()} }

// find looks a file up by its usual name, such as coreos/kargs.json.
func (v *volume) find(name string) (span, bool) {
	steps := strings.Split(name, "/")
	for i, step := range steps {
		steps[i] = shortName(step)
	}
	place, found := v.files[path.Join(steps...)]
	return place, found
}

// shortName gives the 8.3 spelling, on which every ISO 9660 level agrees.
func shortName(name string) string {
	stem, extension, _ := strings.Cut(strings.ToUpper(strings.TrimSuffix(name, ";1")), ".")
	return strings.TrimSuffix(stem[:min(len(stem), 8)]+"."+extension[:min(len(extension), 3)], ".")
}

var errOutside = errors.New("it lies outside the image, which may have been cut short")

// read returns a copy of a small structure.
func (v *volume) read(place span) ([]byte, error) {
	if !place.within(v.all()) {
		return nil, errOutside
	}
	if place.size > maxMetadataSize {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", place.size, maxMetadataSize)
	}
	data := make([]byte, place.size)
	_, err := v.image.ReadAt(data, place.offset)
	return data, err
}

// record is one entry of a directory.
type record []byte

// records yields the entries of one sector. Padding, or anything malformed, ends them.
func records(sector []byte) iter.Seq[record] {
	return func(yield func(record) bool) {
		for rest := sector; len(rest) > recordFixedSize; {
			size := int(rest[0])
			if size < recordFixedSize+int(rest[32]) || size > len(rest) || !yield(rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}

func (r record) name() string       { return string(r[recordFixedSize:][:r[32]]) }
func (r record) has(flag byte) bool { return r[25]&flag != 0 }
func (r record) place() span        { return span{uint32At(r, 2) * sectorSize, uint32At(r, 10)} }

func uint32At(data []byte, offset int) int64 { return int64(binary.LittleEndian.Uint32(data[offset:])) }
func uint64At(data []byte, offset int) int64 { return int64(binary.LittleEndian.Uint64(data[offset:])) }
