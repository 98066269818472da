package provision

import (
	"testing"

	"github.com/metalstrap/metalstrap/internal/host"
)

func TestOnlySoManyBootAtOnceAndTheControlPlaneGoesFirst(t *testing.T) {
	workerPlaces := 0
	turns := newTurns(2, func() int { return workerPlaces })
	master, first, second := newOwner(nil, "m0"), newOwner(nil, "w0"), newOwner(nil, "w1")
	if turns.update(first, true, false) || !turns.update(master, true, true) {
		t.Fatal("a worker went before the control plane")
	}
	workerPlaces = 2
	if !turns.update(first, true, false) || turns.update(second, true, false) {
		t.Fatal("the limit of two was not kept")
	}
	turns.update(master, false, true)
	if len(second.wake) != 1 || !turns.update(second, true, false) {
		t.Error("the waiting worker didn't get the free turn")
	}
}

func TestWorkersLeaveATurnForEachMasterThatMayNeedOne(t *testing.T) {
	master := func(record host.Record) *Snapshot {
		return &Snapshot{Situation: host.Situation{Host: host.Host{Role: host.Master, Install: true}, Record: record}}
	}
	starting := master(host.Record{Stage: host.Preparing})
	blocked := master(host.Record{Stage: host.Preparing, Blocked: "why"})
	deployed := master(host.Record{Stage: host.Deployed})
	for name, test := range map[string]struct {
		limit, hosts int
		controlPlane []*Snapshot
		want         int
	}{
		"a large rack waits for the masters": {100, 103, []*Snapshot{deployed, starting}, 0},
		"a small rack starts as one":         {100, 6, []*Snapshot{deployed, starting}, 99},
		"a small rack with few turns":        {2, 6, []*Snapshot{starting}, 0},
		"a master may be retried":            {100, 103, []*Snapshot{blocked, blocked, deployed}, 98},
		"a blocked master stops nobody":      {1, 103, []*Snapshot{blocked}, 1},
	} {
		if got := placesForWorkers(test.limit, test.hosts, test.controlPlane); got != test.want {
			t.Errorf("%s: %d places, want %d", name, got, test.want)
		}
	}
}
