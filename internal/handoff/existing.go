package handoff

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	metal3 "github.com/metal3-io/baremetal-operator/apis/metal3.io/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
)

// existingHost is what matters of a BareMetalHost that is in the cluster.
type existingHost struct {
	name, version, bootMAC string
	// bmc is zero if the record's address can't be read.
	bmc bmc.Address
	// machine is the Machine that consumerRef names, if all four of its fields would match one.
	machine                    string
	paused, detached, deleting bool
	labelled, online, external bool
	rebootAnnotations, hints   []string
	wanted, installed          installation
	brokenAnnotation           bool
	// state is empty unless the record has a status that the operator would believe.
	state metal3.ProvisioningState
	// provisioned means that the status, or the annotation that will become it, calls the server installed.
	provisioned bool
}

// installation is how a host is, or is to be, installed. The operator wipes a host when the two differ.
type installation struct{ method, image string }

func readHost(record *object) existingHost {
	flag := func(name string) bool {
		value, _, _ := unstructured.NestedBool(record.Object, "spec", name)
		return value
	}
	h := existingHost{
		name: record.GetName(), version: record.GetResourceVersion(),
		bootMAC:  strings.ToLower(strings.TrimSpace(text(record, "spec", "bootMACAddress"))),
		deleting: record.GetDeletionTimestamp() != nil,
		labelled: record.GetLabels()[roleLabel] == controlPlaneRole,
		online:   flag("online"), external: flag("externallyProvisioned"),
		wanted:    readInstallation(record, "spec"),
		installed: readInstallation(record, "status", "provisioning"),
	}
	h.bmc, _ = bmc.ParseAddress(text(record, "spec", "bmc", "address"))
	for key, value := range record.GetAnnotations() {
		if key == metal3.StatusAnnotation {
			var status metal3.BareMetalHostStatus
			h.brokenAnnotation = json.Unmarshal([]byte(value), &status) != nil
			h.provisioned = status.Provisioning.State == metal3.StateProvisioned
		}
		h.paused = h.paused || key == metal3.PausedAnnotation
		h.detached = h.detached || key == metal3.DetachedAnnotation
		if strings.HasPrefix(key, metal3.RebootAnnotationPrefix) {
			h.rebootAnnotations = append(h.rebootAnnotations, key)
		}
	}
	hints, _, _ := unstructured.NestedMap(record.Object, "spec", "rootDeviceHints")
	h.hints = slices.Collect(maps.Keys(hints))
	consumer := func(field string) string { return text(record, "spec", "consumerRef", field) }
	if consumer("apiVersion") == machineVersion && consumer("kind") == string(machineKind) && consumer("namespace") == namespace {
		h.machine = consumer("name")
	}
	if text(record, "status", "lastUpdated") != "" {
		h.state = metal3.ProvisioningState(text(record, "status", "provisioning", "state"))
	}
	if h.state == metal3.StateProvisioned || h.state == metal3.StateExternallyProvisioned {
		h.provisioned = true
	}
	return h
}

// leadsTo reports whether the record has the server's boot MAC, or its BMC.
func (h existingHost) leadsTo(server host.Host) bool {
	return h.bootMAC != "" && h.bootMAC == server.BootMAC || h.mayControl(server)
}

func readInstallation(record *object, path ...string) installation {
	return installation{
		method: text(record, append(path, "customDeploy", "method")...),
		image:  text(record, append(path, "image", "url")...),
	}
}

// isOurs reports whether this is how we install a host.
func (i installation) isOurs() bool { return i == installation{method: deployMethod} }

// keepsDisk reports whether the operator, given this record unpaused, would leave the server's disk alone.
func (h existingHost) keepsDisk() bool {
	switch {
	case h.deleting:
		return false
	case h.state == metal3.StateProvisioned:
		return h.wanted != installation{} &&
			(h.installed.method == "" || h.installed.method == h.wanted.method) &&
			(h.installed.image == "" || h.installed.image == h.wanted.image)
	default:
		return h.external && (h.state == metal3.StateRegistering || h.state == metal3.StateExternallyProvisioned)
	}
}

// isForeign reports whether the status names another way of installing, which our Machine would contradict.
func (h existingHost) isForeign() bool {
	return h.state == metal3.StateProvisioned && h.installed != installation{} && !h.installed.isOurs()
}

// keepsRunning reports whether the operator would leave the server's power alone.
func (h existingHost) keepsRunning() bool { return h.online && len(h.rebootAnnotations) == 0 }

// isAdopted reports whether the cluster already runs the host, and will keep its disk.
func (h existingHost) isAdopted() bool { return !h.paused && h.keepsDisk() }

// existingMachine is what matters of a Machine that is in the cluster.
type existingMachine struct {
	role     string
	wanted   installation
	deleting bool
}

func (c *client) listHosts(ctx context.Context) (map[string]existingHost, error) {
	hosts := map[string]existingHost{}
	_, err := c.list(ctx, hostKind, func(record *object) { hosts[record.GetName()] = readHost(record) })
	return hosts, err
}

func (c *client) listMachines(ctx context.Context) (map[string]existingMachine, error) {
	machines := map[string]existingMachine{}
	_, err := c.list(ctx, machineKind, func(record *object) {
		machines[record.GetName()] = existingMachine{
			role:     record.GetLabels()[machineRoleLabel],
			wanted:   readInstallation(record, "spec", "providerSpec", "value"),
			deleting: record.GetDeletionTimestamp() != nil,
		}
	})
	return machines, err
}
