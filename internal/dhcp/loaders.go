package dhcp

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/process"
)

// The iPXE builds, under the names that the cluster's own TFTP server gives them, so that a
// site's DHCP settings suit both.
const (
	biosLoader = "undionly.kpxe"
	uefiLoader = "snponly-x86_64.efi"
	armLoader  = "snponly-arm64.efi"
	// olderUEFILoader is what sites that were set up for earlier releases ask for.
	olderUEFILoader = "snponly.efi"
)

// loaderSources has, for each name that is served, the places where a distribution or Ironic's
// image keeps that build. The first that exists wins.
func loaderSources() map[string][]string {
	uefi := []string{
		"/tftpboot/snponly-x86_64.efi", "/tftpboot/snponly.efi",
		"/usr/share/ipxe/ipxe-snponly-x86_64.efi", "/usr/lib/ipxe/snponly.efi",
	}
	return map[string][]string{
		biosLoader: {"/tftpboot/undionly.kpxe", "/usr/share/ipxe/undionly.kpxe", "/usr/lib/ipxe/undionly.kpxe"},
		armLoader: {
			"/tftpboot/snponly-arm64.efi", "/tftpboot/arm64-efi/snponly.efi", "/usr/share/ipxe/arm64-efi/snponly.efi",
		},
		uefiLoader:      uefi,
		olderUEFILoader: uefi,
	}
}

func loaderFor(h host.Host) string {
	switch {
	case h.Architecture == "aarch64":
		return armLoader
	case h.BootMode == host.Legacy:
		return biosLoader
	}
	return uefiLoader
}

func (o Options) tftpRoot() string { return filepath.Join(o.Dir, "tftp") }

// gatherLoaders fills the TFTP folder from this machine, and from Ironic's image if a host needs more.
func (o Options) gatherLoaders(ctx context.Context) error {
	if err := os.MkdirAll(o.tftpRoot(), 0o755); err != nil {
		return err
	}
	for name, sources := range loaderSources() {
		if err := copyFirst(sources, filepath.Join(o.tftpRoot(), name)); err != nil {
			return err
		}
	}
	missing := o.missingLoaders()
	if missing == "" {
		return nil
	}
	if err := o.copyLoadersFromImage(ctx); err != nil {
		return fmt.Errorf("this machine lacks iPXE's %s: install the package ipxe or ipxe-bootimgs, "+
			"or put the file into %s. Ironic's image can't stand in: %w", missing, o.tftpRoot(), err)
	}
	return nil
}

func copyFirst(sources []string, target string) error {
	for _, source := range sources {
		if loader, err := os.ReadFile(source); err == nil {
			// As root, dnsmasq serves only what everyone may read.
			return renameio.WriteFile(target, loader, 0o644, renameio.IgnoreUmask())
		}
	}
	return nil
}

func (o Options) missingLoaders() string {
	var missing []string
	for _, h := range o.Hosts {
		name := loaderFor(h)
		_, err := os.Stat(filepath.Join(o.tftpRoot(), name))
		if err != nil && h.BMC.Address.BootPath == bmc.PXE && !slices.Contains(missing, name) {
			missing = append(missing, name)
		}
	}
	return strings.Join(missing, " and ")
}

// copyScript takes pairs of source and target. A file appears under its name only when whole.
const copyScript = `while [ $# -gt 0 ]; do
  if [ -f "$1" ] && [ ! -f "$2" ]; then install -m 644 "$1" "$2.part" && mv "$2.part" "$2"; fi
  shift 2
done`

func (o Options) copyLoadersFromImage(ctx context.Context) error {
	command := []string{"/bin/sh", "-c", copyScript, "copy-ipxe"}
	for name, sources := range loaderSources() {
		for _, source := range sources {
			command = append(command, source, filepath.Join(o.tftpRoot(), name))
		}
	}
	spec, err := o.inImage(ctx, process.Container{Name: "ipxe", Command: command})
	if err != nil {
		return err
	}
	output := &process.Lines{}
	spec.Output = output
	if err := process.Run(ctx, spec); err != nil {
		return fmt.Errorf("%w: %s", err, output.Last())
	}
	if missing := o.missingLoaders(); missing != "" {
		return fmt.Errorf("it has no %s", missing)
	}
	return nil
}
