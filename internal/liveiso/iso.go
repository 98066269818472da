// Package liveiso reads a CoreOS live ISO, and makes changed views of it without copying it.
package liveiso

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

// ISO is a CoreOS live ISO, with its parts as they are stored in it.
type ISO struct {
	Image, Initramfs, Rootfs View
	Kernel                   Kernel
	// EmbedsNetwork reports whether the initramfs takes keyfiles from the embedded archive.
	EmbedsNetwork bool

	volume         *volume
	kernel, rootfs span
	areas          embedAreas
}

// Read finds the parts and the embed areas. Views of the result keep reading from source.
func Read(source io.ReaderAt, size int64) (*ISO, error) {
	v, err := readVolume(Whole(source, size))
	if err != nil {
		return nil, err
	}
	if _, found := v.find("images/cdboot.img"); found {
		return nil, errors.New("it is for s390x; only x86_64 and aarch64 are supported")
	}
	iso := &ISO{Image: v.image, volume: v}
	if err := iso.findParts(); err != nil {
		return nil, err
	}
	if iso.areas, err = v.embedAreas(); err != nil {
		return nil, err
	}
	var features struct {
		EmbedsNetwork bool `json:"live-initrd-network"`
	}
	if _, err := v.readIndex("coreos/features.json", &features); err != nil {
		return nil, err
	}
	iso.EmbedsNetwork = features.EmbedsNetwork
	return iso, nil
}

func (i *ISO) findParts() (err error) {
	var places [3]span
	for n, name := range []string{"vmlinuz", "initrd.img", "rootfs.img"} {
		places[n], _ = i.volume.find("images/pxeboot/" + name)
		if places[n].size == 0 {
			return fmt.Errorf("it has no images/pxeboot/%s, so it is not a whole CoreOS live ISO", name)
		}
	}
	i.kernel, i.rootfs = places[0], places[2]
	i.Initramfs, i.Rootfs = i.Image.at(places[1]), i.Image.at(i.rootfs)
	i.Kernel, err = readKernel(i.Image.at(i.kernel))
	return err
}

// InitramfsWith appends an archive to the initramfs. The kernel looks for it at a multiple of 4.
func (i *ISO) InitramfsWith(archive []byte) View {
	return slices.Concat(i.Initramfs, zeros(-i.Initramfs.Size()&3), Bytes(archive))
}
