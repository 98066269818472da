package provision

import (
	"slices"
	"sync"
)

// turns limits how many hosts boot at once, and lets the control plane go first.
type turns struct {
	limit int
	// workerPlaces says how many of the turns workers may hold for now.
	workerPlaces func() int

	mu      sync.Mutex
	holders map[*owner]bool
	workers map[*owner]bool
	// waiting is in the order of asking, so that the one to wake is known when a turn ends.
	waiting []*owner
}

func newTurns(limit int, workerPlaces func() int) *turns {
	return &turns{
		limit: limit, workerPlaces: workerPlaces,
		holders: map[*owner]bool{}, workers: map[*owner]bool{},
	}
}

// update takes a turn for an owner that wants one, gives it back for one that doesn't, and says whether it has one.
func (t *turns) update(o *owner, wants, isControlPlane bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case !wants && t.holders[o]:
		delete(t.holders, o)
		delete(t.workers, o)
		if len(t.waiting) > 0 {
			signal(t.waiting[0].wake)
		}
	case !wants:
		t.stopWaiting(o)
	case t.holders[o]:
	case len(t.holders) < t.limit && (isControlPlane || len(t.workers) < t.workerPlaces()):
		t.stopWaiting(o)
		t.holders[o] = true
		if !isControlPlane {
			t.workers[o] = true
		}
	case !slices.Contains(t.waiting, o):
		t.waiting = append(t.waiting, o)
	}
	return t.holders[o]
}

// placesForWorkers keeps a turn free for each control-plane host that may yet need one, so that workers which never
// boot can't hold it up. In a large rack, workers also hold back while the control plane has a use for Ironic.
func placesForWorkers(limit, hosts int, controlPlane []*Snapshot) int {
	// Ironic works on this many hosts without making one wait for another.
	const smallRack = 10
	places := limit
	for _, s := range controlPlane {
		if s.GoesFirst() && hosts > min(smallRack, limit) {
			return 0
		}
		if s.Host.Install && !s.Record.Begun() {
			places--
		}
	}
	return max(places, 1)
}

func (t *turns) stopWaiting(o *owner) {
	t.waiting = slices.DeleteFunc(t.waiting, func(other *owner) bool { return other == o })
}
