package guestimage

import (
	"archive/tar"
	"bytes"
	"context"
	"path/filepath"

	"github.com/metalstrap/metalstrap/test/lab/component"
	"github.com/metalstrap/metalstrap/test/lab/depot"
)

// ApplianceSetup is a command for the guest. It mounts the tools at /opt, gives the daemon a state folder
// that outlasts a reboot, and runs QEMU's guest agent. At the first boot it puts Ironic on PATH.
const ApplianceSetup = `/bin/sh -c 'mount -o ro,offset=2G -t squashfs /dev/vda /opt && exec /opt/setup'`

// Appliance returns the path of a raw disk that stands in for the bootstrap VM's image.
func Appliance(ctx context.Context) (string, error) {
	iso, err := ISO(ctx, QEMU)
	if err != nil {
		return "", err
	}
	ironic, err := component.IronicBin()
	if err != nil {
		return "", err
	}
	tools, err := stage{name: "appliance-tools", env: []string{"IRONIC=" + filepath.Dir(ironic)}}.build(ctx)
	if err != nil {
		return "", err
	}
	disk, err := stage{name: "appliance", env: []string{"ISO=" + iso, "TOOLS=" + tools}}.build(ctx)
	return filepath.Join(disk, "disk.raw"), err
}

// ApplianceIronicImage returns an Ironic image for the appliance's podman. Unpacking Python takes minutes in
// an emulator, so the image holds only links into /opt, which that podman mounts into every container.
func ApplianceIronicImage() (depot.Image, error) {
	const root = "/opt/ironic/root/usr/"
	headers := []tar.Header{
		{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777},
		{Typeflag: tar.TypeDir, Name: "usr/", Mode: 0o755},
		{Typeflag: tar.TypeDir, Name: "usr/local/", Mode: 0o755},
		{Typeflag: tar.TypeSymlink, Name: "usr/local/bin", Linkname: "/opt/ironic/bin"},
		{Typeflag: tar.TypeDir, Name: "etc/", Mode: 0o755},
		{Typeflag: tar.TypeSymlink, Name: "etc/ssl", Linkname: "/opt/ssl"},
	}
	for _, name := range []string{"bin", "lib", "lib64"} {
		headers = append(headers,
			tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: root + name},
			tar.Header{Typeflag: tar.TypeSymlink, Name: "usr/" + name, Linkname: root + name})
	}
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for _, header := range headers {
		if err := archive.WriteHeader(&header); err != nil {
			return depot.Image{}, err
		}
	}
	err := archive.Close()
	return depot.NewImageOfLayers("x86_64", depot.NewLayer(layer.Bytes())), err
}
