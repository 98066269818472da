package provision

import (
	"context"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/netconfig"
	"github.com/metalstrap/metalstrap/internal/site"
)

const (
	// quickLook is the pause while Ironic is at work on a node, and slowLook while it waits for the host.
	quickLook = 100 * time.Millisecond
	slowLook  = time.Second
	// bootProgressInterval is how often a BMC is asked how far the firmware has come.
	bootProgressInterval = 15 * time.Second
)

// owner is the goroutine of one host. It never waits for Ironic or a BMC itself: each action runs beside it,
// one at a time, and its outcome comes back as a value.
type owner struct {
	fleet *Fleet
	id    host.ID

	// Other goroutines use these five.
	inbox    chan envelope
	wake     chan struct{}
	ended    chan struct{}
	snapshot atomic.Pointer[Snapshot]
	// busySince is when the present action or write of the journal began, or nil.
	busySince atomic.Pointer[time.Time]

	// The rest is the goroutine's alone.
	situation host.Situation
	roster    *roster
	shared    shared
	paused    bool
	// stored is what the journal has, and journalError why it lacks the situation's record.
	stored       journal.Entry
	journalError error
	// action is the one under way, or nil.
	action     *action
	waitingFor string
	// ticket is the host's place in a queue for Ironic, or nil. isQueued means that the next step waits for it.
	ticket   *ticket
	isQueued bool
	// offer is that of the present attempt, and admitted the one that the site is serving, or nil.
	offer    site.Offer
	admitted *admission
	// bootProgressDue is when the BMC is next asked, and askingBMC means that it has yet to answer.
	bootProgressDue time.Time
	askingBMC       atomic.Bool
}

// admission is what an offer was made from.
type admission struct {
	attempt  int
	settings string
}

func newOwner(fleet *Fleet, id host.ID) *owner {
	return &owner{
		fleet: fleet, id: id, inbox: make(chan envelope), wake: make(chan struct{}, 1), ended: make(chan struct{}),
	}
}

// takeUp resumes the host from the journal. It is called before the goroutine starts.
func (o *owner) takeUp(r *roster) {
	options := o.fleet.options
	o.stored = options.Journal.Entry(o.id)
	o.situation = host.Situation{
		Policy: options.Policy,
		Record: o.stored.Record,
		Clock:  host.Clock{Now: time.Now()},
		Signs:  host.Signs{Timeline: o.stored.Timeline},
	}
	o.takeEntry(r)
	o.situation = o.situation.Resume(options.RetryLogins)
	o.publish()
}

func (o *owner) takeEntry(r *roster) {
	h := r.entries[o.id]
	o.roster = r
	o.situation = o.situation.WithEntry(h, o.fleet.fingerprints(h, o.shared.session))
	o.situation.Readiness = o.fleet.readinessOf(r, h)
	o.situation.Network = nil
	if h.Install && h.NetworkConfig != nil {
		// It was validated with the config.
		if network, _ := netconfig.Parse(h.NetworkConfig); network != nil {
			o.situation.Network = network
		}
	}
}

func (o *owner) run(ctx context.Context) {
	defer close(o.ended)
	defer o.abandonAction()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		var outcomes <-chan host.Outcome
		if o.action != nil {
			outcomes = o.action.outcome
		}
		select {
		case <-ctx.Done():
			return
		case received := <-o.inbox:
			o.tick()
			received.carryOut(o)
			o.record()
			close(received.done)
			continue
		case outcome := <-outcomes:
			if !o.takeOutcome(outcome) {
				o.record()
				timer.Reset(2 * quickLook)
				continue
			}
		case <-o.wake:
		case <-timer.C:
		}
		if pause, looksAgain := o.turn(ctx); looksAgain {
			timer.Reset(pause)
		} else {
			timer.Stop()
		}
	}
}

// tick accounts for the time, unless an action waits for Ironic. What that time was worth, only its outcome can tell.
func (o *owner) tick() {
	if o.action == nil || !o.action.name.AsksIronic() {
		o.situation = o.situation.Tick(time.Now(), o.journalError == nil && !o.isQueued)
	}
}

// takeOutcome reports whether the next step is due at once, which it isn't if Ironic was not ready.
func (o *owner) takeOutcome(outcome host.Outcome) bool {
	o.abandonAction()
	if outcome.Action == host.Look && outcome.Failure != nil {
		// The time that this look has taken doesn't count.
		o.situation = o.situation.After(outcome)
		o.waitingFor = outcome.Failure.Message
		o.tick()
		return false
	}
	o.tick()
	o.situation = o.situation.After(outcome)
	if !o.situation.HeartbeatIsPending() {
		o.leaveQueue()
	}
	if outcome.Failure != nil && outcome.Failure.Kind == host.NotReady {
		o.log().Debug("looking again", zap.String("cause", outcome.Failure.Message))
		return false
	}
	return true
}

// turn decides, records and acts, until the host has to wait. It returns when to look again without being woken.
func (o *owner) turn(ctx context.Context) (pause time.Duration, looksAgain bool) {
	o.tick()
	for o.record() {
		switch {
		case o.action != nil:
			return slowLook, !o.action.name.AsksIronic()
		case o.paused, o.shared.session == nil && !o.shared.ironicGone:
			o.leaveQueue()
			return 0, false
		}
		if o.isQueued && o.shared.session.watch.isFailing.Load() {
			// Ironic has gone down since the look that this host was queued on.
			o.situation.NodeIsFresh = false
		}
		o.askBootProgress()
		before, step := o.situation.Record, host.Next(o.situation)
		if !o.mayTake(step.Action) {
			o.waitingFor = "its turn in Ironic"
			o.publish()
			return 0, false
		}
		o.situation = o.situation.Take(step)
		if step.Action != host.Look && step.Action != host.PutInMaintenance && step.Reason != "" {
			o.waitingFor = step.Reason
		}
		switch {
		case !o.record():
		case step.Action != host.Wait:
			o.start(ctx, step)
		case step.Reason != "":
			o.situation.NodeIsFresh = false
			return o.pauseWhileWaiting(), true
		case sameRecord(before, step.Record):
			return 0, false
		}
	}
	o.situation.NodeIsFresh = false
	return slowLook, true
}

func (o *owner) pauseWhileWaiting() time.Duration {
	s := o.situation
	// Ironic is done with most things at once. A BMC that takes minutes isn't worth ten looks a second.
	justBusy := s.Node != nil && s.Node.Busy && s.Clock.Observed-s.Signs.BusySince < 10*time.Second
	if s.HeartbeatIsPending() || justBusy {
		return quickLook
	}
	return slowLook
}

// record brings the journal, the site and the snapshot in line with the situation.
// It reports whether the record is stored. If it isn't, nothing may be done.
func (o *owner) record() bool {
	o.gatherFacts()
	o.store()
	if o.journalError == nil {
		o.updateSite()
	}
	o.publish()
	return o.journalError == nil
}

// gatherFacts puts into the situation what others own.
func (o *owner) gatherFacts() {
	s := &o.situation
	s.Fleet.BootMACs, s.Fleet.Grace, s.Fleet.IronicStopped = o.roster.bootMACs, o.shared.grace, o.shared.ironicGone
	s.Fleet.Stopped = o.shared.stopped
	if in := o.shared.session; in != nil && s.Host.Install {
		if o.admitted == nil || *o.admitted != o.admission() {
			o.offer = in.Site.Offer(s.Host, s.Record.Attempt)
		}
		s.Site = in.Site.Facts(o.offer)
	}
	var surveyed []string
	if survey := s.BMC.Survey; survey != nil {
		for _, nic := range survey.NICs {
			surveyed = append(surveyed, nic.MAC)
		}
	}
	s.Fleet.Reinstalled = o.fleet.replaced.Has(s.Host.BMC.Address.Text, surveyed...)
	if s.WantsPeers() {
		s.Fleet.Peers = o.roster.peersOf(o.id)
	}
	wantsTurn := s.WantsTurn() && (s.Host.IsControlPlane() || s.Site.Lacking == "")
	s.Fleet.HasTurn = o.fleet.turns.update(o, wantsTurn, s.Host.IsControlPlane())
}

func (o *owner) admission() admission {
	return admission{attempt: o.situation.Record.Attempt, settings: o.situation.Fingerprints.Settings}
}

// updateSite serves the present attempt and no other. A host whose disk is whole must not boot the agent again.
func (o *owner) updateSite() {
	in, s := o.shared.session, o.situation
	switch {
	case in == nil:
		o.admitted = nil
		return
	case !s.Host.Install, s.Record.Stage.AtLeast(host.Written), s.Record.Left != "":
		if o.admitted != nil {
			in.Site.Withdraw(o.id)
		}
		o.admitted = nil
		return
	case o.admitted == nil || *o.admitted != o.admission():
		in.Site.Admit(o.offer)
		o.admitted = new(o.admission())
	}
	in.Site.Update(o.id, site.AgentState{NodeID: s.Record.BootedNode, Request: s.ProbeRequest()})
}

// askBootProgress reads the BMC beside any action, as the answer changes no decision.
func (o *owner) askBootProgress() {
	s, in := o.situation, o.shared.session
	if in == nil || !s.WantsBootProgress() || s.Clock.Now.Before(o.bootProgressDue) || o.askingBMC.Swap(true) {
		return
	}
	o.bootProgressDue = s.Clock.Now.Add(bootProgressInterval)
	client := o.roster.bmcs
	o.fleet.owners.Go(func() {
		state, err := client.BootProgress(in.ctx, s.Host.BMC)
		if err == nil {
			o.ask(o.ended, report{attempt: s.Record.Attempt, event: host.BootProgressed{State: state}})
		}
		// A refused password is not tried again for something that is only shown.
		o.askingBMC.Store(failureOfBMC(err) != nil && failureOfBMC(err).Kind == host.RefusedLogin)
	})
}

func (o *owner) log() *zap.Logger { return o.fleet.options.Log.Named(o.situation.Host.Name) }
