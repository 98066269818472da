// Package bootstrapvm makes, finds and removes the bootstrap VM, through libvirt.
//
// Two files in the install directory's state folder tie it to its VM. The record says what was
// made and where, and is written before anything is. The journal is marked as held by the VM
// before that first runs, and only the VM's own journal replaces the mark.
package bootstrapvm

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"

	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/secret"
)

const recordFormat = 1

// ErrNoVM says that no VM has been made from an install directory.
var ErrNoVM = errors.New("this install directory has no bootstrap VM")

// ErrManaged says that a VM has an install directory's hosts.
var ErrManaged = errors.New("a host has one manager at a time")

// Refusal is an error that only a change to the command or the config ends.
type Refusal struct{ error }

// Unwrap returns the reason.
func (r Refusal) Unwrap() error { return r.error }

func refuse(format string, args ...any) error { return Refusal{fmt.Errorf(format, args...)} }

// VM is the record of a bootstrap VM.
type VM struct {
	Format int `json:"format"`
	// LibvirtURI may hold a password.
	LibvirtURI string     `json:"libvirtURI"`
	Machine    Machine    `json:"machine"`
	StaticIP   netip.Addr `json:"staticIP,omitzero"`
	// VIPs are addresses that the VM may hold for a while, and that are not its own.
	VIPs []netip.Addr `json:"vips"`
	// Reinstalls says that it was made with --reinstall, so that the same command can be repeated.
	Reinstalls bool `json:"reinstalls,omitempty"`

	folder journal.Folder
	// answeredAt is where the daemon was last found.
	answeredAt netip.Addr
}

// Open reads the record in a state folder.
func Open(folder journal.Folder) (*VM, error) {
	vm := &VM{folder: folder}
	text, err := os.ReadFile(vm.recordPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoVM
	} else if err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, vm)
	if vm.Format > recordFormat {
		return nil, fmt.Errorf("%s has format %d, and this metalstrap reads up to %d: use the newer one that wrote it",
			vm.recordPath(), vm.Format, recordFormat)
	}
	if err != nil || vm.Format < 1 || vm.Machine.Name == "" {
		return nil, fmt.Errorf("%s is damaged: restore it from a copy, or remove the VM and its pools with virsh, "+
			"and then the file", vm.recordPath())
	}
	return vm, nil
}

// CheckNoVM fails while the hosts of an install directory belong to its VM.
func CheckNoVM(folder journal.Folder) error {
	vm, err := Open(folder)
	if errors.Is(err, ErrNoVM) || err == nil && !vm.HoldsJournal() {
		return nil
	} else if err != nil {
		return err
	}
	return refuse("the bootstrap VM %s manages these hosts, and %w: "+
		"follow it with 'metalstrap status', or remove it with 'metalstrap vm destroy' first", vm.Machine.Name, ErrManaged)
}

// HoldsJournal reports whether the VM may know more of the hosts than the state folder does.
func (vm *VM) HoldsJournal() bool { return vm.folder.HeldByVM() }

func (vm *VM) save() error {
	vm.Format = recordFormat
	text, err := json.MarshalIndent(vm, "", "  ")
	if err != nil {
		return err
	}
	return secret.WriteFile(vm.recordPath(), append(text, '\n'))
}

func (vm *VM) recordPath() string { return vm.folder.Path(journal.VMRecordFile) }
