package handoff_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/metalstrap/metalstrap/internal/handoff"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

const machineSet = infraID + "-worker-0"

// workerSite has one master, then installed workers, then workers that are left to the cluster.
func workerSite(installed, left int) *site {
	s := newSite(1, 0, installed+left)
	for i := range installed {
		s.install(1 + i)
	}
	return s
}

// guardWorkers fails the test if any state from now on would let the cluster harm an installed worker.
func (r *rig) guardWorkers() {
	guard, err := r.GuardWorkers(r.ctx)
	must.Succeed(r.t, err)
	r.t.Cleanup(func() {
		workers := cluster.Workers{Replicas: r.ComputeReplicas}
		for _, h := range r.Hosts {
			if h.Install && !h.IsControlPlane() {
				workers.Installed = append(workers.Installed, h.Name)
				workers.Replicas--
			}
		}
		must.Succeed(r.t, guard.Check(r.ctx, workers))
	})
}

func (r *rig) replicas() string {
	return cluster.Text(r.get(cluster.MachineSets, machineSet), "spec", "replicas")
}

// runBootstrap creates the installer's workers and MachineSet as the bootstrap does, which skips a record that exists.
func (r *rig) runBootstrap() {
	create := func(kind cluster.Kind, record *cluster.Record) {
		_, err := r.Resource(kind).Create(r.ctx, record, metav1.CreateOptions{})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			r.t.Error(err)
		}
	}
	for _, h := range r.Hosts {
		if !h.IsControlPlane() {
			create(cluster.Hosts, r.installersHost(h))
		}
	}
	create(cluster.MachineSets, r.installersMachineSet(r.ComputeReplicas))
}

func TestAnInstalledWorkerIsHandedOffWithAMachineOfItsOwn(t *testing.T) {
	r := newRig(t, workerSite(1, 1))
	r.Fencing = true
	r.guard()
	r.guardWorkers()
	writes := r.writes()
	var handed []host.ID
	progress := handoff.Progress{HandedOff: func(id host.ID) { handed = append(handed, id) }}

	must.Succeed(t, r.records(t).Apply(r.ctx, r.kubeconfig, progress))

	r.checkHandedOff()
	equal(t, []host.ID{r.Hosts[0].ID, r.Hosts[1].ID, r.Hosts[2].ID}, handed)
	equal(t, []string{
		"POST secrets", "POST secrets", "POST secrets",
		"POST baremetalhosts", "PUT baremetalhosts/m0/status", "POST baremetalhosts", "PUT baremetalhosts/w0/status",
		"POST baremetalhosts",
		"POST machines", "POST machines", "POST machinesets", "POST provisionings",
		"PATCH baremetalhosts/m0", "PATCH baremetalhosts/w0", "PATCH baremetalhosts/w1",
	}, writes())
	golden(t, "workers.yaml", r.dump())
}

func TestPromise2NoArrivalOfTheInstallersRecordsEndangersAWorker(t *testing.T) {
	const writes = 15
	// The last arrival is after the hand-off.
	for at := range writes + 1 {
		t.Run(fmt.Sprint("before write ", at), func(t *testing.T) {
			r := newRig(t, workerSite(1, 1))
			r.guardWorkers()
			var count atomic.Int32
			r.SetHooks(cluster.Hooks{Before: func(cluster.Request) bool {
				if int(count.Add(1)) == at+1 {
					r.runBootstrap()
				}
				return false
			}})
			must.Succeed(t, r.apply())
			r.runBootstrap()
			r.checkHandedOff()
			equal(t, "1", r.replicas())
		})
	}
}

func TestPromise6AHandOffOfWorkersKilledAtAnyWriteResumes(t *testing.T) {
	interruptEachWrite(t, workerSite(1, 1), (*rig).runBootstrap, killAndResume)
}

func TestPromise2TheFilesEndangerNoWorker(t *testing.T) {
	// The installer's records come before the file with this position, or after the last.
	for at := range 6 {
		t.Run(fmt.Sprint("before file ", at), func(t *testing.T) {
			r := newRig(t, workerSite(1, 1))
			r.guardWorkers()
			dir := r.files(t)
			files, err := filepath.Glob(dir + "/*")
			must.Succeed(t, err)
			for _, file := range files[:at] {
				r.kubectl("apply", "-f", file)
			}
			r.runBootstrap()
			r.kubectl("apply", "-f", dir)
			r.checkHandedOff()
			equal(t, "1", r.replicas())
		})
	}
}

// The operator's webhook refuses externallyProvisioned on a record that exists, and kubectl goes on to the next.
func TestPromise2AWorkerWhoseFileIsRefusedStaysPaused(t *testing.T) {
	r := newRig(t, workerSite(1, 1))
	r.runBootstrap()
	r.webhook(cluster.Hosts, func(record cluster.Record) *admissionv1.AdmissionResponse {
		if record.GetName() == "w0" && cluster.Text(record, "spec", "externallyProvisioned") != "" {
			return deny("externallyProvisioned can't be enabled")
		}
		return &admissionv1.AdmissionResponse{Allowed: true}
	})
	_, err := r.Kubectl(r.ctx, "apply", "-f", r.files(t))
	failsWith(t, err, "can't be enabled")
	equal(t, true, cluster.IsPaused(r.get(cluster.Hosts, "w0")))
	// Its Machine has no host, and must not take the spare.
	machine := r.get(cluster.Machines, infraID+"-worker-w0")
	equal(t, "map[metalstrap/matches-no-host:true]",
		cluster.Text(machine, "spec", "providerSpec", "value", "hostSelector", "matchLabels"))

	must.Succeed(t, r.apply())
	r.checkHandedOff()
}

func TestPromise3ARerunLeavesAMachineSetThatWasScaledSince(t *testing.T) {
	r := newRig(t, workerSite(2, 0))
	r.runBootstrap()
	must.Succeed(t, r.apply())
	equal(t, "0", r.replicas())
	r.patch(cluster.MachineSets, machineSet, "spec: {replicas: 5}")
	writes := r.writes()
	must.Succeed(t, r.apply())
	equal(t, []string(nil), writes())
}

func TestPromise2WhatCouldDeleteAWorkersMachineStopsTheHandOff(t *testing.T) {
	setsMachine := func(r *rig, hostName string) {
		r.create(cluster.Machines, r.parse(fmt.Sprintf(`
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  name: of-the-set
  annotations: {metal3.io/BareMetalHost: openshift-machine-api/%s}
  labels: {machine.openshift.io/cluster-api-machineset: %s}`, hostName, machineSet)))
	}
	for want, endanger := range map[string]func(*rig){
		"MachineSet broad selects the Machines of installed workers": func(r *rig) {
			r.create(cluster.MachineSets, r.parse(`
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata: {name: broad}
spec:
  selector:
    matchExpressions: [{key: machine.openshift.io/cluster-api-machine-role, operator: NotIn, values: [master]}]`))
		},
		"Machine of-the-set has claimed w0":                      func(r *rig) { setsMachine(r, "w0") },
		"may delete its Machine of-the-set and so wipe the host": func(r *rig) { setsMachine(r, "another") },
		"belongs to MachineSet pool": func(r *rig) {
			machine := r.installersMachine(infraID+"-worker-w0", ourMethod)
			machine.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "MachineSet", Name: "pool", UID: "1"}})
			r.create(cluster.Machines, machine)
		},
	} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t, workerSite(1, 1))
			r.runBootstrap()
			endanger(r)
			writes := r.writes()
			err := r.apply()
			failsWith(t, err, want)
			equal(t, []string(nil), writes())
			if strings.Contains(err.Error(), "kubectl") {
				r.followAdvice(err)
				must.Succeed(t, r.apply())
				r.checkHandedOff()
			}
		})
	}
}

func TestPromise2AnInstalledWorkerNeverTurnsIntoASpare(t *testing.T) {
	r := newRig(t, workerSite(1, 0))
	ctx, kill := context.WithCancel(r.ctx)
	defer kill()
	r.SetHooks(cluster.Hooks{Before: func(request cluster.Request) bool {
		if strings.HasSuffix(request.Path, "w0/status") {
			kill()
		}
		return ctx.Err() != nil
	}})
	failsWith(t, r.records(t).Apply(ctx, r.kubeconfig, handoff.Progress{}), context.Canceled.Error())
	r.SetHooks(cluster.Hooks{})

	r.Hosts[1].Install = false
	failsWith(t, r.apply(), "w0 was handed off as installed")
	equal(t, true, cluster.IsPaused(r.get(cluster.Hosts, "w0")))
}

func TestAHundredInstalledWorkersTakeFiveWritesEach(t *testing.T) {
	const installed, others = 100, 10
	r := newRig(t, workerSite(installed, 1))
	r.guardWorkers()
	writes := r.writes()
	must.Succeed(t, r.apply())
	must.Succeed(t, r.apply())
	equal(t, 5*installed+others, len(writes()))
	r.checkHandedOff()
}

func TestAWorkerWithALongNameGetsAValidMachine(t *testing.T) {
	r := newRig(t, workerSite(1, 0))
	r.Hosts[1].Name = strings.Repeat("long.", 47) + "name"
	r.guardWorkers()
	must.Succeed(t, r.apply())
	r.get(cluster.Machines, cluster.Text(r.get(cluster.Hosts, r.Hosts[1].Name), "spec", "consumerRef", "name"))
}

func TestWorkersThatTheClusterWillWaitForAreWarnedOf(t *testing.T) {
	equal(t, 0, len(workerSite(0, 2).records(t).Warnings()))
	equal(t, 0, len(workerSite(5, 1).records(t).Warnings()))
	warning := workerSite(5, 2).records(t).Warnings()[0]
	equal(t, handoff.WorkersLeftToCluster, warning.Cause)
	must.Contain(t, warning.Message, "2 workers are left", machineSet)
}

func TestTheMachineSetAsksForNoWorkerThatWasWithheld(t *testing.T) {
	s := workerSite(3, 3)
	s.Hosts = s.Hosts[:len(s.Hosts)-2]
	r := newRig(t, s)
	r.runBootstrap()
	must.Succeed(t, r.apply())
	equal(t, "1", r.replicas())
	equal(t, 0, len(s.records(t).Warnings()))
}
