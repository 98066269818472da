package e2e

import (
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestWorkersAreInstalledBesideTheControlPlaneAndNeverFailIt(t *testing.T) {
	t.Parallel()
	hosts := rig.Hosts(1, 7)
	master := hosts[0]
	healthy, slowWrite, dead, neverCalls, noDisk := hosts[1], hosts[2], hosts[3], hosts[4], hosts[5]
	running, spare := hosts[6], hosts[7]
	noDisk.Hints = rig.Object{"deviceName": "/dev/sdz"}
	for _, h := range []*rig.Host{neverCalls, noDisk} {
		h.Spec.BMC.BootModes = []string{"Legacy", "UEFI"}
	}
	r := rig.ForTest(t, rig.Options{Hosts: hosts, Edit: rig.WithWorkerReplicas(6)})
	api := cluster.ForTest(t, cluster.Options{}, r.Kubeconfig())
	guard, err := api.GuardWorkers(t.Context())
	r.Must(err)
	r.Must(running.BMC.PowerOn())
	master.SetFaults(lab.Faults{HoldsInstall: true})
	slowWrite.SetFaults(lab.Faults{HoldsInstall: true})
	dead.BMC.SetFaults(redfish.Faults{Down: true})
	neverCalls.SetFaults(lab.Faults{AgentNeverCalls: true})

	// Without the grace, each of the three faulty workers would hold the install for a day.
	r.Serve("--workers", "--worker-grace=2s", "--bmc-timeout=24h", "--boot-timeout=24h")
	r.AwaitHost(healthy.Name, "deployed")
	r.AwaitHost(noDisk.Name, "blocked")
	r.Await("the slow write to begin", hasStartedInstall(slowWrite))
	r.Await("a boot that leads nowhere", func() bool { return neverCalls.History().State == lab.Stuck })
	master.SetFaults(lab.Faults{})
	r.AwaitStatus("the grace to end", func(s rig.Status) bool {
		return s.Host(dead.Name).Phase == "left" && s.Host(neverCalls.Name).Phase == "left"
	})
	slowWrite.SetFaults(lab.Faults{})

	status := r.AwaitStatus("the hand-off", func(s rig.Status) bool { return s.Phase == "done" })
	r.ExpectInstalled(master.Name, healthy.Name, slowWrite.Name)
	expectAgentBoots(t, healthy, 1)
	expectAgentBoots(t, slowWrite, 1)
	expectAsFound(t, neverCalls, false)
	expectAsFound(t, noDisk, false)
	r.Must(dead.CheckUntouched())
	r.Must(spare.CheckUntouched())
	r.Must(guard.Check(t.Context(), cluster.Workers{Installed: []string{healthy.Name, slowWrite.Name}, Replicas: 4}))
	must.Contain(t, status.Host(running.Name).Error, "The cluster is not given this host")
	records := handoffRecords(t, r)
	if !running.PoweredOn() || strings.Contains(records, running.BootMAC()) || !strings.Contains(records, dead.BootMAC()) {
		t.Errorf("the running server was powered off, or the cluster got the wrong records:\n%s", records)
	}
	must.Contain(t, status.Host(noDisk.Name).Error, "no disk matches")
	must.Contain(t, status.Host(healthy.Name).WaitingFor, "the control plane to serve its config")
	must.Contain(t, r.Log(), dead.Name+": left to the cluster, as a spare")
	expectCommand(t, r, 0, "status --wait")

	// The spares are the cluster's now, and a restart, with the flag or without, leaves them alone.
	r.Daemon().Stop()
	r.Must(neverCalls.BMC.PowerOn())
	writes := r.BMCWrites()
	for _, flags := range [][]string{{"--workers"}, nil} {
		if code := r.ServeToEnd(flags...); code != 0 || r.BMCWrites() != writes {
			t.Errorf("with %q: exit code %d, and %d more writes", flags, code, r.BMCWrites()-writes)
		}
	}
}
