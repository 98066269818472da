package pxe

import (
	"bytes"
	"context"
	"debug/pe"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"

	"github.com/insomniacslk/dhcp/iana"

	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
)

// Faults are the ways in which a network boot goes wrong. Each is looked at when a boot begins.
// For a MAC that is not in the config, write another one into the config.
type Faults struct {
	NoDHCPRequest   bool // as with PXE switched off in the firmware, or the wrong cable
	NeverFetchesPXE bool // it takes a lease, as if a firewall then dropped TFTP
}

// Firmware is a server's network boot. Its Boot method is what lab.Spec.PXE takes.
type Firmware struct {
	NIC

	mu     sync.Mutex
	faults Faults
	leases []Lease
}

// SetFaults replaces the faults.
func (f *Firmware) SetFaults(faults Faults) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.faults = faults
}

// Leases returns all that were taken: a whole boot takes three.
func (f *Firmware) Leases() []Lease {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.leases)
}

// Boot goes from power-on to a kernel whose network is up.
func (f *Firmware) Boot(ctx context.Context, settings redfish.Boot) (*coreos.Boot, error) {
	client := Client{Firmware: true, Arch: iana.INTEL_X86PC}
	switch {
	case settings.UEFI:
		client.Arch = iana.EFI_X86_64
	case f.IPv6:
		return nil, errors.New("a BIOS can't boot over IPv6")
	}
	if err := f.loadIPXE(ctx, client); err != nil {
		return nil, err
	}
	client.IPXE = true
	lease, err := f.lease(ctx, client)
	if err != nil {
		return nil, err
	}
	script, err := url.Parse(lease.BootURL)
	if err != nil {
		return nil, err
	}
	device, err := f.device()
	if err != nil {
		return nil, err
	}
	ipxe := &interpreter{mac: device.HardwareAddr.String(), fetch: f.Fetch, uefi: settings.UEFI}
	if err := ipxe.chain(ctx, script); err != nil {
		return nil, err
	}
	if _, err := f.lease(ctx, Client{}); err != nil {
		return nil, err
	}
	return ipxe.booted, f.awaitRoute(ctx, script.Hostname())
}

func (f *Firmware) loadIPXE(ctx context.Context, client Client) error {
	f.mu.Lock()
	faults := f.faults
	f.mu.Unlock()
	if faults.NoDHCPRequest {
		return errors.New("the NIC has no link")
	}
	lease, err := f.lease(ctx, client)
	if err != nil {
		return err
	}
	if faults.NeverFetchesPXE {
		return errors.New("TFTP timed out")
	}
	loader, err := f.Fetch(ctx, lease.BootURL)
	if err != nil {
		return err
	}
	if builtFor(loader) != client.Arch {
		return fmt.Errorf("%s is not a program for %s", lease.BootURL, client.Arch)
	}
	return nil
}

func (f *Firmware) lease(ctx context.Context, client Client) (Lease, error) {
	lease, err := f.Lease(ctx, client)
	if err != nil {
		return lease, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.leases = append(f.leases, lease)
	if client.Firmware && lease.BootURL == "" {
		return lease, errors.New("the lease names no boot file")
	}
	return lease, nil
}

// builtFor reads the machine type of a UEFI program. Whatever isn't one is taken for a BIOS's.
func builtFor(loader []byte) iana.Arch {
	program, err := pe.NewFile(bytes.NewReader(loader))
	switch {
	case err != nil:
		return iana.INTEL_X86PC
	case program.Machine == pe.IMAGE_FILE_MACHINE_ARM64:
		return iana.EFI_ARM64
	}
	return iana.EFI_X86_64
}
