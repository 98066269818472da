package dhcp

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
)

// podmanScript stands in for podman, which needs more privilege than tests have. It runs the
// container's command here, with a folder in place of the image's /tftpboot.
const podmanScript = `#!/bin/bash
[ "$1" = run ] || exit 0
while [ "$1" != -- ]; do [ "$1" = --entrypoint ] && program=$2; shift; done
shift 2
exec "$program" "${@/#\/tftpboot/$(dirname "$0")}"
`

func TestAMissingLoaderComesFromIronicsImage(t *testing.T) {
	image := t.TempDir()
	t.Setenv("PATH", image+":"+os.Getenv("PATH"))
	t.Setenv("INVOCATION_ID", "")
	if err := os.WriteFile(filepath.Join(image, "podman"), []byte(podmanScript), 0o755); err != nil {
		t.Fatal(err)
	}
	options := Options{
		Dir:   filepath.Join(t.TempDir(), "a folder; $HOME"),
		Hosts: []host.Host{{Architecture: "aarch64", BMC: bmc.Access{Address: bmc.Address{BootPath: bmc.PXE}}}},
		Image: func(context.Context) (string, error) { return "ironic", nil },
	}
	err := options.gatherLoaders(t.Context())
	if err == nil || !strings.Contains(err.Error(), "it has no snponly-arm64.efi") {
		t.Errorf("from an image without it: %v", err)
	}
	if err := os.WriteFile(filepath.Join(image, "snponly-arm64.efi"), []byte("loader"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := options.gatherLoaders(t.Context()); err != nil {
		t.Fatal(err)
	}
	info, err := os.Stat(filepath.Join(options.tftpRoot(), armLoader))
	if err != nil || info.Mode() != 0o644 || info.Size() != 6 {
		t.Errorf("got %v, %v", info, err)
	}
}
