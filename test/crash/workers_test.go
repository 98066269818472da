//go:build crash

package crash

import (
	"math/rand/v2"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/chaos"
	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestKilledAllThroughAnInstallWithWorkers(t *testing.T) {
	t.Parallel()
	trap := &chaos.Trap{}
	run, random := chaos.StartWithWorkers(t, 1, 2, trap), chaos.Random(t, rand.Uint64())
	run.Gathering = 0
	api := cluster.ForTest(t, cluster.Options{}, run.Kubeconfig())
	guard, err := api.GuardWorkers(t.Context())
	run.Must(err)
	api.SetHooks(cluster.Hooks{
		Before: func(r cluster.Request) bool { return trap.Before(chaos.ClusterRequest(r.Method, r.Path, r.Body)) },
		After:  func(r cluster.Request) bool { return trap.After(chaos.ClusterRequest(r.Method, r.Path, r.Body)) },
	})
	// Once the control plane is finished, a worker whose install is in doubt is given up, and nobody is asked.
	master := run.Hosts[0]
	master.SetFaults(lab.Faults{HoldsInstall: true})
	run.OnStatus = func(status rig.Status) {
		if status.Host("w0").Phase == "deployed" && status.Host("w1").Phase == "deployed" {
			master.SetFaults(lab.Faults{})
		}
	}
	run.Finish(func([]string) chaos.Blow { return chaos.Blows()[random.IntN(len(chaos.Blows()))] })
	run.Must(guard.Check(t.Context(), cluster.Workers{Installed: []string{"w0", "w1"}}))
}
