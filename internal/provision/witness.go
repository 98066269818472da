package provision

import (
	"time"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/ironic"
)

// Saw notes a sign of life from a host.
func (f *Fleet) Saw(seen host.Sighting) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if r := f.find(seen.BootMAC); r != nil {
		now := time.Now()
		if r.signs.Timeline.IsProgress(seen) {
			r.signs.LastProgress = now
		}
		r.signs.Timeline = r.signs.Timeline.With(seen, now)
	}
}

// Object blocks a host whose install hasn't begun, for a reason that it has shown to one of our servers.
func (f *Fleet) Object(bootMAC, reason string) {
	if r := f.runner(bootMAC); r != nil {
		r.share(func() { r.objection = reason })
		signal(r.wake)
	}
}

// NeedsBeat keeps many idle agents from swamping Ironic. A beat that is held back is repeated once it is needed.
func (f *Fleet) NeedsBeat(bootMAC string, beat *ironic.Heartbeat) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := f.find(bootMAC)
	return r == nil || r.node == nil || r.node.ID != beat.NodeID || r.node.NeedsBeat(beat.Received)
}

// AgentCalled notes an agent's call, and has its host's loop look at once.
func (f *Fleet) AgentCalled(bootMAC string, beat *ironic.Heartbeat) {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := f.find(bootMAC)
	if r == nil || r.node == nil || beat != nil && beat.NodeID != r.node.ID {
		return
	}
	// Before the boot, a call can only be from the agent of an earlier attempt.
	if r.node.Inspected || r.node.State == host.InspectWait || r.node.State == host.Inspecting && r.signs.Timeline.Boots() > 0 {
		r.noteFirstCall()
	}
	if beat != nil {
		r.beat = beat
		if r.signs.RefusedBeats++; !beat.Refused {
			r.signs.RefusedBeats = 0
		}
	}
	signal(r.wake)
}

// noteFirstCall counts no later call as progress: an agent that is lost goes on asking for ever.
func (r *runner) noteFirstCall() {
	if !r.signs.Timeline.Has(host.AgentCalled) {
		r.signs.LastProgress = time.Now()
		r.signs.Timeline = r.signs.Timeline.With(host.Sighting{Milestone: host.AgentCalled}, r.signs.LastProgress)
	}
}

// Admit says whether a server that booted the host's image is that host. If not, the host is blocked.
func (f *Fleet) Admit(bootMAC string, nics []host.NIC) (admitted bool) {
	r := f.runner(bootMAC)
	if r == nil {
		return false
	}
	r.share(func() {
		if nics != nil && r.objection == "" {
			r.objection = r.identityProblem(nics)
		}
		admitted = r.objection == ""
	})
	signal(r.wake)
	if admitted && nics != nil {
		r.awaitPowerOn()
	}
	return admitted
}

// awaitPowerOn holds back an agent that is up before Ironic has seen the power come on.
// Ironic would refuse its inventory, which it sends only once.
func (r *runner) awaitPowerOn() {
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(quickLook / 5) {
		var starting bool
		r.share(func() { starting = r.node != nil && r.node.State == host.Inspecting })
		if !starting {
			return
		}
	}
}
