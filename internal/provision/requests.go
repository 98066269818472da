package provision

import (
	"context"
	"sync"

	"github.com/metalstrap/metalstrap/internal/host"
)

// request is something for an owner to do on its own goroutine. No request waits for I/O, but for the journal's.
type request interface{ carryOut(*owner) }

// envelope is closed by the owner once its snapshot shows the request's effect.
type envelope struct {
	request
	done chan struct{}
}

// ask returns when the request has been carried out, or abandoned is closed.
func (o *owner) ask(abandoned <-chan struct{}, r request) {
	sent := envelope{request: r, done: make(chan struct{})}
	select {
	case o.inbox <- sent:
	case <-abandoned:
		return
	}
	select {
	case <-sent.done:
	case <-abandoned:
	}
}

// askAll asks all owners at once, so that their writes to the journal can be shared.
func askAll(ctx context.Context, owners []*owner, requestFor func(*owner) request) {
	var asking sync.WaitGroup
	for _, o := range owners {
		r := requestFor(o)
		asking.Go(func() { o.ask(ctx.Done(), r) })
	}
	asking.Wait()
}

// report is an event from one of the daemon's servers, or from the hand-off.
type report struct {
	attempt int
	event   host.Event
}

func (r report) carryOut(o *owner) {
	if r.attempt != o.situation.Record.Attempt {
		return
	}
	o.situation = o.situation.With(r.event)
	// Downloads report every second, and change no decision.
	if _, isMilestone := r.event.(host.Reached); !isMilestone {
		signal(o.wake)
	}
}

// share tells an owner of a change in the install as a whole.
type share struct{ shared }

func (r share) carryOut(o *owner) {
	mayBeGivenUp := r.grace == host.AfterGrace && !o.situation.Record.Begun() && o.situation.PuttingBack() == ""
	if r.session != o.shared.session || mayBeGivenUp {
		o.abandonAction()
		o.leaveQueue()
		o.situation.NodeIsFresh = false
	}
	hasNewSession := r.session != nil && r.session != o.shared.session
	o.shared = r.shared
	if hasNewSession {
		o.admitted = nil
		o.takeEntry(o.roster)
	}
	signal(o.wake)
}

// pause keeps an owner from deciding anything until resume. It goes on taking events.
type pause struct{}

func (pause) carryOut(o *owner) {
	// A comparison must not see some hosts with their old entries, and others with their new ones.
	if o.action != nil && o.action.name == host.Compare {
		o.abandonAction()
	}
	o.paused = true
}

type resume struct{}

func (resume) carryOut(o *owner) {
	o.paused = false
	signal(o.wake)
}

// correct gives an owner its entry in a corrected config and, if retry is set, starts its host again.
type correct struct {
	roster *roster
	retry  *host.Retry
}

func (r correct) carryOut(o *owner) {
	before := o.situation
	o.takeEntry(r.roster)
	hasChanged := o.situation.Fingerprints != before.Fingerprints || o.situation.Host.Install != before.Host.Install
	if r.retry != nil || hasChanged && !before.Record.Begun() {
		o.abandonAction()
	}
	if r.retry != nil {
		o.log().Info("retrying, as asked")
		o.situation = o.situation.Retry(*r.retry)
	}
}
