package cluster

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// Kind is a kind of record, spelt as its resource.
type Kind string

// The kinds that a hand-off reads or writes.
const (
	Secrets       Kind = "secrets"
	Hosts         Kind = "baremetalhosts"
	Machines      Kind = "machines"
	MachineSets   Kind = "machinesets"
	Provisionings Kind = "provisionings"
	Nodes         Kind = "nodes"

	namespaces Kind = "namespaces"
)

// WrittenKinds returns the kinds that a hand-off writes.
func WrittenKinds() []Kind { return []Kind{Secrets, Hosts, Machines, MachineSets, Provisionings} }

// Record is one object in the cluster.
type Record = unstructured.Unstructured

// Resource is an administrator's client for one kind, which bypasses the proxy.
func (c *Cluster) Resource(kind Kind) dynamic.ResourceInterface {
	version := schema.GroupVersion{Version: "v1"}
	switch kind {
	case Hosts, Provisionings:
		version = schema.GroupVersion{Group: "metal3.io", Version: "v1alpha1"}
	case Machines, MachineSets:
		version = schema.GroupVersion{Group: "machine.openshift.io", Version: "v1beta1"}
	}
	resource := c.Client.Resource(version.WithResource(string(kind)))
	if kind == Provisionings || kind == Nodes || kind == namespaces {
		return resource
	}
	return resource.Namespace(Namespace)
}

// List returns the records of one kind, ordered by name.
func (c *Cluster) List(ctx context.Context, kind Kind) ([]Record, error) {
	list, err := c.Resource(kind).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", kind, err)
	}
	return list.Items, nil
}

// Versions maps "kind/name" to the resourceVersion of every record that a hand-off could have written.
// If two results are equal, nothing changed between them.
func (c *Cluster) Versions(ctx context.Context) (map[string]string, error) {
	versions := map[string]string{}
	for _, kind := range WrittenKinds() {
		records, err := c.List(ctx, kind)
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			versions[string(kind)+"/"+record.GetName()] = record.GetResourceVersion()
		}
	}
	return versions, nil
}

// CreateNamespace makes Namespace.
func (c *Cluster) CreateNamespace(ctx context.Context) error {
	return c.create(ctx, namespaces, "Namespace", Namespace)
}

// AddNode registers a Node, as a kubelet does once its host has booted.
func (c *Cluster) AddNode(ctx context.Context, name string) error {
	return c.create(ctx, Nodes, "Node", name)
}

func (c *Cluster) create(ctx context.Context, resource Kind, kind, name string) error {
	record := &Record{Object: map[string]any{"apiVersion": "v1", "kind": kind}}
	record.SetName(name)
	_, err := c.Resource(resource).Create(ctx, record, metav1.CreateOptions{})
	return err
}

// Reset removes every record and hook and shows the API, so that tests can take turns on one cluster.
func (c *Cluster) Reset(ctx context.Context) error {
	c.SetHooks(Hooks{})
	c.Show()
	for _, kind := range append(WrittenKinds(), Nodes) {
		err := c.Resource(kind).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("remove %s: %w", kind, err)
		}
	}
	return nil
}

// Text returns the field at path as text, or "" if the record lacks it.
func Text(record Record, path ...string) string {
	value, _, _ := unstructured.NestedFieldNoCopy(record.Object, path...)
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}
