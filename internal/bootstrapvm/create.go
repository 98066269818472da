package bootstrapvm

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/google/uuid"

	"github.com/metalstrap/metalstrap/internal/journal"
)

// Creation is a request for a running VM.
type Creation struct {
	// VM needs no UUID.
	VM VM
	// Journal says which journal the VM resumes from. Its folder holds the VM's record too.
	Journal journal.Options
	// Prepare is called once the libvirt host is known to suit, with the journal open and not yet committed.
	Prepare func(context.Context, *journal.Journal) (Contents, error)
	Say     func(string)
}

// Run makes the VM and starts it. One that may have run before is started as it is, since it has the
// journal, and Prepare is not called. Any other remains of an earlier run are replaced.
func (c Creation) Run(ctx context.Context) error {
	held, err := c.Journal.Folder.LockVM()
	if err != nil {
		return err
	}
	defer held.Close()
	former, err := Open(c.Journal.Folder)
	if errors.Is(err, ErrNoVM) {
		return c.makeAnew(ctx, nil)
	} else if err != nil {
		return err
	}
	kept, err := ask(ctx, former.LibvirtURI, func(h hypervisor) (bool, error) { return c.keep(h, former) })
	if kept || err != nil {
		return err
	}
	return c.makeAnew(ctx, former)
}

// keep starts the former VM, unless it is to be replaced.
func (c Creation) keep(h hypervisor, former *VM) (kept bool, err error) {
	m := former.Machine
	state, err := h.state(m)
	switch {
	case err != nil:
		return false, err
	case !state.active() && !former.HoldsJournal(), state == Undefined && c.Journal.Reinstall:
		return false, nil
	case m.Name != c.VM.Machine.Name:
		return false, refuse("this install directory has the VM %s, of an earlier cluster: "+
			"remove it with 'metalstrap vm destroy' first", m.Name)
	case c.Journal.Reinstall && !former.Reinstalls:
		return false, refuse("the VM %s exists. Leave out --reinstall to resume with it, "+
			"or remove it with 'metalstrap vm destroy' first", m.Name)
	}
	if !state.active() {
		if name, err := h.missingVolume(m); err != nil {
			return false, err
		} else if name != "" {
			return false, refuse("the VM %s has lost its volume %s, and it alone knew which hosts are installed. "+
				"Run 'metalstrap vm destroy --force'; then 'metalstrap vm create --reinstall' "+
				"installs EVERY control-plane host again", m.Name, name)
		}
	}
	if state != Running {
		c.Say(fmt.Sprintf("the VM is %s; starting it from the disk that it has", state))
	}
	if err := former.folder.MarkHeldBy(m.Name); err != nil {
		return false, err
	}
	return true, h.start(m)
}

func (c Creation) makeAnew(ctx context.Context, former *VM) error {
	vm := &c.VM
	vm.folder, vm.Machine.UUID, vm.Reinstalls = c.Journal.Folder, uuid.New(), c.Journal.Reinstall
	var replaced Machine
	if former != nil {
		replaced = former.Machine
	}
	survey := func(h hypervisor) error { return h.survey(vm.Machine, replaced, c.Say) }
	if err := tell(ctx, vm.LibvirtURI, survey); err != nil {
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
		remove := func(h hypervisor) error { return h.remove(replaced, c.Say) }
		if err := tell(ctx, former.LibvirtURI, remove); err != nil {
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
	return tell(ctx, vm.LibvirtURI, func(h hypervisor) error { return vm.firstStart(h, local) })
}

// prepare opens the journal and gets the contents. It commits the journal only if that worked, so that
// a --reinstall that made nothing doesn't let a later create install every host without being told to.
func (c Creation) prepare(ctx context.Context) (local *journal.Journal, contents Contents, err error) {
	if local, err = journal.Open(c.Journal); err != nil {
		return nil, contents, refuseUnlessBusy(err)
	}
	if contents, err = c.Prepare(ctx, local); err == nil {
		err = local.Commit()
	}
	if err != nil {
		return nil, contents, errors.Join(err, local.Close())
	}
	return local, contents, nil
}

// starter is what a first start asks of libvirt.
type starter interface {
	start(Machine) error
	state(Machine) (State, error)
	undefine(Machine) error
}

// firstStart takes the mark off again if the VM is known never to have run. It is undefined
// first: started with virsh, it would install hosts that the state folder knows nothing of.
func (vm *VM) firstStart(h starter, local *journal.Journal) error {
	heldBy := func(name string) error { return local.Update(func(state *journal.State) { state.HeldBy = name }) }
	if err := heldBy(vm.Machine.Name); err != nil {
		return err
	}
	err := h.start(vm.Machine)
	if err == nil {
		return nil
	}
	state, stateErr := h.state(vm.Machine)
	if stateErr == nil && !state.active() && h.undefine(vm.Machine) == nil {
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
