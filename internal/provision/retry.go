package provision

import (
	"errors"
	"fmt"
	"slices"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// Retry is a corrected config, and the hosts to start again with it.
type Retry struct {
	host.Retry
	Config *installconfig.Config
	// Hosts names them. All stands for every blocked host that needs no decision from a person.
	Hosts []string
	All   bool
	// Accepted is called once the whole request is known to be sound, and before anything changes. It may refuse.
	Accepted func() error
	// Applied is called once the config is the fleet's.
	Applied func()
}

// Retry gives every host its entry in the corrected config, and starts the named ones again. Any other host that is
// blocked stays so. It returns the names of those that it has started. If it refuses the request, nothing has changed.
func (f *Fleet) Retry(retry Retry) ([]string, error) {
	f.planning.Lock()
	defer f.planning.Unlock()
	if f.ctx == nil {
		return nil, errors.New("the daemon is still starting; try again in a moment")
	}

	// With every owner paused, no install can begin between the plan and its taking effect.
	previous := f.roster.Load()
	askAll(f.ctx, previous.owners, func(*owner) request { return pause{} })
	defer func() { askAll(f.ctx, f.roster.Load().owners, func(*owner) request { return resume{} }) }()

	state := f.options.Journal.State()
	// From the moment that the fleet has stopped, the plan is as fixed as it is once the journal says so.
	state.IronicStopped = state.IronicStopped || f.shared.stopped && f.Finished()
	next, err := f.plan(retry.Config, state)
	if err != nil {
		return nil, err
	}
	for _, o := range next.owners {
		if previous.byID[o.id] == nil {
			o.shared, o.paused = f.shared, true
			o.takeUp(next)
		}
	}
	chosen, err := next.choose(retry)
	if err != nil {
		return nil, err
	}
	if err := retry.Accepted(); err != nil {
		return nil, err
	}
	defer retry.Applied()
	return f.apply(previous, next, chosen, retry.Retry)
}

// choose returns the owners of the hosts to retry, or all the reasons why they can't be.
func (r *roster) choose(retry Retry) (chosen []*owner, err error) {
	if retry.All && (retry.Decision != host.NoDecision || len(retry.Wipes) > 0) {
		return nil, errors.New("--installed, --reinstall and --wipe need the host's name, and don't go with --all")
	}
	if len(retry.Wipes) > 0 && len(retry.Hosts) > 1 {
		return nil, errors.New("--wipe names a disk of one host, so name only that host")
	}
	for i, h := range r.config.Hosts {
		situation := r.owners[i].snapshot.Load().Situation
		situation.Host = h
		refusal := situation.CheckRetry(retry.Retry)
		switch {
		case slices.Contains(retry.Hosts, h.Name):
			chosen, err = append(chosen, r.owners[i]), errors.Join(err, refusal)
		case retry.All && refusal == nil && situation.Record.Blocked != "":
			chosen = append(chosen, r.owners[i])
		}
	}
	for _, name := range retry.Hosts {
		if !slices.ContainsFunc(r.config.Hosts, func(h host.Host) bool { return h.Name == name }) {
			err = errors.Join(err, fmt.Errorf("%s is not a host of this install", name))
		}
	}
	return chosen, err
}

func (f *Fleet) apply(previous, next *roster, chosen []*owner, retry host.Retry) (names []string, err error) {
	f.roster.Store(next)
	for _, o := range next.owners {
		if previous.byID[o.id] == nil {
			f.owners.Go(func() { o.run(f.ctx) })
		}
	}
	askAll(f.ctx, next.owners, func(o *owner) request {
		if slices.Contains(chosen, o) {
			return correct{roster: next, retry: &retry}
		}
		return correct{roster: next}
	})
	if in := f.shared.session; in != nil {
		in.Site.SetHosts(next.config.Hosts)
	}
	signal(f.changed)
	for _, o := range chosen {
		snapshot := o.snapshot.Load()
		names = append(names, snapshot.Host.Name)
		if snapshot.JournalError != nil {
			err = fmt.Errorf("the retry waits until the journal can be written: %w", snapshot.JournalError)
		}
	}
	return names, err
}
