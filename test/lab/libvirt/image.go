package libvirt

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/depot"
)

// ServeImage puts a raw disk on the mirror as a qcow2, and returns the value for bootstrapOSImage.
func ServeImage(t testing.TB, mirror *depot.Mirror, raw string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "image.qcow2")
	if output, err := exec.Command("qemu-img", "convert", "-f", "raw", "-O", "qcow2", raw, path).CombinedOutput(); err != nil {
		t.Fatalf("qemu-img: %v: %s", err, output)
	}
	image, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return mirror.Put("/bootstrap.qcow2", image) + "?sha256=" + depot.Sum(image)
}
