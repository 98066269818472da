package installconfig

import (
	"cmp"
	"slices"
)

const defaultReplicas = 3

// pool is how many machines of one role the cluster wants.
type pool struct {
	replicas     int
	architecture string
	// at is the replicas field, set or not.
	at field
}

type pools struct {
	masters, arbiters, workers pool
	// machineAPI is false for a cluster that doesn't install its own workers.
	machineAPI bool
	// lenient is set for a config so old that its installer did not count the workers.
	lenient bool
}

func (r *reader) readPools(top section) pools {
	p := pools{lenient: r.dated, machineAPI: hasMachineAPI(top.Get("capabilities"))}
	if !p.machineAPI {
		r.withoutMachineAPI = top.Get("capabilities")
	}
	controlPlane := openSection(top.Get("controlPlane"), "name", "replicas", "architecture", "fencing")
	p.masters = readPool(controlPlane, "master", defaultReplicas, "")
	r.Architecture = p.masters.architecture
	if p.masters.replicas == 0 {
		p.masters.at.Errorf("must be at least 1")
	}
	r.readFencing(controlPlane.Get("fencing"), p.masters)

	arbiter := openSection(top.Get("arbiter"), "name", "replicas", "architecture")
	p.arbiters = readPool(arbiter, "arbiter", 0, r.Architecture)
	switch {
	case arbiter.IsSet() && p.arbiters.replicas == 0:
		p.arbiters.at.Errorf("must be at least 1; or remove the arbiter pool")
	case arbiter.IsSet() && p.masters.replicas == 1:
		p.masters.at.Errorf("must be at least 2 in a cluster with an arbiter")
	case p.arbiters.architecture != r.Architecture:
		arbiter.Get("architecture").Errorf("must be the same as the control plane's")
	}

	p.workers = r.readCompute(top.Get("compute"))
	r.ControlPlaneReplicas, r.ArbiterReplicas = p.masters.replicas, p.arbiters.replicas
	r.ComputeReplicas = p.workers.replicas
	return p
}

func (r *reader) readCompute(f field) pool {
	workers := pool{defaultReplicas, r.Architecture, f}
	for i, item := range f.List() {
		if i > 0 {
			item.Errorf("there can be only one compute pool, named worker; remove this one")
			continue
		}
		compute := openSection(item, "name", "replicas", "architecture")
		workers = readPool(compute, "worker", defaultReplicas, r.Architecture)
		if workers.architecture != r.Architecture && r.Architecture != "x86_64" {
			compute.Get("architecture").Errorf("differs from the control plane's; " +
				"the only mix is an amd64 control plane with arm64 workers")
		}
	}
	return workers
}

func readPool(s section, name string, replicas int, architecture string) pool {
	s.Get("name").Matching("this pool's name, which must be "+name, func(got string) bool { return got == name })
	p := pool{replicas, cmp.Or(architecture, "x86_64"), s.Get("replicas")}
	if p.at.IsSet() {
		p.replicas = p.at.Count()
	}
	switch s.Get("architecture").Choice("amd64", "arm64") {
	case "amd64":
		p.architecture = "x86_64"
	case "arm64":
		p.architecture = "aarch64"
	}
	return p
}

// readFencing leaves the credentials themselves to the cluster.
func (r *reader) readFencing(f field, masters pool) {
	credentials := openSection(f, "credentials").Get("credentials")
	count := len(credentials.List())
	r.Fencing = count > 0
	if r.Fencing && !masters.at.Failed() && (masters.replicas != 2 || count != 2) {
		credentials.Errorf("fencing takes 2 control-plane replicas and 2 credentials, not %d and %d", masters.replicas, count)
	}
}

// hasMachineAPI knows that None is the only baseline without it.
func hasMachineAPI(f field) bool {
	capabilities := openSection(f, "baselineCapabilitySet", "additionalEnabledCapabilities")
	return capabilities.Get("baselineCapabilitySet").Text() != "None" ||
		slices.ContainsFunc(capabilities.Get("additionalEnabledCapabilities").List(), func(f field) bool {
			return f.Text() == "MachineAPI"
		})
}
