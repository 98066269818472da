// Package provision takes each host through its install. One goroutine, an owner, has all the state of one host:
// it asks package host for the next step, stores that in the journal, and only then acts. Everyone else sends it
// events and requests, and reads its snapshots.
package provision

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/site"
)

// mostSurveys bounds how many BMCs of hosts that we don't install are read at once.
const mostSurveys = 256

// Options is what a fleet needs from the start.
type Options struct {
	Policy host.Policy
	// MaxBooting is how many hosts may boot at once, and WorkerGrace how long workers get after the control plane.
	MaxBooting  int
	WorkerGrace time.Duration
	// RetryLogins lets this run try a login that the BMC refused in an earlier one.
	RetryLogins bool
	// ReleaseImage is the one that the hosts' probes are told of, or empty.
	ReleaseImage string
	// Ignition returns what an installed host of the role gets.
	Ignition func(host.Role) (secret.String, error)

	Journal  *journal.Journal
	Log      *zap.Logger
	Redactor *secret.Redactor
}

// Services is what hosts are provisioned with.
type Services struct {
	Site   *site.Site
	Ironic *ironic.Client
	// Localize, if set, points a node at files in the folder of our own Ironic.
	Localize func(ironic.Boot) ironic.Boot
}

// session is services that are in use, until ctx ends.
type session struct {
	Services
	ctx   context.Context
	watch *watch
}

// Fleet is the hosts of one install. It owns the roster, and no host's state. It is safe for concurrent use.
type Fleet struct {
	options Options
	// replaced is what the journal has of earlier installs, which doesn't change in a run.
	replaced journal.Replaced
	logins   bmc.Logins
	surveys  *semaphore.Weighted
	turns    *turns
	// requests and heartbeats are where hosts wait for Ironic.
	requests, heartbeats *queue
	// changed is signalled when a host settles, or stops being settled.
	changed chan struct{}

	// roster is replaced as a whole, under planning.
	roster atomic.Pointer[roster]
	// planning keeps a retry apart from the start and the end of provisioning. It guards the fields below.
	// Status never needs it.
	planning sync.Mutex
	ctx      context.Context
	owners   sync.WaitGroup
	shared   shared
}

// shared is what every owner is told, whenever it changes.
type shared struct {
	// session is nil unless hosts are being provisioned.
	session *session
	grace   host.Grace
	// stopped means that no host is installed any more. ironicGone is set while servers are put back after that.
	stopped, ironicGone bool
}

// NewFleet takes up the config's hosts where the journal left them. It does nothing for them until Start.
func NewFleet(config *installconfig.Config, options Options) (*Fleet, error) {
	state := options.Journal.State()
	f := &Fleet{
		options:    options,
		replaced:   state.Replaced,
		surveys:    semaphore.NewWeighted(mostSurveys),
		requests:   newQueue(mostRequests, longestRequest),
		heartbeats: newQueue(mostHeartbeats, host.HeartbeatTimeout),
		changed:    make(chan struct{}, 1),
	}
	f.turns = newTurns(options.MaxBooting, f.workerPlaces)
	planned, err := f.plan(config, state)
	if err != nil {
		return nil, err
	}
	f.roster.Store(planned)
	for _, o := range planned.owners {
		o.takeUp(planned)
	}
	return f, nil
}

// Start gives each host its goroutine, once the journal is committed. They end with ctx, and Wait waits for that.
func (f *Fleet) Start(ctx context.Context) {
	f.planning.Lock()
	defer f.planning.Unlock()
	f.ctx = ctx
	for _, o := range f.roster.Load().owners {
		f.owners.Go(func() { o.run(ctx) })
	}
}

// Wait returns once no host's goroutine runs.
func (f *Fleet) Wait() { f.owners.Wait() }

// Config returns the present config, with the planned hosts.
func (f *Fleet) Config() *installconfig.Config { return f.roster.Load().config }

// Use sets the hosts to work with the services, until ctx ends. When it returns, the site has been told of every boot
// that was under way, and may start to answer.
func (f *Fleet) Use(ctx context.Context, services Services) {
	started := &session{Services: services, ctx: ctx}
	started.watch = newWatch(services.Ironic, f.requests, f.isStray, f.options.Log)
	f.planning.Lock()
	defer f.planning.Unlock()
	f.owners.Go(func() { started.watch.run(ctx) })
	f.shared.session = started
	f.tellOwners()
}

// AwaitSettled returns true once the work is done, from when on no host is installed or retried. It returns false if
// ctx ends first. With orBlocked, hosts that wait for a person count as done too.
func (f *Fleet) AwaitSettled(ctx context.Context, orBlocked bool) bool {
	var timed host.Grace
	var timeIsUp <-chan time.Time
	for {
		state := f.advance(orBlocked)
		if state.stopped {
			return true
		}
		if state.grace != timed {
			timed, timeIsUp = state.grace, f.timerFor(state.grace)
		}
		select {
		case <-f.changed:
		case <-timeIsUp:
			f.endGrace(timed)
		case <-ctx.Done():
			return false
		}
	}
}

// timerFor runs on the wall clock. A host's own clock pauses while Ironic or the VIP is gone, which may be for good.
func (f *Fleet) timerFor(grace host.Grace) <-chan time.Time {
	switch grace {
	case host.InGrace:
		return time.After(graceLeft(f.options.WorkerGrace, f.controlPlane(), time.Now()))
	case host.AfterGrace:
		return time.After(f.options.Policy.InstallTimeout)
	default:
		return nil
	}
}

// graceLeft counts from the journal's time of the last master's install, so that a restart doesn't renew the grace.
func graceLeft(grace time.Duration, controlPlane []*Snapshot, now time.Time) time.Duration {
	var left time.Duration
	for _, s := range controlPlane {
		left = max(left, grace-now.Sub(s.Since))
	}
	return min(left, grace)
}

// advance starts and ends the workers' grace, and stops the fleet when nothing is left to do.
func (f *Fleet) advance(orBlocked bool) shared {
	f.planning.Lock()
	defer f.planning.Unlock()
	before, progress := f.shared, f.progress()
	switch {
	case !progress.controlPlaneFinished:
		// A finished host may be installed again if the user asks for that.
		f.shared.grace = host.BeforeGrace
		if progress.settled && orBlocked {
			f.shared = shared{stopped: true}
		}
	case progress.settled && !progress.blocked:
		f.shared.session, f.shared.stopped = nil, true
	case progress.settled:
		// Only blocked workers are left, and the API VIP is not held for those.
		f.shared.grace = max(f.shared.grace, host.AfterGrace)
	default:
		f.shared.grace = max(f.shared.grace, host.InGrace)
	}
	if f.shared != before {
		f.tellOwners()
		signal(f.changed)
	}
	return f.shared
}

// endGrace moves on from a state of the grace whose time is up.
func (f *Fleet) endGrace(ended host.Grace) {
	f.planning.Lock()
	defer f.planning.Unlock()
	f.shared.grace = ended + 1
	f.tellOwners()
}

// Release withdraws the services from the hosts, which wait for the next Use.
func (f *Fleet) Release() {
	f.planning.Lock()
	defer f.planning.Unlock()
	f.shared.session = nil
	f.tellOwners()
}

// Stop ends the use of Ironic, whatever the hosts have come to.
func (f *Fleet) Stop() {
	f.planning.Lock()
	defer f.planning.Unlock()
	f.shared.session, f.shared.stopped = nil, true
	f.tellOwners()
}

// PutBack restores the servers that were booted and won't be installed. Call it once Ironic has no node for them.
// After it no BMC is written to, as the hosts may then be the cluster's.
func (f *Fleet) PutBack(ctx context.Context) error {
	f.setIronicGone(true)
	defer f.setIronicGone(false)
	for !f.progress().settled {
		select {
		case <-f.changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (f *Fleet) setIronicGone(gone bool) {
	f.planning.Lock()
	defer f.planning.Unlock()
	f.shared = shared{grace: f.shared.grace, stopped: true, ironicGone: gone}
	f.tellOwners()
}

// tellOwners returns once every snapshot reflects f.shared. It needs f.planning.
func (f *Fleet) tellOwners() {
	askAll(f.ctx, f.roster.Load().owners, func(*owner) request { return share{f.shared} })
}

// Wake has every host's goroutine look at once.
func (f *Fleet) Wake() {
	for _, o := range f.roster.Load().owners {
		signal(o.wake)
	}
}

// Report passes an event to its host's goroutine, which drops it unless it is of the present attempt.
// It returns once the event is known and, if the journal can be written, stored.
func (f *Fleet) Report(attempt host.Attempt, event host.Event) {
	if o := f.roster.Load().byID[attempt.Host]; o != nil {
		o.ask(o.ended, report{attempt: attempt.Number, event: event})
	}
}

// Reached stores a milestone that an installed host has passed in the cluster.
func (f *Fleet) Reached(id host.ID, milestone host.Milestone) {
	if o := f.roster.Load().byID[id]; o != nil {
		f.Report(host.Attempt{Host: id, Number: o.snapshot.Load().Record.Attempt}, host.Reached{Milestone: milestone})
	}
}

// Snapshots returns the config's hosts as they stand, in the plan's order. It never waits.
func (f *Fleet) Snapshots() []*Snapshot {
	current := f.roster.Load()
	return snapshotsOf(current.owners[:len(current.config.Hosts)])
}

// Everyone is Snapshots, followed by the hosts that have left the config.
func (f *Fleet) Everyone() []*Snapshot { return snapshotsOf(f.roster.Load().owners) }

func snapshotsOf(owners []*owner) []*Snapshot {
	snapshots := make([]*Snapshot, len(owners))
	for i, o := range owners {
		snapshots[i] = o.snapshot.Load()
	}
	return snapshots
}

// Finished reports whether every host that we install is deployed, or has been left to the cluster.
func (f *Fleet) Finished() bool {
	return !slices.ContainsFunc(f.Snapshots(), func(s *Snapshot) bool {
		return s.Host.Install && !s.Record.Finished() && s.Record.Left == ""
	})
}

// Stuck returns the name of a host whose goroutine has stopped turning, or nothing.
func (f *Fleet) Stuck() string {
	for _, o := range f.roster.Load().owners {
		if since := o.busySince.Load(); since != nil && time.Since(*since) > 2*actionTimeout {
			return o.snapshot.Load().Host.Name
		}
	}
	return ""
}

// progress sums up the snapshots.
type progress struct{ controlPlaneFinished, settled, blocked bool }

func (f *Fleet) progress() progress {
	sum := progress{controlPlaneFinished: !f.options.Policy.InspectOnly, settled: true}
	for _, o := range f.roster.Load().owners {
		s := o.snapshot.Load()
		if s.Host.Install && s.Host.IsControlPlane() && !s.Record.Finished() {
			sum.controlPlaneFinished = false
		}
		// Nothing waits for the survey of a host that we don't install.
		sum.settled = sum.settled && (s.Settled || !s.Host.Install && s.PuttingBack() == "")
		sum.blocked = sum.blocked || s.Host.Install && s.Record.Blocked != ""
	}
	return sum
}

func (f *Fleet) workerPlaces() int {
	return placesForWorkers(f.options.MaxBooting, len(f.Config().Hosts), f.controlPlane())
}

func (f *Fleet) controlPlane() []*Snapshot {
	current := f.roster.Load()
	// The control plane comes first in the plan.
	count := slices.IndexFunc(current.config.Hosts, func(h host.Host) bool { return !h.IsControlPlane() })
	if count < 0 {
		count = len(current.config.Hosts)
	}
	return snapshotsOf(current.owners[:count])
}

// isStray reports whether no host has a use for the node with this ID.
func (f *Fleet) isStray(id host.ID) bool {
	o := f.roster.Load().byID[id]
	return o == nil || !o.snapshot.Load().Host.Install
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
