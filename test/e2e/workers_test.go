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

	// A spare's BMC may be down, but not that of a worker which is to be installed.
	r.Run("preflight", "--take-over", running.Name).Expect(t, 0)
	r.Run("preflight", "--take-over", running.Name, "--workers").Expect(t, 1, dead.Name)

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
	must.Contain(t, status.Host(running.Name).JSON, "The cluster is not given this host")
	records := handoffRecords(t, r)
	if !running.PoweredOn() || strings.Contains(records, running.BootMAC()) || !strings.Contains(records, dead.BootMAC()) {
		t.Errorf("the running server was powered off, or the cluster got the wrong records:\n%s", records)
	}
	must.Contain(t, status.Host(noDisk.Name).Error, "no disk matches")
	must.Contain(t, status.Host(healthy.Name).WaitingFor, "the control plane to serve its config")
	must.Contain(t, r.Log(), dead.Name+": left to the cluster, as a spare")
	expectCommand(t, r, 0, "status --wait")
	expectCommand(t, r, 0, "status", "4 left to the cluster", "1 withheld from the", "handoff-workers-left")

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

func TestPromise9TheClusterIsGivenNoSpareWhoseServerIsInUse(t *testing.T) {
	t.Parallel()
	hosts := rig.Hosts(1, 3)
	master, dropped, startedSince, free := hosts[0], hosts[1], hosts[2], hosts[3]
	r := rig.ForTest(t, rig.Options{Hosts: hosts, Edit: rig.WithWorkerReplicas(1)})
	api := cluster.ForTest(t, cluster.Options{}, r.Kubeconfig())
	api.Hide()
	r.Must(dropped.BMC.PowerOn())
	master.SetFaults(lab.Faults{HoldsInstall: true})
	r.Serve("--workers")
	r.AwaitHost(dropped.Name, "blocked")
	r.Daemon().Stop()

	// The user gives up on --workers, and that server's BMC has gone silent by then.
	dropped.BMC.SetFaults(redfish.Faults{Down: true})
	master.SetFaults(lab.Faults{})
	r.Serve()
	r.AwaitStatus("the wait for the API", func(s rig.Status) bool { return strings.Contains(s.JSON, "cluster's API") })
	r.Must(startedSince.BMC.PowerOn())
	api.Show()
	r.AwaitDone()

	records, err := api.Kubectl(t.Context(), "get", "baremetalhosts", "--all-namespaces", "--output=yaml")
	r.Must(err)
	records += handoffRecords(t, r)
	for h, want := range map[*rig.Host]bool{dropped: false, startedSince: false, free: true} {
		if strings.Contains(records, h.BootMAC()) != want {
			t.Errorf("the cluster gets %s: %t", h.Name, !want)
		}
	}
	expectCommand(t, r, 0, "status", "2 withheld from the", startedSince.Name+" has a warning: powered-on")
}
