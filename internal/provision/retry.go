package provision

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/metalstrap/metalstrap/internal/host"
)

// Ruling is a person's word on an install that may or may not have finished.
type Ruling string

// The rulings.
const (
	NoRuling  Ruling = ""
	Installed Ruling = "installed"
	Reinstall Ruling = "reinstall"
)

// Retry starts the named host again, with its entry in plan. No other host is touched.
// It calls accepted, which may still refuse, once the request is known to be sound.
func (f *Fleet) Retry(name string, plan []host.Host, ruling Ruling, accepted func(host.Host) error) error {
	r := f.named(name)
	if r == nil {
		return fmt.Errorf("%s is not a control-plane host of this install", name)
	}
	r.turn.Lock()
	defer r.turn.Unlock()
	defer r.share(func() { r.retrying = false })
	r.share(func() { r.retrying = true })

	corrected, err := f.correctedHost(r, plan)
	if err = errors.Join(err, checkRuling(r.entry.Record, ruling)); err != nil {
		return err
	}
	if err := accepted(corrected); err != nil {
		return err
	}
	entry := r.entry
	entry.RefusedWith = ""
	switch {
	case corrected.BootMAC != r.host.BootMAC:
		entry = f.Journal.Entry(host.ID(corrected.BootMAC))
	case ruling == Installed:
		entry.Record = entry.ConfirmInstalled()
	case ruling == Reinstall, entry.Blocked == "":
		entry.Record = entry.Reinstall()
	}
	r.share(func() {
		f.nameWorkers(plan)
		delete(f.listed, r.host.BootMAC)
		f.listed[corrected.BootMAC] = corrected.Name
		r.adopt(corrected, entry)
	})
	defer signal(r.wake)
	return r.store(host.Situation{Now: time.Now(), Host: corrected, Record: r.entry.Record})
}

func (f *Fleet) named(name string) *runner {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.IndexFunc(f.runners, func(r *runner) bool { return r.host.Name == name }); i >= 0 {
		return f.runners[i]
	}
	return nil
}

func (f *Fleet) correctedHost(r *runner, plan []host.Host) (host.Host, error) {
	i := slices.IndexFunc(plan, func(h host.Host) bool { return h.Name == r.host.Name })
	if i < 0 || plan[i].Role != r.host.Role {
		return host.Host{}, fmt.Errorf("the config no longer has %s as %s; such a change needs a restart of the daemon", r.host.Name, r.host.Role)
	}
	corrected := plan[i]
	corrected.MachineIndex = r.host.MachineIndex
	f.mu.Lock()
	defer f.mu.Unlock()
	if other, taken := f.listed[corrected.BootMAC]; taken && other != corrected.Name {
		return host.Host{}, fmt.Errorf("the daemon has the MAC %s as that of %s; such a change needs a restart of the daemon", corrected.BootMAC, other)
	}
	return corrected, nil
}

func checkRuling(record host.Record, ruling Ruling) error {
	switch {
	case record.Finished():
		return fmt.Errorf("%s is installed, and is never installed again", record.Name)
	case record.Uncertain && ruling != Installed && ruling != Reinstall:
		return fmt.Errorf("the install of %s may have finished. Look at its console, and pass --installed or --reinstall", record.Name)
	case !record.Uncertain && ruling != NoRuling:
		return fmt.Errorf("--%s is for a host whose install may or may not have finished, and %s isn't one", ruling, record.Name)
	case record.Begun() && record.Blocked == "":
		return fmt.Errorf("%s is being installed: wait until it finishes or is blocked", record.Name)
	default:
		return nil
	}
}
