//go:build crash

// Package crash kills the daemon and Ironic all through an install. It takes minutes, and is not part of CI.
package crash

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/chaos"
	"github.com/metalstrap/metalstrap/test/lab/cluster"
)

// everyInstall lists requests that a sweep must have met on both sides. It meets others too, as it recovers.
func everyInstall() []string {
	return []string{
		"Ironic: POST /v1/nodes",
		"Ironic: POST /v1/ports",
		"Ironic: PUT /v1/nodes/X/states/provision manage",
		"Ironic: PUT /v1/nodes/X/states/provision inspect",
		"Ironic: POST /v1/continue_inspection",
		"Ironic: GET /v1/lookup",
		"Ironic: PATCH /v1/nodes/X",
		"Ironic: PUT /v1/nodes/X/states/provision provide",
		"Ironic: PUT /v1/nodes/X/states/provision active",
		"Ironic: POST /v1/heartbeat/X (disk written)",
		"BMC: InsertMedia",
		"BMC: PATCH Cd",
		"BMC: Reset On",
		"BMC: EjectMedia (agent running)",
		"BMC: PATCH Hdd (disk written)",
		"BMC: Reset On (disk written)",
	}
}

func TestKilledAroundEveryRequestToIronicOrABMC(t *testing.T) {
	t.Parallel()
	for _, blow := range chaos.Blows() {
		t.Run(blow.String(), func(t *testing.T) {
			t.Parallel()
			trap := &chaos.Trap{}
			run := chaos.Start(t, 3, trap)
			run.Finish(func([]string) chaos.Blow { return blow })
			if blow.Database && run.Confirmed == 0 {
				t.Error("the database was lost as a host booted from its disk, and the user was not asked")
			}
			for _, request := range everyInstall() {
				if !slices.Contains(trap.Met(), "after "+request) {
					t.Errorf("no kill came after %s", request)
				}
			}
			t.Logf("%d points; made once only, so not reached: %q", len(trap.Met()), trap.Missed())
		})
	}
}

func TestKilledAroundTheWipeOfAllDisks(t *testing.T) {
	t.Parallel()
	trap := &chaos.Trap{Wanted: func(point string) bool {
		return strings.Contains(point, "/vmedia") ||
			strings.HasSuffix(point, " clean") || strings.HasSuffix(point, "(disks wiped)")
	}}
	run, random := chaos.Start(t, 3, trap), chaos.Random(t, rand.Uint64())
	run.Flags = append(run.Flags, "--wipe-all-disks")
	run.Finish(func([]string) chaos.Blow { return chaos.Blows()[random.IntN(len(chaos.Blows()))] })
	for _, h := range run.Hosts[:3] {
		if len(h.History().WritesTo(0)) == 0 {
			t.Errorf("%s's other disk was never wiped", h.Name)
		}
	}
}

// Ironic is gone for good before the cluster is contacted, so only the daemon can be killed.
func TestKilledAroundEveryRequestToTheCluster(t *testing.T) {
	t.Parallel()
	trap := &chaos.Trap{Wanted: chaos.IsClusterPoint}
	run := chaos.Start(t, 3, trap)
	run.Gathering = 0
	api := cluster.ForTest(t, cluster.Options{}, run.Kubeconfig())
	guard, err := api.Guard(t.Context(), run.IronicAddress())
	run.Must(err)
	api.SetHooks(cluster.Hooks{
		Before: func(r cluster.Request) bool { return trap.Before(chaos.ClusterRequest(r.Method, r.Path, r.Body)) },
		After:  func(r cluster.Request) bool { return trap.After(chaos.ClusterRequest(r.Method, r.Path, r.Body)) },
	})

	kills := 0
	run.Finish(func([]string) chaos.Blow {
		kills++
		return chaos.Blow{Daemon: true}
	})

	run.Must(guard.Stop())
	run.ExpectInstalled()
	records := 0
	wanted := map[cluster.Kind]int{
		cluster.Secrets: 4, cluster.Hosts: 4, cluster.Machines: 3, cluster.MachineSets: 1, cluster.Provisionings: 1,
	}
	for kind, want := range wanted {
		found, err := api.List(t.Context(), kind)
		if err != nil || len(found) != want || slices.ContainsFunc(found, cluster.IsPaused) {
			t.Errorf("want %d %s, none paused; got %v, error %v", want, kind, found, err)
		}
		records += want
	}
	if kills < records || len(trap.Missed()) > 0 {
		t.Errorf("%d kills for %d records; not reached: %q", kills, records, trap.Missed())
	}
}
