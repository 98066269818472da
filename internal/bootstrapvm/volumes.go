package bootstrapvm

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/digitalocean/go-libvirt"
	"github.com/dustin/go-humanize"
	"libvirt.org/go/libvirtxml"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

// rootSize has room for the bootstrap's containers. The volume grows only as it is written.
const rootSize = 32 << 30

// Contents is what the VM is made from.
type Contents struct {
	// Image is the bootstrap VM's, a qcow2.
	Image    imagecache.File
	Ignition []byte
	Payload  *Payload
}

// fill makes the machine's pools and volumes.
func (h hypervisor) fill(m Machine, contents Contents) error {
	image, err := os.Open(contents.Image.Path)
	if err != nil {
		return err
	}
	defer image.Close()
	imageSize, err := virtualSize(image)
	if err != nil {
		return err
	}
	disks, err := h.openPool(m.disks())
	if err != nil {
		return err
	}
	if err := h.checkRoom(disks, m.PoolDir, contents.Image.Size+contents.Payload.image.Size()); err != nil {
		return err
	}
	config := bytes.NewReader(contents.Ignition)
	if err := h.upload(disks, ignitionVolume, config.Size(), config); err != nil {
		return err
	}
	if err := h.upload(disks, payloadVolume, contents.Payload.image.Size(), contents.Payload.image); err != nil {
		return err
	}
	if err := h.upload(disks, imageVolume, contents.Image.Size, image); err != nil {
		return err
	}
	root := volume(rootVolume, "qcow2", max(rootSize, imageSize))
	root.BackingStore = &libvirtxml.StorageVolumeBackingStore{
		Path: m.disks().file(imageVolume), Format: root.Target.Format,
	}
	_, err = h.createVolume(disks, root)
	return err
}

func virtualSize(image io.ReaderAt) (int64, error) {
	header := make([]byte, 32)
	if _, err := image.ReadAt(header, 0); err != nil || string(header[:4]) != "QFI\xfb" {
		return 0, refuse("the bootstrap VM's image is not a qcow2: " +
			"bootstrapOSImage takes CoreOS's qemu image, not the hosts' ISO or raw image")
	}
	return int64(binary.BigEndian.Uint64(header[24:])), nil
}

func (h hypervisor) checkRoom(disks libvirt.StoragePool, dir string, needed int64) error {
	_, capacity, _, free, err := h.StoragePoolGetInfo(disks)
	if err == nil && capacity > 0 && int64(free) < needed {
		return fmt.Errorf("%s on the libvirt host has %s free, and the VM's images take %s: make room, or pass --pool-dir",
			dir, humanize.IBytes(free), humanize.IBytes(uint64(needed)))
	}
	return err
}

func volume(name, format string, size int64) libvirtxml.StorageVolume {
	return libvirtxml.StorageVolume{
		Name:       name,
		Capacity:   &libvirtxml.StorageVolumeSize{Unit: "bytes", Value: uint64(size)},
		Allocation: &libvirtxml.StorageVolumeSize{Unit: "bytes"},
		Target: &libvirtxml.StorageVolumeTarget{
			Format: &libvirtxml.StorageVolumeTargetFormat{Type: format},
			// The Ignition and the root hold every secret of the cluster.
			Permissions: &libvirtxml.StorageVolumeTargetPermissions{Mode: "0600"},
		},
	}
}

func (h hypervisor) createVolume(
	in libvirt.StoragePool, wanted libvirtxml.StorageVolume,
) (created libvirt.StorageVol, err error) {
	text, err := wanted.Marshal()
	if err == nil {
		created, err = h.StorageVolCreateXML(in, text, 0)
	}
	if err != nil {
		return created, fmt.Errorf("create the volume %s: %w", wanted.Name, err)
	}
	return created, nil
}

func (h hypervisor) upload(in libvirt.StoragePool, name string, size int64, content io.WriterTo) error {
	created, err := h.createVolume(in, volume(name, "raw", size))
	if err != nil {
		return err
	}
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() {
		// Each read of the pipe becomes one message to libvirt.
		buffered := bufio.NewWriterSize(writer, 1<<20)
		_, err := content.WriteTo(struct{ io.Writer }{buffered})
		writer.CloseWithError(errors.Join(err, buffered.Flush()))
	}()
	if err := h.StorageVolUpload(created, reader, 0, uint64(size), 0); err != nil {
		return fmt.Errorf("upload the volume %s: %w", name, err)
	}
	return nil
}

// missingVolume names a volume that the machine needs and no longer has, if there is one.
func (h hypervisor) missingVolume(m Machine) (string, error) {
	disks, err := h.openPool(m.disks())
	if err != nil {
		return "", err
	}
	for _, name := range []string{rootVolume, imageVolume, ignitionVolume, payloadVolume} {
		if _, err := h.StorageVolLookupByName(disks, name); hasCode(err, libvirt.ErrNoStorageVol) {
			return name, nil
		} else if err != nil {
			return "", err
		}
	}
	return "", nil
}
