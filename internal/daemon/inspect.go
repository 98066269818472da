package daemon

import (
	"context"
	"errors"
	"sync"

	"github.com/metalstrap/metalstrap/internal/provision"
)

// Inspect is the first five steps, for a policy that only inspects. It serves no status, and returns the hosts as they
// ended. However the work ends, and even if ctx does, the servers that have been booted are put back.
func (d *Daemon) Inspect(ctx context.Context) ([]*provision.Snapshot, error) {
	puttingBack, stopHosts := context.WithCancel(context.WithoutCancel(ctx))
	defer d.fleet.Wait()
	defer stopHosts()
	start := sync.OnceValue(func() error { return d.start(puttingBack) })

	failure := d.provision(ctx, start)
	if ctx.Err() != nil {
		d.Log.Info("interrupted: putting the servers back")
	}
	// Even a run that couldn't begin puts back what a killed one has left.
	err := start()
	if err == nil {
		err = d.releaseServers(puttingBack)
	}
	return d.fleet.Everyone(), errors.Join(failure, err)
}
