package handoff

import (
	"fmt"
	"maps"
	"slices"

	metal3 "github.com/metal3-io/baremetal-operator/apis/metal3.io/v1alpha1"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
)

// verdict is what must be done about the records that are already in the cluster.
type verdict struct {
	// pause names the hosts that would harm a control-plane server if the operator acted on them.
	pause []string
	// obstacles are what only a person can settle.
	obstacles []string
}

func (v *verdict) stop(format string, args ...any) {
	v.obstacles = append(v.obstacles, fmt.Sprintf(format, args...))
}

// judgeHosts compares the cluster's hosts with ours.
func (r *Records) judgeHosts(existing map[string]existingHost) verdict {
	byName, byMAC, byBMC := map[string]host.Host{}, map[string]host.Host{}, map[string]host.Host{}
	for _, h := range r.hosts() {
		byName[h.Name], byMAC[h.BootMAC], byBMC[h.BMC.Address.Text] = h, h, h
	}
	var v verdict
	for _, name := range slices.Sorted(maps.Keys(existing)) {
		found := existing[name]
		named, sameMAC, sameBMC := byName[name], byMAC[found.bootMAC], byBMC[found.bmc.Text]
		if i := slices.IndexFunc(r.controlPlane, func(h installedHost) bool { return found.mayControl(h.Host) }); i >= 0 {
			sameBMC = r.controlPlane[i].Host
		}
		// Under whatever name, a record that leads to one of our installed servers can reinstall it.
		ours := slices.ContainsFunc([]host.Host{named, sameMAC, sameBMC}, func(h host.Host) bool {
			return h.Name != "" && h.IsControlPlane()
		})
		if ours && !found.paused && (!found.keepsDisk() || found.isForeign()) {
			v.pause = append(v.pause, name)
		}
		switch {
		case named.Name != "" && named.BootMAC != found.bootMAC:
			v.stop("BareMetalHost %s has the boot MAC %q, but the config gives it %s: remove the record, finalizers first, or correct the config", name, found.bootMAC, named.BootMAC)
		case sameMAC.Name != "" && sameMAC.Name != name:
			v.stop("BareMetalHost %s has the boot MAC of the config's host %s: remove the record, finalizers first, or give the host that name", name, sameMAC.Name)
		case sameBMC.Name != "" && sameBMC.Name != name:
			v.stop("BareMetalHost %s has the BMC address of the config's host %s: remove the record, finalizers first, or correct the config", name, sameBMC.Name)
		case ours:
			v.judgeInstalled(found)
		case named.Name != "" && found.labelled:
			v.stop("BareMetalHost %s is a control-plane host, but the config makes it a worker: use the config that the installer was given", name)
		case named.Name != "" && found.paused && !found.mayControl(named):
			v.stop("BareMetalHost %s has another BMC address than the config's, so unpausing it would send the cluster to another server: remove the record, finalizers first, or correct the config", name)
		}
	}
	return v
}

// mayControl reports whether the record's BMC address, however it is spelt, can be that of the host.
func (h existingHost) mayControl(server host.Host) bool {
	return h.bmc != bmc.Address{} && h.bmc.MayBe(server.BMC.Address)
}

// judgeInstalled looks at the record of a server that we installed. Whatever it doesn't stop at can be completed.
func (v *verdict) judgeInstalled(found existingHost) {
	switch {
	case found.deleting:
		v.stop("BareMetalHost %s is being deleted, which would wipe its server: it stays paused until you remove its finalizers", found.name)
	case found.state == metal3.StateNone:
	case found.isForeign():
		v.stop("BareMetalHost %s has a status that says it wasn't installed with %s, so its Machine would have it wiped: it stays paused until you clear its status", found.name, deployMethod)
	case found.state != metal3.StateProvisioned && !found.keepsDisk():
		v.stop("BareMetalHost %s is in the state %q, on its way to being reinstalled, and stays paused: if its server still runs the installed system, clear the record's status", found.name, found.state)
	case found.isAdopted() && !found.keepsRunning():
		v.stop("BareMetalHost %s is already the cluster's, which was asked to power it off or reboot it: set spec.online and remove any %s annotation", found.name, metal3.RebootAnnotationPrefix)
	}
}

// judgeMachines checks that each control-plane Machine will find exactly one host, and leave it as it is.
func (r *Records) judgeMachines(hosts map[string]existingHost, machines map[string]existingMachine) verdict {
	var v verdict
	claims, roles := map[string]int{}, map[string]string{}
	for _, found := range hosts {
		claims[found.machine]++
	}
	for _, h := range r.controlPlane {
		roles[h.machine] = string(h.Role)
		found, exists := hosts[h.Name]
		name := found.machine
		if !found.isAdopted() {
			// We are about to point it at our Machine.
			if exists {
				claims[name]--
			}
			name = h.machine
			claims[name]++
		}
		if machine, ok := machines[name]; ok && (machine.deleting || !machine.wanted.isOurs()) {
			v.stop("Machine %s is being deleted or doesn't install with %s alone, so it would have %s wiped: the host stays paused until the Machine is corrected", name, deployMethod, h.Name)
			if exists && !found.paused {
				v.pause = append(v.pause, h.Name)
			}
		}
	}
	for name, machine := range machines {
		roles[name] = machine.role
	}
	for _, name := range slices.Sorted(maps.Keys(roles)) {
		if role := host.Role(roles[name]); (role == host.Master || role == host.Arbiter) && claims[name] != 1 {
			v.stop("Machine %s would have %d hosts instead of one, and a Machine without a host installs any spare one: check that the infraID (%s) and the hosts are the installer's", name, claims[name], r.infraID)
		}
	}
	return v
}
