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
	"path/filepath"

	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/lockfile"
	"github.com/metalstrap/metalstrap/internal/secret"
)

const (
	recordFile   = "vm.json"
	recordFormat = 1
)

// ErrNoVM says that no VM has been made from an install directory.
var ErrNoVM = errors.New("this install directory has no bootstrap VM")

// Refusal is an error that only a change to the command or the config ends.
type Refusal struct{ error }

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

	stateDir string
	// answeredAt is where the daemon was last found.
	answeredAt netip.Addr
}

// Open reads the record in a state folder.
func Open(stateDir string) (*VM, error) {
	vm := &VM{stateDir: stateDir}
	text, err := os.ReadFile(vm.recordPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoVM
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, vm); vm.Format > recordFormat {
		return nil, fmt.Errorf("%s has format %d, and this metalstrap reads up to %d: use the newer one that wrote it", vm.recordPath(), vm.Format, recordFormat)
	} else if err != nil || vm.Format < 1 || vm.Machine.Name == "" {
		return nil, fmt.Errorf("%s is damaged: restore it from a copy, or remove the VM and its pools with virsh, and then the file", vm.recordPath())
	}
	return vm, nil
}

// CheckNoVM fails while the hosts of an install directory belong to its VM.
func CheckNoVM(stateDir string) error {
	vm, err := Open(stateDir)
	if errors.Is(err, ErrNoVM) || err == nil && !vm.HoldsJournal() {
		return nil
	} else if err != nil {
		return err
	}
	return refuse("the bootstrap VM %s manages these hosts, and a host has one manager at a time: "+
		"follow it with 'metalstrap status', or remove it with 'metalstrap vm destroy' first", vm.Machine.Name)
}

// HoldsJournal reports whether the VM may know more of the hosts than the state folder does.
func (vm *VM) HoldsJournal() bool {
	state, err := journal.Read(vm.journalPath())
	return err != nil || state.HeldBy != ""
}

// markJournal records that the VM holds the journal. A damaged one needs no mark to be refused.
func (vm *VM) markJournal() error {
	state, err := journal.Read(vm.journalPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) || state.HeldBy != "" {
		return nil
	}
	state.HeldBy = vm.Machine.Name
	return state.Write(vm.journalPath())
}

func (vm *VM) save() error {
	vm.Format = recordFormat
	text, err := json.MarshalIndent(vm, "", "  ")
	if err != nil {
		return err
	}
	return secret.WriteFile(vm.recordPath(), append(text, '\n'))
}

func (vm *VM) recordPath() string  { return filepath.Join(vm.stateDir, recordFile) }
func (vm *VM) journalPath() string { return filepath.Join(vm.stateDir, journal.FileName) }

// lock keeps a second create or destroy away.
func lock(stateDir string) (*os.File, error) {
	return lockfile.Take(filepath.Join(stateDir, "vm.lock"), "another 'metalstrap vm' is at work in this install directory")
}
