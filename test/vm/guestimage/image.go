// Package guestimage builds, from Debian's packages, a live system that boots
// as CoreOS's does. It needs root, and keeps its work in the user's cache.
package guestimage

import (
	"context"
	"path/filepath"
)

// Platform tells Ignition where its config comes from.
type Platform string

const (
	// Metal takes the config that is embedded in the ISO or the initramfs.
	Metal Platform = "metal"
	// QEMU takes the config from fw_cfg.
	QEMU Platform = "qemu"
)

// BootFailed is what the initramfs prints on the serial port when it gives up.
const BootFailed = "guest: BOOT FAILED"

// ISO returns the path of the live ISO, which it builds unless it is cached.
// The same file boots as a raw disk under a BIOS.
func ISO(ctx context.Context, platform Platform) (string, error) {
	debian, err := stage{name: "debian", inputs: []string{"debian-unpack.sh"}}.build(ctx)
	if err != nil {
		return "", err
	}
	live, err := stage{name: "live", inputs: []string{"init.sh"}, env: []string{"DEBIAN=" + debian}}.build(ctx)
	if err != nil {
		return "", err
	}
	iso, err := stage{name: "iso", env: []string{"LIVE=" + live, "PLATFORM=" + string(platform)}}.build(ctx)
	if err != nil {
		return "", err
	}
	return filepath.Join(iso, "live.iso"), nil
}
