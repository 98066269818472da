package rig

import (
	"errors"
	"fmt"
	"time"

	"github.com/metalstrap/metalstrap/test/lab"
)

// CheckInstalled fails unless the host runs from disk, which got its role's
// Ignition in exactly one finished install, and no other disk was written.
func (h *Host) CheckInstalled(disk int) error {
	history := h.History()
	var faults []error
	fault := func(format string, args ...any) {
		faults = append(faults, fmt.Errorf(h.Name+" "+format, args...))
	}
	for _, write := range history.Writes {
		if write.Disk != disk {
			fault("had a write (%s) to disk %d, and only disk %d is ours", write.Kind, write.Disk, disk)
		}
	}
	switch installs := history.FinishedInstalls(); {
	case len(installs) != 1:
		fault("was installed %d times", len(installs))
	case installs[0].Ignition != Ignition(h.Role):
		fault("got the Ignition %q", installs[0].Ignition)
	}
	if history.State != lab.Installed {
		fault("is %s", history.State)
	}
	if image := h.BMC.Inserted(); image != "" {
		fault("still has %s in its drive", image)
	}
	return errors.Join(faults...)
}

// CheckUntouched fails if the host's BMC was asked to change anything.
func (h *Host) CheckUntouched() error {
	if writes := h.BMC.Writes(); len(writes) > 0 {
		return fmt.Errorf("%s's BMC saw %d writes, the first being %s", h.Name, len(writes), writes[0].What)
	}
	return nil
}

// BMCWrites counts the writes to all BMCs so far.
func (r *Rig) BMCWrites() (count int) {
	for _, h := range r.Hosts {
		count += len(h.BMC.Writes())
	}
	return count
}

// AwaitBoot waits until the server is no longer booting.
func (h *Host) AwaitBoot() {
	for deadline := time.Now().Add(Timeout); h.History().State == lab.Booting && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
}
