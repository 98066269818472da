// Package handoff gives the hosts to the cluster: it builds their records, and writes them to files or to the API.
//
// baremetal-operator reinstalls an installed host whose record has no status, and wipes one whose Machine is deleted.
// So this package has two rules. Such a record is never unpaused until its status has been read back.
// Its Machine belongs to no MachineSet, because a MachineSet deletes any of its Machines when it is scaled down.
package handoff

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

const (
	namespace    = "openshift-machine-api"
	deployMethod = "install_coreos"
)

const (
	// NoInventory means that a host was handed off as installed with only what the config says of its hardware.
	NoInventory finding.Cause = "handoff-no-inventory"
	// WorkersLeftToCluster means that the machine-api operator will wait for workers that metalstrap didn't install.
	WorkersLeftToCluster finding.Cause = "handoff-workers-left"
)

type object = unstructured.Unstructured

// Records is all that the cluster is told about its hosts. It is safe to share, and prints no secret.
type Records struct {
	infraID  string
	metadata map[string]installconfig.HostMetadata
	// The hosts that metalstrap installed are controlPlane and workers. The spares are left to the cluster.
	controlPlane, workers []installedHost
	spares                []host.Host
	// detached leaves the power of two nodes that fence each other to their own fencing.
	detached bool
	// replicas is how many workers the MachineSet is to install.
	replicas     int
	provisioning *object
	warnings     []finding.Finding
}

// installedHost is a host that metalstrap installed, with the status that makes the operator adopt it as it is.
type installedHost struct {
	host.Host
	machine          string
	status           map[string]any
	statusAnnotation string
}

// Build makes the records for a config whose hosts have their IDs.
// The hosts with Install set are handed off as installed, and the others as spares.
func Build(cfg *installconfig.Config, infraID string, inventories map[host.ID]*host.Inventory) (*Records, error) {
	if infraID == "" {
		return nil, errors.New("the cluster's infraID is empty")
	}
	if err := checkDistinct(cfg.Hosts); err != nil {
		return nil, err
	}
	r := &Records{
		infraID:      infraID,
		metadata:     cfg.HostMetadata,
		detached:     cfg.Fencing,
		provisioning: provisioningRecord(cfg),
	}
	for _, h := range cfg.Hosts {
		if err := r.add(h, inventories[h.ID]); err != nil {
			return nil, fmt.Errorf("host %s: %w", h.Name, err)
		}
	}
	r.replicas = max(cfg.ComputeReplicas-len(r.workers), 0)
	if len(r.workers) > 0 {
		r.fitReplicasToSpares()
	}
	return r, nil
}

// fitReplicasToSpares keeps a withheld worker from failing the install. The machine-api operator counts only
// the Machines of MachineSets, and wants two running once two are asked for.
func (r *Records) fitReplicasToSpares() {
	r.replicas = min(r.replicas, len(r.spares))
	if r.replicas >= 2 {
		r.warn(WorkersLeftToCluster, "", fmt.Sprintf("%d workers are left to the cluster, and its machine-api "+
			"operator, which doesn't count the installed ones, isn't available until two of them run. "+
			"If they can't: kubectl -n %s scale machinesets.machine.openshift.io %s --replicas=0",
			r.replicas, namespace, r.machineSetName()))
	}
}

func (r *Records) add(h host.Host, inventory *host.Inventory) error {
	switch {
	case !h.Install && h.IsControlPlane():
		return errors.New("it is part of the control plane, and can't be left to the cluster")
	case !h.Install:
		r.spares = append(r.spares, h)
		return nil
	case inventory == nil:
		// What keeps the server from being reinstalled is the state in its status, and not its hardware.
		inventory = inventoryFromConfig(h)
		inventory.Hostname = h.Name
		r.warn(NoInventory, h.Name, "the install journal has no inventory of "+h.Name+", so its record has only the "+
			"name and static addresses in the config. If its Node has others, the cluster won't link it to its "+
			"Machine: approve its certificate requests with oc adm certificate approve")
	}
	annotation, err := statusAnnotation(h, inventory)
	if err != nil {
		return err
	}
	installed := installedHost{
		Host:             h,
		machine:          machineName(r.infraID, h),
		status:           statusFields(h, hardware(inventory)),
		statusAnnotation: annotation,
	}
	if h.IsControlPlane() {
		r.controlPlane = append(r.controlPlane, installed)
	} else {
		r.workers = append(r.workers, installed)
	}
	return nil
}

// checkDistinct refuses two hosts that are one server, as the record of either could have the other's disk wiped.
func checkDistinct(hosts []host.Host) error {
	index := newHostIndex(hosts)
	for _, h := range hosts {
		for _, other := range index.servers(h.BootMAC, h.BMC.Address) {
			if other.Name != h.Name {
				return fmt.Errorf("hosts %s and %s have the same boot MAC or BMC: correct the config", h.Name, other.Name)
			}
		}
	}
	return nil
}

// Warnings returns what the user should know about these records. None of it stops the hand-off.
func (r *Records) Warnings() []finding.Finding { return slices.Clone(r.warnings) }

func (r *Records) warn(cause finding.Cause, hostName, message string) {
	r.warnings = append(r.warnings, finding.Finding{
		Check: "handoff", Host: hostName, Severity: finding.Warning, Cause: cause, Message: message,
	})
}

// installed returns the control plane, then the installed workers.
func (r *Records) installed() []installedHost { return slices.Concat(r.controlPlane, r.workers) }

// hosts returns the installed hosts, then the spares.
func (r *Records) hosts() []host.Host {
	var hosts []host.Host
	for _, h := range r.installed() {
		hosts = append(hosts, h.Host)
	}
	return append(hosts, r.spares...)
}

// fields turns a pointer to an API struct into its JSON form, without the nulls and empty objects that Go adds.
func fields(typed any) map[string]any {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		panic(fmt.Sprintf("%T is not an API type: %v", typed, err))
	}
	dropEmpty(content)
	return content
}

func dropEmpty(content map[string]any) {
	for key, value := range content {
		nested, isObject := value.(map[string]any)
		dropEmpty(nested)
		if value == nil || isObject && len(nested) == 0 {
			delete(content, key)
		}
	}
}

// newRecord returns a record in our namespace. spec is a pointer to an API struct.
func newRecord(apiVersion string, k kind, name string, spec any) *object {
	record := &object{Object: map[string]any{"apiVersion": apiVersion, "kind": string(k)}}
	record.SetName(name)
	record.SetNamespace(namespace)
	if spec != nil {
		record.Object["spec"] = fields(spec)
	}
	return record
}

// text returns the string at path, or "".
func text(record *object, path ...string) string {
	value, _, _ := unstructured.NestedString(record.Object, path...)
	return value
}
