package bootstrapvm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/status"
)

// Destruction is a request to remove the VM.
type Destruction struct {
	Folder journal.Folder
	// Force removes a VM whose work is unfinished, or whose journal can't be had.
	Force bool
	// EndsInstall means that the journal is about to be set aside, so that what becomes of it is no news.
	EndsInstall bool
	// Remote, if set, is the daemon's address and port, for a VM whose address libvirt doesn't know.
	Remote string
	Say    func(string)
}

// lastState is what is saved of the daemon.
type lastState struct {
	status  status.Status
	journal journal.State
}

// Run saves the VM's journal, and removes all that Creation made. It returns the VM's name.
func (d Destruction) Run(ctx context.Context) (string, error) {
	if _, err := Open(d.Folder); err != nil {
		return "", err
	}
	held, err := d.Folder.LockVM()
	if err != nil {
		return "", err
	}
	defer held.Close()
	vm, err := Open(d.Folder)
	if err != nil {
		return "", err
	}
	state, err := ask(ctx, vm.LibvirtURI, func(h hypervisor) (State, error) { return h.state(vm.Machine) })
	if err != nil {
		return "", err
	}
	if state.active() || vm.HoldsJournal() {
		if err := d.retire(ctx, vm, state); err != nil {
			return "", err
		}
	}
	if err := tell(ctx, vm.LibvirtURI, func(h hypervisor) error { return h.remove(vm.Machine, d.Say) }); err != nil {
		return "", err
	}
	return vm.Machine.Name, os.Remove(vm.recordPath())
}

// retire stops the VM, and saves its journal in the state folder.
func (d Destruction) retire(ctx context.Context, vm *VM, state State) error {
	if err := d.Folder.MarkHeldBy(vm.Machine.Name); err != nil {
		return err
	}
	// The connection is made first, so that the VM stops at once after it has answered.
	return tell(ctx, vm.LibvirtURI, func(h hypervisor) error {
		left, askErr := d.fetchLastState(ctx, vm, state)
		if err := cmp.Or(context.Cause(ctx), d.checkRemovable(left, askErr)); err != nil {
			return err
		}
		if askErr == nil {
			return d.stopAndSave(h, vm, left)
		}
		d.sayOfJournal(fmt.Sprintf("warning: the journal was not saved: %v. Nothing knows now which hosts are installed, "+
			"so 'vm create' and 'serve' will refuse to run here without --reinstall", askErr))
		return h.stop(vm.Machine)
	})
}

// stopAndSave stops the VM before it saves the journal, as a VM that ran on could install a host that the saved
// journal doesn't know of. Once Ironic has stopped that can't happen, and the journal is saved first.
func (d Destruction) stopAndSave(h hypervisor, vm *VM, left lastState) error {
	if !left.journal.IronicStopped {
		if err := h.stop(vm.Machine); err != nil {
			return fmt.Errorf("%w. If it has stopped, start it with 'metalstrap vm create' before you try again, "+
				"or its journal is lost", err)
		}
	}
	if err := d.Folder.Import(left.journal); err != nil {
		return fmt.Errorf("%w. The VM is whole, and 'metalstrap vm create' starts it if it has stopped", err)
	}
	d.sayOfJournal("saved the journal as " + d.Folder.Path(journal.FileName))
	return errors.Join(left.status.SaveLast(d.Folder), h.stop(vm.Machine))
}

func (d Destruction) sayOfJournal(text string) {
	if !d.EndsInstall {
		d.Say(text)
	}
}

func (d Destruction) checkRemovable(left lastState, askErr error) error {
	switch {
	case d.Force:
		return nil
	case askErr != nil:
		return fmt.Errorf("the VM's journal, which alone says which hosts are installed, can't be saved: %w.\n"+
			"'metalstrap vm create' starts a VM that has stopped, and 'metalstrap vm log' shows its console. "+
			"--force removes it all the same, and then only --reinstall leads to a cluster", askErr)
	case left.status.Phase != status.Done:
		return fmt.Errorf("the hand-off is not finished: the daemon is %s. Wait with 'metalstrap status --wait'. "+
			"--force saves the journal and removes the VM now. A new 'vm create' then resumes if no master is installed yet, "+
			"and otherwise needs --reinstall", left.status.Phase)
	}
	return nil
}

func (d Destruction) fetchLastState(ctx context.Context, vm *VM, state State) (left lastState, err error) {
	if state != Running {
		return left, fmt.Errorf("the VM is %s", state)
	}
	endpoint := status.Endpoint{Address: d.Remote, Remote: true, CredentialsDir: string(d.Folder)}
	if d.Remote == "" {
		if endpoint, err = vm.Endpoint(ctx); err != nil {
			return left, err
		}
	}
	if left.status, err = endpoint.Status(ctx); err != nil {
		return left, err
	}
	text, err := endpoint.Journal(ctx)
	if err != nil {
		return left, err
	}
	if left.journal, err = journal.Decode(text); err != nil {
		return left, fmt.Errorf("what %s sent as its journal %w", endpoint, err)
	}
	return left, nil
}
