package provision

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/metalstrap/metalstrap/internal/host"
)

// Ironic has one core, and takes every node's lock through one queue of its own. Given all hosts' requests at once,
// it answers each after half a minute, and spends its time on waking the others. So hosts wait here, in an order of
// our choice.
const (
	mostRequests = 4
	// longestRequest is how long a request keeps its place. One that takes longer is waiting for a BMC.
	longestRequest = 2 * time.Second
	// mostHeartbeats have places of their own. Ironic answers a heartbeat before it does the work, so one keeps its
	// place until a poll shows that it was taken up.
	mostHeartbeats = 16
)

// rankOf orders the requests, lowest first, and reports whether the action is queued at all. The control plane goes
// first, and then the hosts that are furthest along, so that no more servers are booted than Ironic can install.
func rankOf(h host.Host, action host.Action) (rank int, isQueued bool) {
	order := []host.Action{
		host.PassHeartbeat, host.Install, host.Clean, host.MakeAvailable, host.PinDisk, host.SendInventory,
		host.Inspect, host.Verify, host.Enroll,
	}
	rank = slices.Index(order, action)
	if rank >= 0 && !h.IsControlPlane() {
		rank += len(order)
	}
	return rank, rank >= 0
}

// queue admits a few tickets at a time, by rank and then in the order of joining.
type queue struct {
	places int
	// longestStay ends an admitted ticket that has not left, so that no host can hold the others up.
	longestStay time.Duration

	mu       sync.Mutex
	admitted map[*ticket]*time.Timer
	waiting  []*ticket
}

// ticket is one host's place in a queue, for one action.
type ticket struct {
	queue  *queue
	action host.Action
	rank   int
	// wake is signalled once isAdmitted is set.
	wake       chan struct{}
	isAdmitted atomic.Bool
}

func newQueue(places int, longestStay time.Duration) *queue {
	return &queue{places: places, longestStay: longestStay, admitted: map[*ticket]*time.Timer{}}
}

func (q *queue) join(action host.Action, rank int, wake chan struct{}) *ticket {
	q.mu.Lock()
	defer q.mu.Unlock()
	joined := &ticket{queue: q, action: action, rank: rank, wake: wake}
	if len(q.admitted) < q.places {
		q.admit(joined)
		return joined
	}
	behindItsRank, _ := slices.BinarySearchFunc(q.waiting, rank+1, func(t *ticket, rank int) int {
		return cmp.Compare(t.rank, rank)
	})
	q.waiting = slices.Insert(q.waiting, behindItsRank, joined)
	return joined
}

// leave gives up the ticket, whether it waits, is admitted or has left already.
func (t *ticket) leave() {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	expiry, isAdmitted := q.admitted[t]
	if !isAdmitted {
		q.waiting = slices.DeleteFunc(q.waiting, func(other *ticket) bool { return other == t })
		return
	}
	expiry.Stop()
	delete(q.admitted, t)
	if len(q.waiting) > 0 {
		next := q.waiting[0]
		q.waiting = q.waiting[1:]
		q.admit(next)
		signal(next.wake)
	}
}

// admit needs q.mu.
func (q *queue) admit(t *ticket) {
	q.admitted[t] = time.AfterFunc(q.longestStay, t.leave)
	t.isAdmitted.Store(true)
}

func (q *queue) hasBacklog() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting) > 0
}

// mayTake reports whether Ironic has room for the action. If not, the owner is woken once it has, and decides anew.
// So no intent is recorded long before it is carried out, and a survey that has aged in the queue is made again.
func (o *owner) mayTake(action host.Action) bool {
	rank, isQueued := rankOf(o.situation.Host, action)
	keepsPlace := !isQueued && o.situation.HeartbeatIsPending()
	if o.ticket != nil && o.ticket.action != action && !keepsPlace {
		o.leaveQueue()
	}
	if isQueued && o.ticket == nil {
		line := o.fleet.requests
		if action == host.PassHeartbeat {
			line = o.fleet.heartbeats
		}
		o.ticket = line.join(action, rank, o.wake)
	}
	o.isQueued = isQueued && !o.ticket.isAdmitted.Load()
	return !o.isQueued
}

func (o *owner) leaveQueue() {
	if o.ticket != nil {
		o.ticket.leave()
	}
	o.ticket, o.isQueued = nil, false
}
