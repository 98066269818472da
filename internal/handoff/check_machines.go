package handoff

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/metalstrap/metalstrap/internal/host"
)

// machineResource is spelt in full, because Cluster API has Machines too.
const machineResource = "machines.machine.openshift.io"

// checkMachines checks that each installed host will have exactly one Machine, which leaves it as it is.
func (r *Records) checkMachines(
	hosts map[string]existingHost, machines map[string]existingMachine, k kubectl,
) decision {
	// consumers maps each host to the Machine that it will name once the hand-off is done.
	consumers := map[string]string{}
	for name, found := range hosts {
		consumers[name] = found.machine
	}
	claimants := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(machines)) {
		claimants[machines[name].host] = append(claimants[machines[name].host], name)
	}
	var d decision
	for _, h := range r.installed() {
		found, exists := hosts[h.Name]
		if !found.isAdopted() {
			consumers[h.Name] = h.machine
		}
		if harm := machineHarm(h, consumers[h.Name], claimants[h.Name], machines, k); harm != "" {
			d.obstacles = append(d.obstacles, harm)
			if exists && !found.paused {
				d.pause = append(d.pause, h.Name)
			}
		}
	}
	d.obstacles = append(d.obstacles, r.machinesWithoutOneHost(consumers, machines)...)
	return d
}

// machineHarm says how a Machine could have an installed host wiped, or returns "".
// The host names consumer, and claimants are the Machines that name the host.
func machineHarm(
	h installedHost, consumer string, claimants []string, machines map[string]existingMachine, k kubectl,
) string {
	for _, name := range claimants {
		// The provider follows a Machine's own link first, and then overwrites the host's consumerRef.
		if name != consumer {
			return fmt.Sprintf("Machine %s has claimed %s, and would have it wiped. The host stays paused until you "+
				"remove that Machine, finalizers first: %s", name, h.Name, k.remove(machineResource, name))
		}
	}
	switch machine, exists := machines[consumer]; {
	case !exists:
		return ""
	case machine.deleting || !machine.wanted.isOurs():
		return fmt.Sprintf("Machine %s is being deleted or doesn't install with %s alone, so it would have %s wiped: "+
			"the host stays paused until the Machine is corrected", consumer, deployMethod, h.Name)
	case machine.owner != "" && !h.IsControlPlane():
		return fmt.Sprintf("Machine %s belongs to %s, which may delete it, and so would have %s wiped. The host stays "+
			"paused until you remove that Machine, finalizers first: %s",
			consumer, machine.owner, h.Name, k.remove(machineResource, consumer))
	default:
		return ""
	}
}

// machinesWithoutOneHost looks at our Machines, and at any other of the control plane.
func (r *Records) machinesWithoutOneHost(consumers map[string]string, machines map[string]existingMachine) []string {
	hostCount := map[string]int{}
	for _, h := range r.installed() {
		hostCount[h.machine] = 0
	}
	for name, machine := range machines {
		if role := host.Role(machine.labels[machineRoleLabel]); role == host.Master || role == host.Arbiter {
			hostCount[name] = 0
		}
	}
	for _, name := range consumers {
		if _, counted := hostCount[name]; counted {
			hostCount[name]++
		}
	}
	var obstacles []string
	for _, name := range slices.Sorted(maps.Keys(hostCount)) {
		if hostCount[name] != 1 {
			obstacles = append(obstacles, fmt.Sprintf("Machine %s would have %d hosts instead of one, and a Machine "+
				"without a host installs any spare one: check that the infraID (%s) and the hosts are the installer's",
				name, hostCount[name], r.infraID))
		}
	}
	return obstacles
}

// checkMachineSets checks that no MachineSet will take an installed worker's Machine, and that ours can be lowered.
func (r *Records) checkMachineSets(
	sets map[string]existingMachineSet, machines map[string]existingMachine, k kubectl,
) decision {
	var d decision
	for _, name := range slices.Sorted(maps.Keys(sets)) {
		if err := sets[name].checkSelector(r.infraID); err != nil {
			d.stop("%v", err)
		}
	}
	set, exists := sets[r.machineSetName()]
	if !exists || !r.needsLowering(set) || set.replicas <= r.replicas {
		return d
	}
	for _, name := range slices.Sorted(maps.Keys(machines)) {
		if machine := machines[name]; machine.host != "" && set.selector.Matches(machine.labels) {
			d.stop("MachineSet %s must be lowered to %d replicas, which may delete its Machine %s and so wipe the host "+
				"%s. If that may happen: %s scale machinesets.machine.openshift.io %[1]s --replicas=%[2]d",
				set.name, r.replicas, name, machine.host, k)
			break
		}
	}
	return d
}

// CheckMachineSet fails if the MachineSet in a manifest would take the Machines of installed workers.
func CheckMachineSet(manifest map[string]any) error {
	record := &object{Object: manifest}
	infraID := text(record, "spec", "template", "metadata", "labels", clusterLabel)
	return readMachineSet(record).checkSelector(infraID)
}

func (s existingMachineSet) checkSelector(infraID string) error {
	if !s.selector.Matches(labels.Set(machineLabels(infraID, host.Worker))) {
		return nil
	}
	return fmt.Errorf("MachineSet %s selects the Machines of installed workers, so it could delete them and have "+
		"their hosts wiped: create it again with the label %s in its selector", s.name, machineSetLabel)
}
