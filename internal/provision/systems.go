package provision

import (
	"fmt"
	"maps"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/journal"
)

// claimSystem catches, before any power change, a BMC address that leads to another entry's server.
func (r *runner) claimSystem(systemID string) (problem string) {
	r.share(func() {
		other := r.fleet.workerNames[r.fleet.workerSystems[systemID]]
		for _, candidate := range r.fleet.runners {
			if candidate != r && candidate.systemID == systemID {
				other = candidate.host.Name
			}
		}
		if systemID != "" && other != "" {
			problem = sameSystem(r.host.Name, other, systemID)
		} else {
			r.systemID = systemID
		}
	})
	return problem
}

// SawWorker notes the system that a worker's BMC controls, which no control-plane entry may lead to.
func (f *Fleet) SawWorker(worker host.Host, systemID string) {
	if systemID == "" {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.workerSystems[systemID] = worker.BMC.Address.Text
	for _, r := range f.runners {
		if r.systemID == systemID {
			r.objection = sameSystem(r.host.Name, worker.Name, systemID)
			signal(r.wake)
		}
	}
}

func sameSystem(name, other, systemID string) string {
	return fmt.Sprintf("%s and %s are one server: their BMC addresses lead to the same system, %s. Correct one bmc.address", name, other, systemID)
}

// StoreWorkers keeps the workers' systems for later runs, which don't read their BMCs again.
func (f *Fleet) StoreWorkers() error {
	f.mu.Lock()
	systems := maps.Clone(f.workerSystems)
	f.mu.Unlock()
	return f.Journal.Update(func(state *journal.State) { state.WorkerSystems = systems })
}

// nameWorkers leaves a worker whose BMC address has been corrected with no system.
func (f *Fleet) nameWorkers(plan []host.Host) {
	f.workerNames = map[string]string{}
	for _, h := range plan {
		if !h.IsControlPlane() {
			f.workerNames[h.BMC.Address.Text] = h.Name
		}
	}
}
