// Package handoff gives the hosts to the cluster: it builds their records, and writes them to files or to the API.
//
// baremetal-operator reinstalls a control-plane host whose record has no status. So the rule of this package is
// that such a record is never unpaused until its status has been read back.
package handoff

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

const (
	namespace    = "openshift-machine-api"
	deployMethod = "install_coreos"
)

type object = unstructured.Unstructured

// Records is all that the cluster is told about its hosts. It is safe to share, and prints no secret.
type Records struct {
	infraID      string
	controlPlane []installedHost
	workers      []host.Host
	// detached leaves the power of two nodes that fence each other to their own fencing.
	detached     bool
	machineSet   *object
	provisioning *object
}

// installedHost is a control-plane host, with the status that makes the operator adopt it as it is.
type installedHost struct {
	host.Host
	machine          string
	status           map[string]any
	statusAnnotation string
}

// Build makes the records for a config whose hosts have their IDs. Those with Install set are handed off as installed.
func Build(cfg *installconfig.Config, infraID string, inventories map[host.ID]*host.Inventory) (*Records, error) {
	if infraID == "" {
		return nil, errors.New("the cluster's infraID is empty")
	}
	r := &Records{
		infraID:      infraID,
		detached:     cfg.Fencing,
		machineSet:   machineSetRecord(infraID, cfg.ComputeReplicas),
		provisioning: provisioningRecord(cfg),
	}
	for _, h := range cfg.Hosts {
		if !h.IsControlPlane() {
			r.workers = append(r.workers, h)
			continue
		}
		inventory := inventories[h.ID]
		if inventory == nil {
			return nil, fmt.Errorf("host %s has no inventory, and without one the cluster can't link its Machine to its Node", h.Name)
		}
		annotation, err := statusAnnotation(h, inventory)
		if err != nil {
			return nil, fmt.Errorf("describe host %s: %w", h.Name, err)
		}
		r.controlPlane = append(r.controlPlane, installedHost{
			Host: h, machine: h.MachineName(infraID), status: statusFields(h, hardware(inventory)), statusAnnotation: annotation,
		})
	}
	return r, nil
}

// hosts returns the control plane, then the workers.
func (r *Records) hosts() []host.Host {
	hosts := make([]host.Host, 0, len(r.controlPlane)+len(r.workers))
	for _, h := range r.controlPlane {
		hosts = append(hosts, h.Host)
	}
	return append(hosts, r.workers...)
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
