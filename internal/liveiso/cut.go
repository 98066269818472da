package liveiso

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// cut is a run of whole sectors that is taken out of an image.
type cut struct{ span }

// move returns where an offset is once the cut is made.
func (c cut) move(offset int64) int64 { return offset - min(max(offset-c.offset, 0), c.size) }

// moveSector rewrites a sector number that is stored in both byte orders.
func (c cut) moveSector(field []byte) {
	sector := uint32(c.move(uint32At(field, 0)*sectorSize) / sectorSize)
	binary.LittleEndian.PutUint32(field, sector)
	binary.BigEndian.PutUint32(field[4:], sector)
}

// remover corrects every structure that points past a file which is about to be cut out.
// The root lies between other files, so the image cannot simply end before it.
type remover struct {
	volume
	file span
	cut  cut
}

// without returns an image that is valid, and no longer lists file, once the cut is made.
func (v *volume) without(file span) (View, cut, error) {
	wholeSectors := (file.size + sectorSize - 1) &^ (sectorSize - 1)
	r := &remover{volume: *v, file: file, cut: cut{span{file.offset, wholeSectors}}}
	if !r.cut.within(v.all()) {
		return nil, cut{}, fmt.Errorf("the end of its root: %w", errOutside)
	}
	// The tools that build live ISOs write these first, and so path tables need no change.
	for _, place := range slices.Concat(v.trees, v.directories, []span{v.catalog}) {
		if place.end() > file.offset {
			return nil, cut{}, errors.New("a directory or the boot catalog lies behind its root")
		}
	}
	if v.catalog.size == 0 {
		return nil, cut{}, errors.New("it has no El Torito boot catalog")
	}
	// Trees may share a directory, which must move only once.
	directories := slices.SortedFunc(slices.Values(v.directories), func(a, b span) int { return int(a.offset - b.offset) })
	for _, step := range []struct {
		places []span
		change func([]byte) error
	}{
		{v.trees, r.descriptor},
		{slices.Compact(directories), r.directory},
		{[]span{v.catalog}, r.bootCatalog},
		{[]span{{0, blockSize}}, r.masterBootRecord},
		{[]span{{blockSize, blockSize}}, r.partitionTables},
	} {
		for _, place := range step.places {
			if err := r.edit(place, step.change); err != nil {
				return nil, cut{}, err
			}
		}
	}
	return r.image, r.cut, nil
}

func (r *remover) edit(place span, change func([]byte) error) error {
	data, err := r.read(place)
	if err != nil {
		return err
	}
	if err := change(data); err != nil {
		return err
	}
	r.image = r.image.replace(place, Bytes(data))
	return nil
}

func (r *remover) descriptor(descriptor []byte) error {
	r.cut.moveSector(descriptor[80:]) // the volume's size
	return nil
}

func (r *remover) directory(sector []byte) error {
	var kept []byte
	for entry := range records(sector) {
		if entry.place() == r.file {
			continue
		}
		if entry.place().overlaps(r.cut.span) {
			return fmt.Errorf("%q shares sectors with its root", entry.name())
		}
		r.cut.moveSector(entry[2:])
		kept = append(kept, entry...)
	}
	clear(sector[copy(sector, kept):])
	return nil
}

func (r *remover) bootCatalog(catalog []byte) error {
	const (
		entrySize                  = 32
		bootable                   = 0x88
		sectionHeader, finalHeader = 0x90, 0x91
		platformBIOS               = 0
	)
	platform := catalog[1]
	for entry := range slices.Chunk(catalog[entrySize:], entrySize) {
		switch entry[0] {
		case sectionHeader, finalHeader:
			platform = entry[1]
		case bootable:
			offset := uint32At(entry, 8) * sectorSize
			// ISOLINUX has its own address written into it, and into the master boot record.
			if platform == platformBIOS && offset >= r.cut.offset {
				return errors.New("the BIOS boot loader lies behind its root")
			}
			binary.LittleEndian.PutUint32(entry[8:], uint32(r.cut.move(offset)/sectorSize))
		}
	}
	return nil
}
