package qemu

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Disk is a SCSI disk in a sparse file.
type Disk struct {
	Path, Serial, WWN string
	Size              int64
	// Partitions are what a used disk holds. There may be four.
	Partitions []Partition

	original string
}

// Create makes the file, with data at both ends, where a wipe would strike.
func (d *Disk) Create() error {
	file, err := os.Create(d.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	data := bytes.Repeat([]byte("precious"), 8<<10)
	for _, offset := range []int64{0, d.Size - int64(len(data))} {
		if _, err := file.WriteAt(data, offset); err != nil {
			return err
		}
	}
	if len(d.Partitions) > 0 {
		if err := writePartitions(file, d.Partitions); err != nil {
			return err
		}
	}
	d.original, err = d.fingerprint()
	return err
}

// Changed reports whether the file differs from the one that Create made.
func (d *Disk) Changed() (bool, error) {
	now, err := d.fingerprint()
	return now != d.original, err
}

// fingerprint hashes the place and content of each sector that isn't all zeros. What counts as a hole
// is no guide, as space that is only reserved turns into data when it is read.
func (d *Disk) fingerprint() (string, error) {
	file, err := os.Open(d.Path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	for end := int64(0); ; {
		start, err := file.Seek(end, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return string(hash.Sum(nil)), nil
		} else if err != nil {
			return "", err
		}
		if end, err = file.Seek(start, unix.SEEK_HOLE); err != nil {
			return "", err
		}
		for offset := start; offset < end; offset += sectorSize {
			var sector [sectorSize]byte
			if _, err := file.ReadAt(sector[:], offset); err != nil {
				return "", err
			}
			if sector != [sectorSize]byte{} {
				fmt.Fprintln(hash, offset)
				hash.Write(sector[:])
			}
		}
	}
}
