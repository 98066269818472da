package qemu

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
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

// fingerprint hashes the place and content of all that isn't a hole.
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
		fmt.Fprintln(hash, start)
		if _, err := io.Copy(hash, io.NewSectionReader(file, start, end-start)); err != nil {
			return "", err
		}
	}
}
