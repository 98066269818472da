package bootstrapvm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/digitalocean/go-libvirt"
)

// Console copies all that the VM has written to its serial port. With follow, it goes on until the VM stops or ctx ends.
func (vm *VM) Console(ctx context.Context, out io.Writer, follow bool) error {
	err := tell(ctx, vm.LibvirtURI, func(h hypervisor) error {
		log, err := h.consoleLog(vm.Machine)
		for offset := uint64(0); err == nil && ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
			// The state is read first, so that the last words of a VM that stops are not missed.
			var state State
			if state, err = h.state(vm.Machine); err == nil {
				offset, err = h.copyFrom(log, offset, out)
			}
			if !follow || !state.active() {
				break
			}
		}
		return err
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (h hypervisor) consoleLog(m Machine) (log libvirt.StorageVol, err error) {
	found, err := h.StoragePoolLookupByUUID(libvirt.UUID(m.console().uuid))
	if err == nil {
		err = h.startPool(found)
	}
	if err == nil {
		log, err = h.StorageVolLookupByName(found, consoleVolume)
	}
	if hasCode(err, libvirt.ErrNoStoragePool, libvirt.ErrNoStorageVol) {
		return log, errors.New("the VM has no console log, as it has never started: run 'metalstrap vm create'")
	}
	return log, err
}

// copyFrom returns where the next copy begins.
func (h hypervisor) copyFrom(log libvirt.StorageVol, offset uint64, out io.Writer) (uint64, error) {
	_, size, _, err := h.StorageVolGetInfo(log)
	if err == nil && size < offset {
		offset = 0 // libvirt has rotated the log
	}
	if err == nil && size > offset {
		err = h.StorageVolDownload(log, out, offset, size-offset, 0)
	}
	if err != nil {
		return offset, fmt.Errorf("read the VM's console: %w", err)
	}
	return size, nil
}
