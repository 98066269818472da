package rig

import (
	"fmt"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

// Timeout bounds every wait.
const Timeout = must.Timeout

// Until waits for a condition. It gives up if the latest daemon ends first.
func (r *Rig) Until(what string, condition func() bool) error {
	for deadline := time.Now().Add(Timeout); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		daemon := r.Daemon()
		ended := daemon != nil && daemon.Ended()
		if condition() {
			return nil
		}
		if ended {
			return fmt.Errorf("the daemon ended with code %d during the wait for %s", daemon.Wait(), what)
		}
	}
	return fmt.Errorf("waited %s for %s", Timeout, what)
}

// UntilStatus waits for a status that meets a condition, and returns it.
func (r *Rig) UntilStatus(what string, condition func(Status) bool) (status Status, err error) {
	err = r.Until(what, func() bool {
		latest, err := r.Status()
		status = latest
		return err == nil && condition(latest)
	})
	if err != nil {
		err = fmt.Errorf("%w%s", err, status.unfinishedHosts())
	}
	return status, err
}
