package bootstrapvm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/digitalocean/go-libvirt"
)

// streamEndTimeout is how long libvirt may take to mark the end of a download whose bytes have all arrived.
const streamEndTimeout = 2 * time.Second

// consolePollInterval is how often a followed console is read.
const consolePollInterval = 500 * time.Millisecond

// Console copies all that the VM has written to its serial port.
// With follow, it goes on until the VM stops or ctx ends.
func (vm *VM) Console(ctx context.Context, out io.Writer, follow bool) error {
	err := tell(ctx, vm.LibvirtURI, func(h hypervisor) error {
		log, err := h.consoleLog(vm.Machine)
		if err != nil {
			return err
		}
		var offset uint64
		for ctx.Err() == nil {
			// The state is read first, so that the last words of a VM that stops are not missed.
			state, err := h.state(vm.Machine)
			if err != nil {
				return err
			}
			offset, err = vm.copyConsole(ctx, h, log, offset, out)
			if err != nil || !follow || !state.active() {
				return err
			}
			time.Sleep(consolePollInterval)
		}
		return nil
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

// copyConsole copies what is new since offset, and returns where the next copy begins.
func (vm *VM) copyConsole(
	ctx context.Context, h hypervisor, log libvirt.StorageVol, offset uint64, out io.Writer,
) (uint64, error) {
	_, size, _, err := h.StorageVolGetInfo(log)
	if err != nil {
		return offset, fmt.Errorf("read the VM's console: %w", err)
	}
	if size < offset {
		offset = 0 // libvirt has rotated the log
	}
	if size == offset {
		return offset, nil
	}
	read := func() ([]byte, error) { return download(ctx, vm.LibvirtURI, log, offset, size-offset) }
	text, err := backoff.Retry(ctx, read, backoff.WithMaxTries(3))
	if err != nil {
		return offset, fmt.Errorf("read the VM's console: %w", err)
	}
	_, err = out.Write(text)
	return offset + uint64(len(text)), err
}

// download has a connection of its own, and counts the bytes itself: go-libvirt never
// closes the stream of a download, and deadlocks when libvirt marks its end twice.
func download(ctx context.Context, uri string, volume libvirt.StorageVol, offset, length uint64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return ask(ctx, uri, func(h hypervisor) ([]byte, error) {
		reader, writer := io.Pipe()
		defer reader.Close()
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			writer.CloseWithError(h.StorageVolDownload(volume, writer, offset, length, 0))
		}()
		text, err := io.ReadAll(io.LimitReader(reader, int64(length)))
		// libvirtd 9.0 has crashed just after a client hung up on it, so the download is left time to end.
		select {
		case <-ended:
		case <-time.After(streamEndTimeout):
		}
		return text, err
	})
}
