package handoff

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	metal3 "github.com/metal3-io/baremetal-operator/apis/metal3.io/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
)

// existingHost is what matters of a BareMetalHost that is in the cluster.
type existingHost struct {
	name, version, bootMAC string
	// bmc is zero if the record's address can't be read.
	bmc      bmc.Address
	settings settings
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
	// onlyOurs means that nobody but metalstrap has written to the record's spec, or given it a finalizer.
	onlyOurs bool
}

// installation is how a host is, or is to be, installed. The operator wipes a host when the two differ.
type installation struct{ method, image string }

func readHost(record *object) existingHost {
	flag := func(name string) bool {
		value, _, _ := unstructured.NestedBool(record.Object, "spec", name)
		return value
	}
	h := existingHost{
		name:      record.GetName(),
		version:   record.GetResourceVersion(),
		bootMAC:   readBootMAC(record),
		settings:  readSettings(record),
		machine:   readConsumer(record),
		deleting:  record.GetDeletionTimestamp() != nil,
		labelled:  record.GetLabels()[roleLabel] == controlPlaneRole,
		online:    flag("online"),
		external:  flag("externallyProvisioned"),
		hints:     slices.Collect(maps.Keys(readHints(record))),
		wanted:    readInstallation(record, "spec"),
		installed: readInstallation(record, "status", "provisioning"),
		onlyOurs:  len(record.GetFinalizers()) == 0 && slices.Equal(specWriters(record), []string{userAgent}),
	}
	h.bmc, _ = bmc.ParseAddress(text(record, "spec", "bmc", "address"))
	h.readAnnotations(record.GetAnnotations())
	if text(record, "status", "lastUpdated") != "" {
		h.state = metal3.ProvisioningState(text(record, "status", "provisioning", "state"))
	}
	if h.state == metal3.StateProvisioned || h.state == metal3.StateExternallyProvisioned {
		h.provisioned = true
	}
	return h
}

func (h *existingHost) readAnnotations(annotations map[string]string) {
	for key, value := range annotations {
		switch {
		case key == metal3.StatusAnnotation:
			var status metal3.BareMetalHostStatus
			h.brokenAnnotation = json.Unmarshal([]byte(value), &status) != nil
			h.provisioned = status.Provisioning.State == metal3.StateProvisioned
		case key == metal3.PausedAnnotation:
			h.paused = true
		case key == metal3.DetachedAnnotation:
			h.detached = true
		case strings.HasPrefix(key, metal3.RebootAnnotationPrefix):
			h.rebootAnnotations = append(h.rebootAnnotations, key)
		}
	}
}

func readBootMAC(record *object) string {
	return strings.ToLower(strings.TrimSpace(text(record, "spec", "bootMACAddress")))
}

func readConsumer(record *object) string {
	field := func(name string) string { return text(record, "spec", "consumerRef", name) }
	if field("apiVersion") != machineVersion || field("kind") != string(machineKind) || field("namespace") != namespace {
		return ""
	}
	return field("name")
}

func readInstallation(record *object, path ...string) installation {
	return installation{
		method: text(record, append(path, "customDeploy", "method")...),
		image:  text(record, append(path, "image", "url")...),
	}
}

// specWriters returns the clients that the API server credits with a part of the record's spec.
func specWriters(record *object) []string {
	var writers []string
	for _, entry := range record.GetManagedFields() {
		if fields, _ := json.Marshal(entry.FieldsV1); bytes.Contains(fields, []byte(`"f:spec"`)) {
			writers = append(writers, entry.Manager)
		}
	}
	return writers
}

// isOurs reports whether this is how we install a host.
func (i installation) isOurs() bool { return i == installation{method: deployMethod} }

// leadsTo reports whether the record has the server's boot MAC, or its BMC's address in any spelling.
func (h existingHost) leadsTo(server host.Host) bool {
	sameMAC := h.bootMAC != "" && h.bootMAC == server.BootMAC
	return sameMAC || h.bmc != bmc.Address{} && h.bmc.MayBe(server.BMC.Address)
}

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

// isInUse reports whether the cluster has begun to install the host.
func (h existingHost) isInUse() bool {
	return !h.paused && (h.provisioned || h.wanted != installation{})
}

// isOurUnusedSpare reports whether deleting the record would lose nothing, and do nothing to its server.
func (h existingHost) isOurUnusedSpare() bool {
	return h.onlyOurs && h.paused && h.state == metal3.StateNone && h.wanted == installation{}
}

// existingMachine is what matters of a Machine that is in the cluster.
type existingMachine struct {
	labels labels.Set
	// host is the BareMetalHost that the cluster has linked to the Machine, or "".
	host string
	// owner is the kind and name of the record that it belongs to, or "".
	owner    string
	wanted   installation
	deleting bool
}

func readMachine(record *object) existingMachine {
	machine := existingMachine{
		labels:   record.GetLabels(),
		host:     linkedHost(record),
		wanted:   readInstallation(record, "spec", "providerSpec", "value"),
		deleting: record.GetDeletionTimestamp() != nil,
	}
	// The annotation is the link until the host is provisioned.
	name, annotated := strings.CutPrefix(record.GetAnnotations()["metal3.io/BareMetalHost"], namespace+"/")
	if annotated && machine.host == "" {
		machine.host = name
	}
	if owners := record.GetOwnerReferences(); len(owners) > 0 {
		machine.owner = owners[0].Kind + " " + owners[0].Name
	}
	return machine
}

// linkedHost returns the BareMetalHost that the providerID of a Machine or a Node names, or "".
func linkedHost(record *object) string {
	rest, linked := strings.CutPrefix(text(record, "spec", "providerID"), "baremetalhost:///"+namespace+"/")
	if !linked {
		return ""
	}
	name, _, _ := strings.Cut(rest, "/")
	return name
}

// existingMachineSet is what matters of a MachineSet that is in the cluster.
type existingMachineSet struct {
	name, version string
	replicas      int
	loweredBy     string
	selector      labels.Selector
}

func readMachineSet(record *object) existingMachineSet {
	replicas, _, _ := unstructured.NestedInt64(record.Object, "spec", "replicas")
	return existingMachineSet{
		name:      record.GetName(),
		version:   record.GetResourceVersion(),
		replicas:  int(replicas),
		loweredBy: record.GetAnnotations()[loweredAnnotation],
		selector:  readSelector(record),
	}
}

// readSelector follows the MachineSet controller, for which an empty or invalid selector matches nothing.
func readSelector(record *object) labels.Selector {
	value, _, _ := unstructured.NestedFieldNoCopy(record.Object, "spec", "selector")
	content, _ := value.(map[string]any)
	var typed metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(content, &typed) != nil {
		return labels.Nothing()
	}
	selector, err := metav1.LabelSelectorAsSelector(&typed)
	if err != nil || selector.Empty() {
		return labels.Nothing()
	}
	return selector
}

// readAll returns every record of a kind, by name.
func readAll[T any](ctx context.Context, c *client, k kind, read func(*object) T) (map[string]T, error) {
	records := map[string]T{}
	_, err := c.list(ctx, k, func(record *object) { records[record.GetName()] = read(record) })
	return records, err
}
