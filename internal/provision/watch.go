package provision

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/ironic"
)

// strayPause is how long a node that couldn't be removed is left alone.
const strayPause = 30 * time.Second

// watch shares one poll of Ironic among all the hosts that want news.
type watch struct {
	ironic   *ironic.Client
	requests *queue
	isStray  func(host.ID) bool
	log      *zap.Logger
	wanted   chan struct{}
	// straysDue is when strays are next removed. Only run uses it.
	straysDue time.Time
	// isFailing means that the last poll failed.
	isFailing atomic.Bool

	mu   sync.Mutex
	next *poll
}

type poll struct {
	done  chan struct{}
	nodes map[host.ID]host.Node
	err   error
}

func newWatch(client *ironic.Client, requests *queue, isStray func(host.ID) bool, log *zap.Logger) *watch {
	return &watch{
		ironic: client, requests: requests, isStray: isStray, log: log,
		wanted: make(chan struct{}, 1), next: &poll{done: make(chan struct{})},
	}
}

// fresh returns a poll that began after the call, and so shows the effect of all that the caller has done.
func (w *watch) fresh(ctx context.Context) *poll {
	w.mu.Lock()
	next := w.next
	signal(w.wanted)
	w.mu.Unlock()
	select {
	case <-next.done:
		return next
	case <-ctx.Done():
		return &poll{err: ctx.Err()}
	}
}

func (w *watch) run(ctx context.Context) {
	for {
		select {
		case <-w.wanted:
		case <-ctx.Done():
			return
		}
		current, began := w.begin(), time.Now()
		current.nodes, current.err = w.ironic.Nodes(ctx)
		w.isFailing.Store(current.err != nil)
		close(current.done)
		took := time.Since(began)
		w.removeStrays(ctx, current.nodes)
		w.pause(ctx, took, len(current.nodes))
	}
}

// pause leaves most of Ironic's one core to the work. While requests are queued, a poll could only add to them,
// so the pause then grows with the poll's cost.
func (w *watch) pause(ctx context.Context, took time.Duration, nodes int) {
	const pauseForEachNode, longestPause = 20 * time.Millisecond, 5 * time.Second
	latest := time.Now().Add(min(time.Duration(nodes)*pauseForEachNode, longestPause))
	timer := time.NewTimer(min(max(min(3*took, 700*time.Millisecond), took), longestPause))
	defer timer.Stop()
	for {
		select {
		case <-timer.C:
		case <-ctx.Done():
			return
		}
		if !w.requests.hasBacklog() || time.Now().After(latest) {
			return
		}
		timer.Reset(quickLook)
	}
}

// begin takes the poll that hosts are waiting for. Whoever asks from now on gets the next.
func (w *watch) begin() *poll {
	w.mu.Lock()
	defer w.mu.Unlock()
	current := w.next
	w.next = &poll{done: make(chan struct{})}
	select {
	case <-w.wanted:
	default:
	}
	return current
}

// removeStrays removes our nodes for entries that have left the config. One that stays holds no host up.
func (w *watch) removeStrays(ctx context.Context, nodes map[host.ID]host.Node) {
	for id, node := range nodes {
		if !w.isStray(id) || node.Busy || time.Now().Before(w.straysDue) {
			continue
		}
		if err := w.ironic.Discard(ctx, node.ID); err != nil && ctx.Err() == nil {
			w.log.Warn("can't remove a node that is no longer in the config", zap.String("node", node.ID), zap.Error(err))
			w.straysDue = time.Now().Add(strayPause)
		}
	}
}
