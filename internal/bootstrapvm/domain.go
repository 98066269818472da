package bootstrapvm

import (
	"errors"
	"fmt"
	"strings"

	"github.com/digitalocean/go-libvirt"
)

// State is what the VM is doing.
type State string

// The states.
const (
	Undefined State = "not defined"
	ShutOff   State = "shut off"
	// Paused is also what a VM becomes when the libvirt host's disk is full.
	Paused  State = "paused"
	Running State = "running"
)

func (s State) active() bool { return s == Running || s == Paused }

func (h hypervisor) lookup(m Machine) (libvirt.Domain, State, error) {
	domain, err := h.DomainLookupByUUID(libvirt.UUID(m.UUID))
	if hasCode(err, libvirt.ErrNoDomain) {
		return domain, Undefined, nil
	} else if err != nil {
		return domain, "", err
	}
	state, _, err := h.DomainGetState(domain, 0)
	switch libvirt.DomainState(state) {
	case libvirt.DomainShutoff:
		return domain, ShutOff, err
	case libvirt.DomainPaused:
		return domain, Paused, err
	default:
		return domain, Running, err
	}
}

func (h hypervisor) state(m Machine) (State, error) {
	_, state, err := h.lookup(m)
	return state, err
}

// start makes the machine run, from any state. Its volumes must exist.
func (h hypervisor) start(m Machine) error {
	if _, err := h.openPool(m.console()); err != nil {
		return err
	}
	domain, state, err := h.lookup(m)
	switch {
	case err != nil || state == Running:
		return err
	case state == Paused:
		return h.DomainResume(domain)
	case state == Undefined:
		if domain, err = h.define(m); err != nil {
			return fmt.Errorf("define the VM: %w", err)
		}
	}
	if err := h.DomainCreate(domain); err != nil {
		return fmt.Errorf("start the VM: %w", err)
	}
	return nil
}

func (h hypervisor) define(m Machine) (libvirt.Domain, error) {
	text, err := m.xml()
	if err != nil {
		return libvirt.Domain{}, err
	}
	return h.DomainDefineXMLFlags(text, libvirt.DomainDefineValidate)
}

// stop cuts the machine's power.
func (h hypervisor) stop(m Machine) error {
	domain, state, err := h.lookup(m)
	if err == nil && state.active() {
		err = h.DomainDestroy(domain)
	}
	if err != nil {
		return fmt.Errorf("stop the VM: %w", err)
	}
	return nil
}

// undefine removes the domain, if there is one, of a machine that doesn't run.
func (h hypervisor) undefine(m Machine) error {
	domain, state, err := h.lookup(m)
	if err == nil && state != Undefined {
		err = h.DomainUndefineFlags(domain,
			libvirt.DomainUndefineNvram|libvirt.DomainUndefineManagedSave|libvirt.DomainUndefineSnapshotsMetadata)
	}
	if err != nil {
		return fmt.Errorf("undefine the VM: %w", err)
	}
	return nil
}

// remove deletes whatever exists of a machine that doesn't run.
func (h hypervisor) remove(m Machine, say func(string)) error {
	if err := h.undefine(m); err != nil {
		return err
	}
	var problems []error
	for _, p := range []pool{m.disks(), m.console()} {
		if strangers, err := h.removePool(p); err != nil {
			problems = append(problems, fmt.Errorf("remove the pool %s: %w", p.name, err))
		} else if len(strangers) > 0 {
			say(fmt.Sprintf("warning: the pool %s stays, as it holds what isn't ours: %s",
				p.name, strings.Join(strangers, ", ")))
		}
	}
	return errors.Join(problems...)
}
