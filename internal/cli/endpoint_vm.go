package cli

import (
	"errors"
	"net/netip"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm"
	"github.com/metalstrap/metalstrap/internal/bootstrapvm/ignition"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/journal"
)

// currentVM returns the VM that has the state folder's hosts, or nil. A VM that stays the same
// is the same value, which remembers where it answered.
func (f *endpointFlags) currentVM(state journal.Folder) (*bootstrapvm.VM, error) {
	vm, err := bootstrapvm.Open(state)
	switch {
	case errors.Is(err, bootstrapvm.ErrNoVM), err == nil && !vm.HoldsJournal():
		f.vm = nil
	case err != nil:
		return nil, err
	case f.vm == nil || f.vm.Machine.UUID != vm.Machine.UUID:
		f.vm = vm
	}
	return f.vm, nil
}

// ignitedAddress is the static address of a machine that something else booted with the output of
// 'metalstrap ignition'. That leaves a token in a state folder where no daemon has run.
func (f *endpointFlags) ignitedAddress(state journal.Folder) netip.Addr {
	if !state.Has(journal.StatusTokenFile) || state.Has(journal.FileName) {
		return netip.Addr{}
	}
	directory, err := installconfig.Load(f.directory.dir, f.directory.configPath)
	if err != nil || directory.Problems.HasErrors() {
		return netip.Addr{}
	}
	network, _ := ignition.Expected(directory)
	return network.StaticIP
}
