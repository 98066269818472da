package ignition

import (
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Names at the root of a Disk.
const (
	DiskBinary = "metalstrap"
	// DiskCache is an image cache. It is optional.
	DiskCache = "cache"
)

// plainPath needs no quoting in a unit, or in a list for sha256sum.
var plainPath = regexp.MustCompile(`^[\w./-]+$`)

// Disk is a read-only disk of the VM with the binary and the images, which keeps the config small.
type Disk struct {
	// Device is its path in the VM, as /dev/disk/by-label/METALSTRAP.
	Device string
	// Sums has the SHA-256 of each file by its path on the disk. The cache's blobs need none.
	Sums map[string]string
}

func (d document) addDisk(disk *Disk, binary Binary) error {
	if disk == nil {
		return nil
	}
	if !plainPath.MatchString(disk.Device) {
		return fmt.Errorf("%q can't be the path of the VM's disk", disk.Device)
	}
	sums := map[string]string{DiskBinary: binary.SHA256}
	maps.Copy(sums, disk.Sums)
	var list []byte
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		if !fs.ValidPath(name) || !plainPath.MatchString(name) {
			return fmt.Errorf("%q can't be a file on the VM's disk", name)
		}
		list = fmt.Appendf(list, "%s  %s\n", sums[name], name)
	}
	d.write(InstallDir+"/disk.sha256", private, list)
	d.write(readDiskScript, executable, []byte(embedded("bootstrap/read-disk.sh")))
	d.define(mountUnit, strings.Replace(embedded("bootstrap/"+mountUnit), "@DEVICE@", disk.Device, 1))
	d.enable(diskUnit, embedded("bootstrap/"+diskUnit))
	return nil
}
