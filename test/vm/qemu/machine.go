// Package qemu is an emulated server that the lab's BMC controls.
package qemu

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/redfish"
)

// NIC is plugged into a tap device that exists already.
type NIC struct{ MAC, Tap string }

// Machine is a redfish.Machine. It boots from its CD or its first NIC. Asked to
// boot from a disk, it only counts as powered on, as no OS is ever installed.
type Machine struct {
	Dir   string // for its sockets and its console log
	NICs  []NIC
	Disks []*Disk
	// ClockOffset is how far its clock is ahead.
	ClockOffset time.Duration
	// ProductName, if set, is what its SMBIOS calls it.
	ProductName string

	mu      sync.Mutex
	boots   []redfish.Boot
	cut     context.CancelFunc
	stopped chan struct{} // closed when the power has gone
}

// PowerOn starts the emulator.
func (m *Machine) PowerOn(boot redfish.Boot) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	ctx, cut := context.WithCancel(context.Background())
	wait, err := m.start(ctx, boot)
	if err != nil {
		cut()
		return err
	}
	stopped := make(chan struct{})
	m.boots, m.cut, m.stopped = append(m.boots, boot), cut, stopped
	go func() {
		wait()
		cut()
		close(stopped)
	}()
	return nil
}

func (m *Machine) start(ctx context.Context, boot redfish.Boot) (wait func(), err error) {
	if boot.Device == redfish.Disk {
		return func() { <-ctx.Done() }, nil
	}
	arguments := m.arguments(boot)
	if boot.CD != nil {
		socket := filepath.Join(m.Dir, fmt.Sprintf("cd%d", len(m.boots)))
		if err := serveCD(ctx, socket, boot.CD); err != nil {
			return nil, fmt.Errorf("attach the CD: %w", err)
		}
		arguments = append(arguments, cdArguments(socket, boot)...)
	}
	console, err := os.OpenFile(m.consolePath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer console.Close()
	cmd := exec.CommandContext(ctx, "qemu-system-x86_64", arguments...)
	cmd.Stdout, cmd.Stderr = console, console
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return func() { _ = cmd.Wait() }, cmd.Start()
}

// PowerOff kills the emulator, and waits for its end.
func (m *Machine) PowerOff() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.cut != nil {
		m.cut()
		<-m.stopped
	}
}

// PoweredOn turns false too when the guest powers itself off.
func (m *Machine) PoweredOn() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	select {
	case <-m.stopped:
		return false
	default:
		return m.stopped != nil
	}
}

// Boots lists every time that the power came on.
func (m *Machine) Boots() []redfish.Boot {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.boots)
}

// Console returns all that the serial port and the emulator have printed.
func (m *Machine) Console() (string, error) {
	text, err := os.ReadFile(m.consolePath())
	if errors.Is(err, os.ErrNotExist) {
		return "", nil
	}
	return string(text), err
}

func (m *Machine) consolePath() string { return filepath.Join(m.Dir, "console.log") }
