// Package provision takes each control-plane host through its install: observe, decide, record, act.
package provision

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// Options is what a fleet needs from the start.
type Options struct {
	// Hosts is the whole plan, workers included.
	Hosts    []host.Host
	Policy   host.Policy
	Journal  *journal.Journal
	Log      *zap.Logger
	Redactor *secret.Redactor
	// Key keeps the fingerprints of passwords from being guessed.
	Key secret.String
	// RetryLogins lets this run try a login that the BMC refused in an earlier one.
	RetryLogins bool
}

// Fleet is the control-plane hosts of one install.
type Fleet struct {
	Options
	// changed is signalled when a host finishes or is blocked.
	changed chan struct{}

	// mu guards the fields below, and each runner's shared fields.
	mu      sync.Mutex
	runners []*runner
	// listed holds the name of every host in the plan, by boot MAC.
	listed map[string]string
	// workerSystems holds the workers' BMC addresses by system ID, and workerNames their names by BMC address.
	workerSystems map[string]string
	workerNames   map[string]string
}

// NewFleet takes up the hosts where the journal left them. Blocked ones get another chance.
func NewFleet(options Options) *Fleet {
	f := &Fleet{Options: options, changed: make(chan struct{}, 1), listed: map[string]string{}, workerSystems: map[string]string{}}
	stored := options.Journal.State()
	for _, h := range options.Hosts {
		f.listed[h.BootMAC] = h.Name
		if h.IsControlPlane() {
			entry := stored.Hosts[host.ID(h.BootMAC)]
			if options.RetryLogins {
				entry.RefusedWith = ""
			}
			f.runners = append(f.runners, newRunner(f, h, entry))
		}
	}
	maps.Copy(f.workerSystems, stored.WorkerSystems)
	f.nameWorkers(options.Hosts)
	return f
}

// Run works on all hosts at once, until all are deployed or ctx ends.
// With stopWhenBlocked it also returns when every unfinished host is blocked.
func (f *Fleet) Run(ctx context.Context, client *ironic.Client, site Site, stopWhenBlocked bool) {
	ctx, cancel := context.WithCancel(ctx)
	var work sync.WaitGroup
	defer work.Wait()
	defer cancel()

	watch := newWatch(client, func(bootMAC string) bool { return f.runner(bootMAC) != nil })
	work.Go(func() { watch.run(ctx) })
	for _, r := range f.runners {
		r.ironic, r.site, r.watch = client, site, watch
		work.Go(func() { r.run(ctx) })
	}
	for !f.settled(stopWhenBlocked) {
		select {
		case <-f.changed:
		case <-ctx.Done():
			return
		}
	}
}

// Wake has every host's loop look at once.
func (f *Fleet) Wake() {
	for _, r := range f.runners {
		signal(r.wake)
	}
}

// Finished reports whether the journal shows every host deployed.
func (f *Fleet) Finished() bool { return f.settled(false) }

func (f *Fleet) settled(orBlocked bool) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return !slices.ContainsFunc(f.runners, func(r *runner) bool {
		return !r.entry.Finished() && (!orBlocked || r.entry.Blocked == "" || r.retrying)
	})
}

// View is one host as it stands.
type View struct {
	journal.Entry
	WaitingFor string
	Diagnosis  string
}

// Views returns the hosts in the plan's order.
func (f *Fleet) Views() []View {
	f.mu.Lock()
	defer f.mu.Unlock()
	views := make([]View, len(f.runners))
	for i, r := range f.runners {
		views[i] = View{Entry: r.entry, WaitingFor: r.waitingFor, Diagnosis: r.diagnosis}
		views[i].Timeline = r.signs.Timeline
	}
	return views
}

// Stuck returns the name of a host whose loop has stopped turning, or nothing.
func (f *Fleet) Stuck() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range f.runners {
		if !r.turned.IsZero() && time.Since(r.turned) > 2*actionTimeout {
			return r.host.Name
		}
	}
	return ""
}

// Reached stores a milestone that a deployed host has passed in the cluster.
func (f *Fleet) Reached(bootMAC string, milestone host.Milestone) error {
	f.Saw(host.Sighting{BootMAC: bootMAC, Milestone: milestone})
	r := f.runner(bootMAC)
	if r == nil {
		return nil
	}
	r.turn.Lock()
	defer r.turn.Unlock()
	situation := host.Situation{Now: time.Now(), Host: r.host, Record: r.entry.Record}
	if milestone == host.HandedOff {
		situation.Record.Stage = host.Adopted
	}
	return r.store(situation)
}

func (f *Fleet) runner(bootMAC string) *runner {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.find(bootMAC)
}

func (f *Fleet) find(bootMAC string) *runner {
	if i := slices.IndexFunc(f.runners, func(r *runner) bool { return r.host.BootMAC == bootMAC }); i >= 0 {
		return f.runners[i]
	}
	return nil
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
