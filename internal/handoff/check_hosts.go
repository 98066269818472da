package handoff

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metal3 "github.com/metal3-io/baremetal-operator/apis/metal3.io/v1alpha1"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
)

// decision is what must be done about the records that are already in the cluster.
type decision struct {
	// pause names the hosts that would harm an installed server if the operator acted on them.
	pause []string
	// outdated names the spares that an earlier hand-off made from another config, and that nothing has used.
	outdated []string
	// obstacles are what only a person can settle.
	obstacles []string
}

func (d *decision) stop(format string, args ...any) {
	d.obstacles = append(d.obstacles, fmt.Sprintf(format, args...))
}

// kubectl starts a command, for a message, that reaches our namespace in the right cluster.
type kubectl string

// remove deletes a record without letting its controller act on the deletion, which would wipe the server.
func (k kubectl) remove(resource, name string) string {
	return fmt.Sprintf("%s && %s delete --ignore-not-found %s %s", k.removeFinalizers(resource, name), k, resource, name)
}

func (k kubectl) removeFinalizers(resource, name string) string {
	return fmt.Sprintf(`%s patch %s %s --type=merge -p '{"metadata":{"finalizers":null}}'`, k, resource, name)
}

// removeHost pauses the record first, or the operator would put its finalizer back.
func (k kubectl) removeHost(found existingHost) string {
	command := k.remove("baremetalhost", found.name)
	if found.paused {
		return command
	}
	return fmt.Sprintf("%s annotate --overwrite baremetalhost %s %s= && %s",
		k, found.name, metal3.PausedAnnotation, command)
}

func (k kubectl) clearStatus(name string) string {
	return fmt.Sprintf(`%s patch baremetalhost %s --subresource=status --type=merge -p '{"status":null}'`, k, name)
}

// hostIndex finds the config's hosts by what a record says of its server.
type hostIndex struct {
	byName, byMAC map[string]host.Host
	byController  map[string][]host.Host
}

func newHostIndex(hosts []host.Host) hostIndex {
	index := hostIndex{map[string]host.Host{}, map[string]host.Host{}, map[string][]host.Host{}}
	for _, h := range hosts {
		controller := h.BMC.Address.Controller()
		index.byName[h.Name] = h
		index.byMAC[h.BootMAC] = h
		index.byController[controller] = append(index.byController[controller], h)
	}
	return index
}

// servers returns the hosts that a boot MAC or a BMC address in any spelling leads to. Either may be zero.
func (index hostIndex) servers(bootMAC string, address bmc.Address) []host.Host {
	var hosts []host.Host
	if h, found := index.byMAC[bootMAC]; found && bootMAC != "" {
		hosts = append(hosts, h)
	}
	if address == (bmc.Address{}) {
		return hosts
	}
	for _, h := range index.byController[address.Controller()] {
		if address.MayBe(h.BMC.Address) {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// checkHosts compares the cluster's hosts with ours. It leaves those alone that have nothing to do with the config.
func (r *Records) checkHosts(existing map[string]existingHost, k kubectl) decision {
	index := newHostIndex(r.hosts())
	var d decision
	for _, name := range slices.Sorted(maps.Keys(existing)) {
		found := existing[name]
		named, isNamed := index.byName[name]
		related := index.servers(found.bootMAC, found.bmc)
		if isNamed {
			related = append(related, named)
		}
		// Under whatever name, a record that leads to one of our installed servers can reinstall it.
		installed := slices.ContainsFunc(related, func(h host.Host) bool { return h.Install })
		if installed && !found.paused && (!found.keepsDisk() || found.isForeign()) {
			d.pause = append(d.pause, name)
			found.paused = true
		}
		other := slices.IndexFunc(related, func(h host.Host) bool { return h.Name != name })
		switch {
		case len(related) == 0:
		case found.isOurUnusedSpare() && (!isNamed || !maps.Equal(found.settings, configSettings(named))):
			d.outdated = append(d.outdated, name)
		case other >= 0:
			d.stopAtRival(found, related[other], k)
		default:
			d.checkHost(found, named, k)
		}
	}
	return d
}

// stopAtRival reports a record that leads to the server of a host with another name.
func (d *decision) stopAtRival(found existingHost, server host.Host, k kubectl) {
	setting := addressSetting
	if found.bootMAC != "" && found.bootMAC == server.BootMAC {
		setting = bootMACSetting
	}
	d.stop("BareMetalHost %s has the %s of the config's host %s, %s. "+
		"Correct the config, or remove the record, finalizers first: %s",
		found.name, setting, server.Name, maskSecrets(found.settings[setting]), k.removeHost(found))
}

// checkHost compares a record with the config's host of the same name.
func (d *decision) checkHost(found existingHost, h host.Host, k kubectl) {
	compared := found.settings
	if h.Install || found.isInUse() {
		// The rest says how to install the host, which is past. It is repaired, or the cluster's to change.
		compared = compared.only(bootMACSetting, addressSetting)
	}
	switch conflicts := compared.conflicts(configSettings(h)); {
	case len(conflicts) > 0:
		d.stop("BareMetalHost %s has %s. Correct the config, or remove the record, finalizers first: %s",
			h.Name, strings.Join(conflicts, "; and "), k.removeHost(found))
	case found.labelled && !h.IsControlPlane():
		d.stop("BareMetalHost %s is a control-plane host, but the config makes it a worker: "+
			"use the config that the installer was given", h.Name)
	case h.Install:
		d.checkInstalled(found, k)
	case found.paused && found.provisioned:
		d.stop("BareMetalHost %s was handed off as installed, but this run would leave it to the cluster to install. "+
			"Resume from the install journal that installed it, or remove the record, finalizers first: %s",
			h.Name, k.removeHost(found))
	}
}

// checkInstalled looks at the record of a server that we installed. Whatever it doesn't stop at can be completed.
func (d *decision) checkInstalled(found existingHost, k kubectl) {
	switch {
	case found.deleting:
		d.stop("BareMetalHost %s is being deleted, which would wipe its server. "+
			"It stays paused until you remove its finalizers: %s",
			found.name, k.removeFinalizers("baremetalhost", found.name))
	case found.state == metal3.StateNone:
	case found.isForeign():
		d.stop("BareMetalHost %s has a status that says it wasn't installed with %s, so its Machine would have it "+
			"wiped. It stays paused until you clear its status: %s", found.name, deployMethod, k.clearStatus(found.name))
	case found.state != metal3.StateProvisioned && !found.keepsDisk():
		d.stop("BareMetalHost %s is in the state %q, on its way to being reinstalled, and stays paused. "+
			"If its server still runs the installed system, clear the record's status: %s",
			found.name, found.state, k.clearStatus(found.name))
	case found.isAdopted() && !found.keepsRunning():
		d.stop("BareMetalHost %s is already the cluster's, which was asked to power it off or reboot it: "+
			"set spec.online and remove any %s annotation", found.name, metal3.RebootAnnotationPrefix)
	}
}
