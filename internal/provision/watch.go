package provision

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/metalstrap/metalstrap/internal/clock"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/ironic"
)

// watch shares one poll of Ironic among all the hosts that want news.
type watch struct {
	ironic *ironic.Client
	// isListed says whether a boot MAC is that of a control-plane host.
	isListed func(bootMAC string) bool
	wanted   chan struct{}

	mu   sync.Mutex
	next *poll
}

type poll struct {
	done  chan struct{}
	began time.Time
	nodes map[string]host.Node
	err   error
}

func newWatch(client *ironic.Client, isListed func(string) bool) *watch {
	return &watch{ironic: client, isListed: isListed, wanted: make(chan struct{}, 1), next: &poll{done: make(chan struct{})}}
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
	for ctx.Err() == nil {
		select {
		case <-w.wanted:
		case <-ctx.Done():
			return
		}
		w.mu.Lock()
		current := w.next
		w.next = &poll{done: make(chan struct{})}
		select {
		case <-w.wanted:
		default:
		}
		w.mu.Unlock()

		current.began = time.Now()
		current.nodes, current.err = w.ironic.Nodes(ctx)
		if current.err == nil {
			current.err = w.removeStrays(ctx, current.nodes)
		}
		close(current.done)
		// Ironic has one core, and polls must leave most of it to the work.
		_ = clock.Sleep(ctx, min(3*time.Since(current.began), 700*time.Millisecond))
	}
}

// removeStrays removes our nodes for entries that have left the config. One may hold a corrected entry's MAC.
func (w *watch) removeStrays(ctx context.Context, nodes map[string]host.Node) (err error) {
	for mac, node := range nodes {
		if !w.isListed(mac) {
			err = errors.Join(err, removeNode(ctx, w.ironic, node))
		}
	}
	return err
}
