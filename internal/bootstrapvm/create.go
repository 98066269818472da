package bootstrapvm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/uuid"

	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/status"
)

// Creation is a request for a running VM.
type Creation struct {
	// VM needs no UUID.
	VM       VM
	StateDir string
	Cluster  journal.Cluster
	// Reinstall sets the journal aside.
	Reinstall bool
	// Prepare is called once the libvirt host is known to suit, and the state folder has the journal to go on from.
	Prepare func(context.Context) (Contents, error)
	Say     func(string)
}

// Run makes the VM and starts it. One that may have run before is started as it is, since it has the
// journal, and then made is false. Any other remains of an earlier run are replaced.
func (c Creation) Run(ctx context.Context) (made bool, err error) {
	held, err := lock(c.StateDir)
	if err != nil {
		return false, err
	}
	defer held.Close()
	former, err := Open(c.StateDir)
	if errors.Is(err, ErrNoVM) {
		return true, c.makeAnew(ctx, nil)
	} else if err != nil {
		return false, err
	}
	kept, err := ask(ctx, former.LibvirtURI, func(h hypervisor) (bool, error) { return c.keep(h, former) })
	if kept || err != nil {
		return false, err
	}
	return true, c.makeAnew(ctx, former)
}

// keep starts the former VM, unless it is to be replaced.
func (c Creation) keep(h hypervisor, former *VM) (kept bool, err error) {
	m := former.Machine
	state, err := h.state(m)
	switch {
	case err != nil:
		return false, err
	case !state.active() && !former.HoldsJournal(), state == Undefined && c.Reinstall:
		return false, nil
	case m.Name != c.VM.Machine.Name:
		return false, refuse("this install directory has the VM %s, of an earlier cluster: remove it with 'metalstrap vm destroy' first", m.Name)
	case c.Reinstall && !former.Reinstalls:
		return false, refuse("the VM %s exists. Leave out --reinstall to go on with it, or remove it with 'metalstrap vm destroy' first", m.Name)
	}
	if !state.active() {
		if name, err := h.missingVolume(m); err != nil {
			return false, err
		} else if name != "" {
			return false, refuse("the VM %s has lost its volume %s, and it alone knew which hosts are installed. "+
				"Run 'metalstrap vm destroy --force'; then 'metalstrap vm create --reinstall' installs EVERY control-plane host again", m.Name, name)
		}
	}
	if state != Running {
		c.Say(fmt.Sprintf("the VM is %s; starting it from the disk that it has", state))
	}
	if err := former.markJournal(); err != nil {
		return false, err
	}
	return true, h.start(m)
}

func (c Creation) makeAnew(ctx context.Context, former *VM) error {
	vm := &c.VM
	vm.stateDir, vm.Machine.UUID, vm.Reinstalls = c.StateDir, uuid.New(), c.Reinstall
	var replaced Machine
	if former != nil {
		replaced = former.Machine
	}
	if err := tell(ctx, vm.LibvirtURI, func(h hypervisor) error { return h.survey(vm.Machine, replaced, c.Say) }); err != nil {
		return err
	}
	// The open journal keeps a serve out of the state folder, until the mark does.
	local, contents, err := c.prepare(ctx)
	if err != nil {
		return err
	}
	defer local.Close()
	if former != nil {
		c.Say("removing what an earlier run left")
		if err := tell(ctx, former.LibvirtURI, func(h hypervisor) error { return h.remove(replaced, c.Say) }); err != nil {
			return err
		}
	}
	if err := vm.save(); err != nil {
		return err
	}
	c.Say("copying the images to " + vm.Machine.disks().path)
	if err := tell(ctx, vm.LibvirtURI, func(h hypervisor) error { return h.fill(vm.Machine, contents) }); err != nil {
		return err
	}
	_ = os.Remove(filepath.Join(c.StateDir, status.LastFile))
	return tell(ctx, vm.LibvirtURI, func(h hypervisor) error { return vm.firstStart(h, local) })
}

// prepare opens the journal, and gets the contents. If that fails, a journal that was set aside
// is put back, or a later create would install every host without being told to.
func (c Creation) prepare(ctx context.Context) (local *journal.Journal, contents Contents, err error) {
	path := filepath.Join(c.StateDir, journal.FileName)
	earlier, readErr := os.ReadFile(path)
	if local, err = journal.Open(journal.Options{Dir: c.StateDir, Cluster: c.Cluster, Reinstall: c.Reinstall}); err != nil {
		return nil, contents, refuseUnlessBusy(err)
	}
	if !c.Reinstall {
		err = checkNotBehind(local.State(), serviceJournal)
	}
	if err == nil {
		contents, err = c.Prepare(ctx)
	}
	if err == nil {
		return local, contents, nil
	}
	defer local.Close()
	if c.Reinstall && readErr == nil {
		err = errors.Join(err, secret.WriteFile(path, earlier))
	}
	return nil, contents, err
}

// starter is what a first start asks of libvirt.
type starter interface {
	start(Machine) error
	state(Machine) (State, error)
	undefine(Machine) error
}

// firstStart takes the mark off again if the VM is known never to have run. It is undefined
// first: started by hand, it would install hosts that the state folder knows nothing of.
func (vm *VM) firstStart(h starter, local *journal.Journal) error {
	heldBy := func(name string) error { return local.Update(func(state *journal.State) { state.HeldBy = name }) }
	if err := heldBy(vm.Machine.Name); err != nil {
		return err
	}
	err := h.start(vm.Machine)
	if err == nil {
		return nil
	}
	if state, stateErr := h.state(vm.Machine); stateErr == nil && !state.active() && h.undefine(vm.Machine) == nil {
		return errors.Join(err, heldBy(""))
	}
	return err
}

func refuseUnlessBusy(err error) error {
	if errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, syscall.ENOSPC) {
		return err
	}
	return Refusal{err}
}
