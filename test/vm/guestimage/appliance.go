package guestimage

import (
	"context"
	"path/filepath"

	"github.com/metalstrap/metalstrap/test/lab/component"
)

// ApplianceSetup is a command for the guest. It puts Ironic on PATH, and runs QEMU's guest agent.
// It removes iptables, for which the guest's kernel has no modules.
const ApplianceSetup = `/bin/sh -c 'rm -f /usr/sbin/ip*tables; mount -o ro,offset=1G -t squashfs /dev/vda /opt && exec /opt/setup'`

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
