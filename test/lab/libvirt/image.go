package libvirt

import (
	"path/filepath"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

// ServeImage puts a raw disk on the mirror as a qcow2, and returns the value for bootstrapOSImage.
func ServeImage(t testing.TB, mirror *depot.Mirror, raw string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "image.qcow2")
	must.Run(t, "qemu-img", "convert", "-f", "raw", "-O", "qcow2", raw, path)
	image := []byte(must.Read(t, path))
	return mirror.Put("/bootstrap.qcow2", image) + "?sha256=" + depot.Sum(image)
}
