package coreos

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	platformBIOS = 0x00
	platformUEFI = 0xef
	bootable     = 0x88
	lastSection  = 0x91
	entrySize    = 32
)

func (v volume) catalog(catalog []byte) {
	entry := func(index int, path string) {
		at := catalog[index*entrySize:]
		at[0], at[6] = bootable, 4
		binary.LittleEndian.PutUint32(at[8:], uint32(v.extents[path].sector))
	}
	catalog[0], catalog[30], catalog[31] = 1, 0x55, 0xaa
	if _, hasBIOS := v.extents[biosLoaderPath]; hasBIOS {
		entry(1, biosLoaderPath)
		copy(catalog[2*entrySize:], []byte{lastSection, platformUEFI, 1})
		entry(3, efiImagePath)
	} else {
		catalog[1] = platformUEFI
		entry(1, efiImagePath)
	}
	binary.LittleEndian.PutUint16(catalog[28:], -(binary.LittleEndian.Uint16(catalog) + 0xaa55))
}

// findLoader does the firmware's part: the catalog must lead to the loader for the platform.
func findLoader(iso io.ReaderAt, platform byte, loaderPath string) error {
	bootRecord, err := readExtent(iso, extent{sector: bootRecordSector, size: sectorSize})
	if err != nil {
		return err
	}
	if !bytes.HasPrefix(bootRecord, []byte("\x00CD001\x01EL TORITO")) {
		return errors.New("the CD is not bootable")
	}
	catalog, err := readExtent(iso, extent{sector: uint32At(bootRecord, 71), size: sectorSize})
	if err != nil {
		return err
	}
	// Each header here is followed by one entry.
	for _, section := range [][]byte{catalog, catalog[2*entrySize:]} {
		if section[1] != platform || section[entrySize] != bootable {
			continue
		}
		loader, err := readExtent(iso, extent{sector: uint32At(section, entrySize+8), size: int64(len(loaderPath))})
		if err != nil || string(loader) == loaderPath {
			return err
		}
	}
	return fmt.Errorf("the CD's boot catalog doesn't lead to %s", loaderPath)
}
