package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// Workers says what an install did with its workers.
type Workers struct {
	// Installed names the workers whose servers run the installed system. Any other worker is a spare.
	Installed []string
	// Replicas is how many workers are left for the MachineSets to install.
	Replicas int
}

// WorkerGuard checks every state that the hosts, Machines and MachineSets pass through together.
type WorkerGuard struct {
	cluster *Cluster
	start   state
	// versions holds, for each kind, the resourceVersion at which start was read.
	versions map[Kind]string
}

// state is the records of each kind, by name.
type state map[Kind]map[string]Record

// GuardWorkers starts from the records that exist now. The CRDs must be installed.
func (c *Cluster) GuardWorkers(ctx context.Context) (*WorkerGuard, error) {
	g := &WorkerGuard{cluster: c, start: state{}, versions: map[Kind]string{}}
	for _, kind := range []Kind{Hosts, Machines, MachineSets} {
		list, err := c.Resource(kind).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		g.start[kind] = byName(list.Items)
		g.versions[kind] = list.GetResourceVersion()
	}
	return g, nil
}

// Check replays every write since the guard began, in etcd's order. It returns each way in which, after any of them,
// the cluster's controllers could have wiped an installed worker or installed too many spares.
// Call it once nothing writes any more.
func (g *WorkerGuard) Check(ctx context.Context, workers Workers) error {
	var history []write
	now := state{}
	for kind, records := range g.start {
		writes, err := g.writes(ctx, kind)
		if err != nil {
			return fmt.Errorf("replay the %s: %w", kind, err)
		}
		history = append(history, writes...)
		now[kind] = maps.Clone(records)
	}
	slices.SortFunc(history, func(a, b write) int {
		return cmp.Compare(revision(a.record.GetResourceVersion()), revision(b.record.GetResourceVersion()))
	})
	var faults []error
	reported := map[string]bool{}
	for _, w := range history {
		dangers := now.dangersOfDeleting(w, workers)
		w.applyTo(now[w.kind])
		for _, danger := range append(dangers, now.dangers(w, workers)...) {
			if !reported[danger] {
				reported[danger] = true
				faults = append(faults, fmt.Errorf("after a write to %s/%s: %s", w.kind, w.record.GetName(), danger))
			}
		}
	}
	return errors.Join(faults...)
}

type write struct {
	kind    Kind
	record  Record
	deleted bool
}

func (w write) applyTo(records map[string]Record) {
	if w.deleted {
		delete(records, w.record.GetName())
	} else {
		records[w.record.GetName()] = w.record
	}
}

// writes reads the history of one kind until it has arrived at the records that exist now.
func (g *WorkerGuard) writes(ctx context.Context, kind Kind) ([]write, error) {
	list, err := g.cluster.List(ctx, kind)
	if err != nil {
		return nil, err
	}
	events, err := g.cluster.Resource(kind).Watch(ctx, metav1.ListOptions{ResourceVersion: g.versions[kind]})
	if err != nil {
		return nil, err
	}
	defer events.Stop()
	sameVersion := func(a, b Record) bool { return a.GetResourceVersion() == b.GetResourceVersion() }
	var writes []write
	replayed, present := maps.Clone(g.start[kind]), byName(list)
	for !maps.EqualFunc(replayed, present, sameVersion) {
		event := <-events.ResultChan()
		record, ok := event.Object.(*Record)
		if !ok || event.Type == watch.Error {
			return nil, fmt.Errorf("the watch ended early: %v", event.Object)
		}
		w := write{kind: kind, record: *record, deleted: event.Type == watch.Deleted}
		w.applyTo(replayed)
		writes = append(writes, w)
	}
	return writes, nil
}

func (s state) dangersOfDeleting(w write, workers Workers) []string {
	if w.kind != Machines || !w.deleted && w.record.GetDeletionTimestamp() == nil {
		return nil
	}
	for _, name := range workers.Installed {
		if consumer(s[Hosts][name]) == w.record.GetName() {
			return []string{"the Machine of " + name + " was deleted"}
		}
	}
	return nil
}

// dangers looks at the hosts that a write can bear on.
func (s state) dangers(w write, workers Workers) []string {
	var found []string
	for name, host := range s[Hosts] {
		if w.kind == Hosts && w.record.GetName() != name {
			continue
		}
		if slices.Contains(workers.Installed, name) {
			found = append(found, s.dangersToInstalled(host)...)
		} else if !IsPaused(host) && !IsInstalled(host) {
			found = append(found, s.dangersOfSpare(name, workers.Replicas)...)
		}
	}
	if w.kind == Machines && !w.deleted && len(w.record.GetOwnerReferences()) == 0 {
		name := w.record.GetName()
		hosts := slices.Collect(maps.Values(s[Hosts]))
		hasHost := slices.ContainsFunc(hosts, func(host Record) bool { return consumer(host) == name })
		if !hasHost && w.record.GetLabels()["machine.openshift.io/cluster-api-machine-role"] == "worker" {
			found = append(found, "the Machine "+name+" has no host")
		}
	}
	return found
}

func (s state) dangersToInstalled(host Record) []string {
	var found []string
	name := host.GetName()
	if harm := Harm(host); harm != "" {
		found = append(found, "the operator would "+harm+" "+name)
	}
	if !IsPaused(host) && consumer(host) == "" {
		found = append(found, name+" is unpaused, and names no Machine")
	}
	machine, exists := s[Machines][consumer(host)]
	if !exists {
		return found
	}
	if len(machine.GetOwnerReferences()) > 0 {
		found = append(found, "the Machine of "+name+" has an owner")
	}
	if Text(machine, "spec", "providerSpec", "value", "customDeploy", "method") != "install_coreos" {
		found = append(found, "the Machine of "+name+" would have it installed in another way")
	}
	for setName, set := range s[MachineSets] {
		if selects(set, machine) {
			found = append(found, "the MachineSet "+setName+" would adopt the Machine of "+name)
		}
	}
	return found
}

func (s state) dangersOfSpare(name string, left int) []string {
	// Until it exists, the installer's may still come, with every worker among its replicas.
	if len(s[MachineSets]) == 0 {
		return []string{"the spare " + name + " is unpaused before there is a MachineSet"}
	}
	total := 0
	for _, set := range s[MachineSets] {
		replicas, _ := strconv.Atoi(Text(set, "spec", "replicas"))
		total += replicas
	}
	if total > left {
		return []string{fmt.Sprintf("the spare %s is unpaused while the MachineSets want %d workers", name, total)}
	}
	return nil
}

func selects(set, machine Record) bool {
	content, _, _ := unstructured.NestedMap(set.Object, "spec", "selector")
	var typed metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(content, &typed) != nil {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(&typed)
	return err == nil && !selector.Empty() && selector.Matches(labels.Set(machine.GetLabels()))
}

func consumer(host Record) string { return Text(host, "spec", "consumerRef", "name") }

func byName(records []Record) map[string]Record {
	named := map[string]Record{}
	for _, record := range records {
		named[record.GetName()] = record
	}
	return named
}
