package provision

import (
	"context"
	"sync"
	"time"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/ironic"
)

// watch shares one poll of Ironic among all the hosts that want news.
type watch struct {
	ironic *ironic.Client
	wanted chan struct{}

	mu   sync.Mutex
	next *poll
}

type poll struct {
	done  chan struct{}
	began time.Time
	nodes map[string]host.Node
	err   error
}

func newWatch(client *ironic.Client) *watch {
	return &watch{ironic: client, wanted: make(chan struct{}, 1), next: &poll{done: make(chan struct{})}}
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
		close(current.done)
		// Ironic has one core, and polls must leave most of it to the work.
		time.Sleep(min(3*time.Since(current.began), 300*time.Millisecond))
	}
}
