package provision

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/netconfig"
)

const (
	// quickLook is the pause while Ironic is at work on a node, and slowLook while it waits for the host.
	quickLook = 100 * time.Millisecond
	slowLook  = time.Second
)

// runner is the loop of one host.
type runner struct {
	fleet  *Fleet
	ironic *ironic.Client
	site   Site
	watch  *watch
	wake   chan struct{}
	// turn is held through each round of the loop, and by whoever changes host or entry from outside.
	turn sync.Mutex
	// turnedAway counts the requests in a row that Ironic was not ready for.
	turnedAway int

	// The fields below are shared, under fleet.mu.
	host host.Host
	// network is the host's networkConfig, or nil.
	network    *netconfig.Network
	entry      journal.Entry
	signs      host.Signs
	node       *host.Node
	beat       *ironic.Heartbeat
	objection  string
	systemID   string
	waitingFor string
	diagnosis  string
	turned     time.Time
	retrying   bool
}

func newRunner(fleet *Fleet, h host.Host, stored journal.Entry) *runner {
	r := &runner{fleet: fleet, wake: make(chan struct{}, 1)}
	r.adopt(h, stored)
	return r
}

// adopt makes the runner work on h, from what the journal has of it.
func (r *runner) adopt(h host.Host, entry journal.Entry) {
	if entry.Stage == "" {
		entry.Stage = host.Preparing
	}
	entry.Record = entry.Unblock(h.DiskHints())
	entry.ID = host.ID(h.BootMAC)
	entry.Name, entry.Role, entry.MachineIndex, entry.BootMAC = h.Name, h.Role, h.MachineIndex, h.BootMAC
	if !entry.Begun() {
		entry.BMC = h.BMC.Address.Text
	}
	if phase := (host.Situation{Record: entry.Record}).Phase(); phase != entry.Phase {
		entry.Phase, entry.Since = phase, time.Now().UTC()
	}
	r.host, r.entry, r.objection, r.systemID = h, entry, "", entry.SystemID
	r.waitingFor, r.diagnosis = "", ""
	r.signs, r.network = host.Signs{Timeline: entry.Timeline}, nil
	if h.NetworkConfig != nil {
		r.network, _ = netconfig.Parse(h.NetworkConfig) // validated with the config
	}
}

func (r *runner) run(ctx context.Context) {
	defer r.share(func() { r.turned = time.Time{} })
	for ctx.Err() == nil {
		pause, finished := r.round(ctx)
		if finished {
			return
		}
		select {
		case <-r.wake:
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// round observes, decides, records and acts. It returns how long to pause.
func (r *runner) round(ctx context.Context) (pause time.Duration, finished bool) {
	r.turn.Lock()
	defer r.turn.Unlock()
	r.share(func() { r.turned = time.Now() })
	if r.entry.Finished() || r.entry.Phase == host.PhaseBlocked {
		r.report("", "")
		return slowLook, r.entry.Finished()
	}

	situation, offer, err := r.observe(ctx)
	if err != nil {
		r.report(fmt.Sprint(err), "")
		return 2 * quickLook, false
	}
	step := host.Next(situation)
	progressed := step.Record.Attempt != situation.Record.Attempt || step.Record.Blocked != "" || step.Record.Finished()
	situation.Record = step.Record
	if !r.storeOrReport(situation) {
		return slowLook, false
	}
	if step.Action != host.Wait {
		return r.actAndRecord(ctx, situation, step, offer), false
	}
	r.report(step.Reason, situation.Diagnosis())
	switch {
	case progressed:
		return 0, false
	case situation.Node != nil && situation.Node.Busy, r.beatIsRecent():
		return quickLook, false
	default:
		return slowLook, false
	}
}

func (r *runner) share(change func()) {
	r.fleet.mu.Lock()
	defer r.fleet.mu.Unlock()
	change()
}
