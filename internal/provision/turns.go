package provision

import (
	"slices"
	"sync"
)

// turns limits how many hosts boot at once, and lets the control plane go first.
type turns struct {
	limit int
	// controlPlaneGoesFirst reports whether workers must hold back for now.
	controlPlaneGoesFirst func() bool

	mu      sync.Mutex
	holders map[*owner]bool
	// waiting is in the order of asking, so that the one to wake is known when a turn ends.
	waiting []*owner
	queued  map[*owner]bool
}

func newTurns(limit int, controlPlaneGoesFirst func() bool) *turns {
	return &turns{
		limit: limit, controlPlaneGoesFirst: controlPlaneGoesFirst, holders: map[*owner]bool{}, queued: map[*owner]bool{},
	}
}

// update takes a turn for an owner that wants one, gives it back for one that doesn't, and says whether it has one.
func (t *turns) update(o *owner, wants, isControlPlane bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case !wants && t.holders[o]:
		delete(t.holders, o)
		if len(t.waiting) > 0 {
			signal(t.waiting[0].wake)
		}
	case !wants:
		t.leaveQueue(o)
	case t.holders[o]:
	case len(t.holders) < t.limit && (isControlPlane || !t.controlPlaneGoesFirst()):
		t.leaveQueue(o)
		t.holders[o] = true
	case !t.queued[o]:
		t.waiting, t.queued[o] = append(t.waiting, o), true
	}
	return t.holders[o]
}

func (t *turns) leaveQueue(o *owner) {
	if t.queued[o] {
		delete(t.queued, o)
		t.waiting = slices.DeleteFunc(t.waiting, func(other *owner) bool { return other == o })
	}
}
