package bootstrapvm

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm/ignition"
	"github.com/metalstrap/metalstrap/internal/bootstrapvm/iso9660"
	"github.com/metalstrap/metalstrap/internal/imagecache"
)

// Payload is the VM's read-only disk, which brings what is too large for fw_cfg.
type Payload struct {
	// Disk tells the Ignition where to find it, and what to expect.
	Disk  ignition.Disk
	image *iso9660.Image
}

// NewPayload lays out a disk with the binary, and a cache of just the given entries.
func NewPayload(binary ignition.Binary, cacheDir string, entries []imagecache.Entry) (*Payload, error) {
	files := map[string]string{ignition.DiskBinary: binary.Path}
	sums := map[string]string{ignition.DiskBinary: binary.SHA256}
	for _, name := range imagecache.Paths(entries) {
		onDisk, source := path.Join(ignition.DiskCache, name), filepath.Join(cacheDir, name)
		files[onDisk] = source
		// The daemon checks a blob against its name.
		if imagecache.ValidSum(path.Base(name)) {
			continue
		}
		content, err := os.ReadFile(source)
		if err != nil {
			return nil, err
		}
		sums[onDisk] = fmt.Sprintf("%x", sha256.Sum256(content))
	}
	image, err := iso9660.New("METALSTRAP", files)
	return &Payload{ignition.Disk{Device: "/dev/disk/by-id/virtio-" + payloadSerial, Sums: sums}, image}, err
}
