package handoff_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/metalstrap/metalstrap/internal/handoff"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func TestPromise2AHostIsUnpausedOnlyAfterEverythingElse(t *testing.T) {
	r := newRig(t, newSite(2, 0, 1))
	r.guard()
	writes := r.writes()
	var handed []string
	must.Succeed(t, r.records(t).Apply(r.ctx, r.kubeconfig, handoff.Progress{HandedOff: func(id host.ID) {
		h := r.Hosts[len(handed)]
		equal(t, h.ID, id)
		equal(t, false, cluster.IsPaused(r.get(cluster.Hosts, h.Name)))
		handed = append(handed, h.Name)
	}}))
	r.checkHandedOff()
	equal(t, []string{"m0", "m1", "w0"}, handed)
	equal(t, []string{
		"POST secrets", "POST secrets", "POST secrets",
		"POST baremetalhosts", "PUT baremetalhosts/m0/status", "POST baremetalhosts", "PUT baremetalhosts/m1/status",
		"POST baremetalhosts",
		"POST machines", "POST machines", "POST machinesets", "POST provisionings",
		"PATCH baremetalhosts/m0", "PATCH baremetalhosts/m1", "PATCH baremetalhosts/w0",
	}, writes())
}

func TestTheRecordsAsTheClusterStoresThem(t *testing.T) {
	r := newRig(t, fullSite())
	r.guard()
	must.Succeed(t, r.apply())
	r.checkHandedOff()
	golden(t, "cluster.yaml", r.dump())
}

func TestTwoNodesThatFenceEachOtherAreDetached(t *testing.T) {
	for _, installerRan := range []bool{false, true} {
		r := newRig(t, newSite(2, 0, 1))
		r.Fencing = true
		if installerRan {
			r.runInstaller()
		}
		must.Succeed(t, r.apply())
		r.checkHandedOff()
		for _, h := range r.Hosts {
			record := r.get(cluster.Hosts, h.Name)
			_, detached := record.GetAnnotations()["baremetalhost.metal3.io/detached"]
			equal(t, h.IsControlPlane(), detached)
		}
	}
}

func TestPromise3ARerunChangesNothing(t *testing.T) {
	r := newRig(t, fullSite())
	must.Succeed(t, r.apply())
	// The cluster gets to work on what it was given.
	r.patch(cluster.Hosts, "m0", fmt.Sprintf("metadata: {annotations: {%s: null}}", statusAnnotation))
	r.patch(cluster.Hosts, "m0", operatorsStatus("provisioned", ourMethod), "status")
	r.patch(cluster.Hosts, "w0", "spec: {"+ourMethod+"}")
	r.patch(cluster.Hosts, "w0", operatorsStatus("provisioning", ""), "status")
	r.patch(cluster.MachineSets, infraID+"-worker-0", "spec: {replicas: 9}")
	before, writes := r.versions(), r.writes()

	handed := 0
	must.Succeed(t, r.records(t).Apply(r.ctx, r.kubeconfig, handoff.Progress{HandedOff: func(host.ID) { handed++ }}))

	equal(t, before, r.versions())
	equal(t, []string(nil), writes())
	equal(t, len(r.Hosts), handed)
}

// interruptEachWrite runs a hand-off for each side of each write, and checks that all end in the same records.
func interruptEachWrite(t *testing.T, s *site, prepare func(*rig), run func(r *rig, interruptWith func(func()))) {
	clean := newRig(t, s)
	prepare(clean)
	writes := clean.writes()
	must.Succeed(t, clean.apply())
	want := clean.dump()
	for at := range 2 * len(writes()) {
		t.Run(fmt.Sprintf("%s %s", []string{"before", "after"}[at%2], writes()[at/2]), func(t *testing.T) {
			r := newRig(t, clean.site)
			prepare(r)
			r.guard()
			run(r, func(interrupt func()) {
				var count atomic.Int32
				hook := func(cluster.Request) bool {
					due := int(count.Add(1)) == at+1
					if due {
						interrupt()
					}
					return due
				}
				r.SetHooks(cluster.Hooks{Before: hook, After: hook})
			})
			equal(t, want, r.dump())
		})
	}
}

func killAndResume(r *rig, interruptWith func(func())) {
	r.guardWorkers()
	ctx, kill := context.WithCancel(r.ctx)
	defer kill()
	interruptWith(kill)
	failsWith(r.t, r.records(r.t).Apply(ctx, r.kubeconfig, handoff.Progress{}), context.Canceled.Error())
	must.Succeed(r.t, r.apply())
}

func TestPromise6AHandOffKilledAtAnyWriteResumes(t *testing.T) {
	interruptEachWrite(t, newSite(1, 0, 0), (*rig).runInstaller, killAndResume)
}

func TestAnAPIThatGoesDownAtAnyWriteIsWaitedFor(t *testing.T) {
	interruptEachWrite(t, newSite(1, 0, 1), func(*rig) {}, func(r *rig, interruptWith func(func())) {
		interruptWith(r.Hide)
		r.applyPast(obstacle{strings.TrimPrefix(r.URL(), "https://") + ": ", r.Show})
	})
}

// More than a page of a list, so that a rerun must read on to see them all.
func TestManyWorkersTakeThreeWritesEach(t *testing.T) {
	const workers, others = 260, 7
	r := newRig(t, newSite(1, 0, workers))
	writes := r.writes()
	must.Succeed(t, r.apply())
	must.Succeed(t, r.apply())
	equal(t, 3*workers+others, len(writes()))
	hosts, err := r.List(r.ctx, cluster.Hosts)
	must.Succeed(t, err)
	equal(t, workers+1, len(hosts))
	equal(t, false, slices.ContainsFunc(hosts, cluster.IsPaused))
}

// The time for each worker should not grow with their number.
func BenchmarkApply(b *testing.B) {
	for _, workers := range []struct{ installed, spare int }{{0, 300}, {0, 3000}, {100, 0}, {1000, 0}} {
		b.Run(fmt.Sprintf("installed=%d/spare=%d", workers.installed, workers.spare), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				r := newRig(b, workerSite(workers.installed, workers.spare))
				b.StartTimer()
				must.Succeed(b, r.apply())
			}
			count := b.N * (workers.installed + workers.spare)
			b.ReportMetric(float64(b.Elapsed().Milliseconds())/float64(count), "ms/worker")
		})
	}
}
