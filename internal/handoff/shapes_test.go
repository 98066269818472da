package handoff_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

const (
	ourMethod = "customDeploy: {method: install_coreos}"
	anImage   = `image: {url: "http://127.0.0.1/os"}`
)

// operatorsStatus is a status as baremetal-operator leaves it.
func operatorsStatus(state, more string) string {
	return fmt.Sprintf(`status: {operationalStatus: OK, errorMessage: "", errorCount: 0, poweredOn: true,
  lastUpdated: "2026-01-01T00:00:00Z", provisioning: {ID: the-clusters, state: %q, %s}}`, state, more)
}

func annotated(key, value string) string {
	return fmt.Sprintf("metadata: {annotations: {%q: %q}}", key, value)
}

func (r *rig) startDeleting(kind cluster.Kind, name string) {
	r.patch(kind, name, `metadata: {finalizers: [metal3.io/test]}`)
	must.Succeed(r.t, r.Resource(kind).Delete(r.ctx, name, metav1.DeleteOptions{}))
	r.t.Cleanup(func() { r.patch(kind, name, `metadata: {finalizers: null}`) })
}

// shape is a change to the installer's record, and what must come of it.
type shape struct {
	name, change, status string
	// harm is what the operator would do with it, unpaused.
	harm string
	// stops is part of the error, for a shape that can't be made safe.
	stops string
}

func shapes() []shape {
	provisioned := operatorsStatus("provisioned", ourMethod)
	all := []shape{
		{name: "the installer's own", harm: "reinstall"},
		{name: "broken annotation", change: annotated(statusAnnotation, "{"), harm: "reinstall"},
		{name: "hardware-only annotation", change: annotated(statusAnnotation, `{"hardware":{}}`), harm: "reinstall"},
		{name: "hardware-only annotation, consumed", status: operatorsStatus("", ""), harm: "reinstall"},
		{name: "inspection disabled", change: annotated("inspect.metal3.io", "disabled"), harm: "reinstall"},
		{name: "cleaning disabled", change: "spec: {automatedCleaningMode: disabled}", harm: "reinstall"},
		{
			name: "status without lastUpdated", status: strings.Replace(provisioned, `"2026-01-01T00:00:00Z"`, "null", 1),
			harm: "reinstall",
		},
		{name: "offline, no status", change: "spec: {online: false}", harm: "reinstall"},
		{name: "reboot, no status", change: annotated("reboot.metal3.io/held", ""), harm: "reinstall"},
		{name: "no consumer, no status", change: "spec: {consumerRef: null}", harm: "reinstall"},
		{name: "an old installer's", change: "spec: {externallyProvisioned: true, customDeploy: null, " + anImage + "}"},
		{name: "provisioned, no method", change: "spec: {customDeploy: null}", status: provisioned, harm: "wipe"},
		{
			name: "provisioned, flagged, no method", change: "spec: {customDeploy: null, externallyProvisioned: true}",
			status: operatorsStatus("provisioned", ""), harm: "wipe",
		},
		{
			name: "provisioned, spec has another method", change: "spec: {customDeploy: {method: other}}",
			status: provisioned, harm: "wipe",
		},
		{
			name: "provisioned by another method", status: operatorsStatus("provisioned", "customDeploy: {method: other}"),
			harm: "wipe", stops: "wasn't installed with install_coreos",
		},
		{
			name: "provisioned from an image", status: operatorsStatus("provisioned", anImage),
			harm: "wipe", stops: "wasn't installed with",
		},
		{
			name: "provisioned from the spec's image", change: "spec: {customDeploy: null, " + anImage + "}",
			status: operatorsStatus("provisioned", anImage), stops: "wasn't installed with",
		},
		{
			name: "annotation too late", change: annotated(statusAnnotation, `{"provisioning":{"state":"provisioned"}}`),
			status: operatorsStatus("registering", ""), harm: "reinstall", stops: `state "registering"`,
		},
	}
	// The last is a host whose externallyProvisioned was cleared.
	for _, state := range []string{
		"inspecting", "preparing", "available", "provisioning", "deprovisioning", "externally provisioned",
	} {
		all = append(all, shape{
			name: state, status: operatorsStatus(state, ""), harm: "reinstall", stops: fmt.Sprintf("state %q", state),
		})
	}
	return all
}

func (r *rig) plant(s shape) {
	r.create(cluster.Hosts, r.installersHost(r.Hosts[0]))
	if s.change != "" {
		r.patch(cluster.Hosts, "m0", s.change)
	}
	if s.status != "" {
		r.patch(cluster.Hosts, "m0", s.status, "status")
	}
	equal(r.t, s.harm, cluster.Harm(r.get(cluster.Hosts, "m0")))
}

func TestPromise2EveryHarmfulShapeIsMadeSafeOrStopsTheHandOff(t *testing.T) {
	for _, s := range shapes() {
		for _, paused := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, paused=%t", s.name, paused), func(t *testing.T) {
				r := newRig(t, newSite(1, 0, 0))
				r.plant(s)
				if paused {
					r.patch(cluster.Hosts, "m0", annotated(pausedAnnotation, ""))
				}
				before := r.get(cluster.Hosts, "m0")
				r.guard()

				err := r.apply()

				after := r.get(cluster.Hosts, "m0")
				if s.stops != "" {
					failsWith(t, err, s.stops)
					equal(t, true, cluster.IsPaused(after))
				} else {
					must.Succeed(t, err)
					r.checkHandedOff()
					equal(t, "provisioned", cluster.Text(after, "status", "provisioning", "state"))
					equal(t, "install_coreos", cluster.Text(after, "spec", "customDeploy", "method"))
				}
				believed := cluster.Text(before, "status", "lastUpdated") != ""
				if believed && cluster.Text(before, "status", "provisioning", "state") != "" {
					equal(t, before.Object["status"], after.Object["status"])
				}
			})
		}
	}
}

func TestPromise2AHostBeingDeletedIsPaused(t *testing.T) {
	r := newRig(t, newSite(1, 0, 0))
	r.plant(shape{status: operatorsStatus("provisioned", ourMethod)})
	r.startDeleting(cluster.Hosts, "m0")
	failsWith(t, r.apply(), "m0 is being deleted")
	equal(t, true, cluster.IsPaused(r.get(cluster.Hosts, "m0")))
}

func TestPromise2AnAdoptedHostIsPausedIfItsMachineWouldWipeIt(t *testing.T) {
	r := newRig(t, newSite(1, 0, 0))
	r.plant(shape{status: operatorsStatus("provisioned", ourMethod)})
	r.create(cluster.Machines, r.installersMachine(infraID+"-master-0", "customDeploy: {method: other}"))
	failsWith(t, r.apply(), "would have m0 wiped")
	equal(t, true, cluster.IsPaused(r.get(cluster.Hosts, "m0")))
}

func TestPromise3AHostThatTheClusterRunsIsNotTouched(t *testing.T) {
	provisioned, flagged := operatorsStatus("provisioned", ourMethod), "spec: {externallyProvisioned: true}"
	for _, s := range []shape{
		{name: "provisioned", status: provisioned},
		{name: "flagged, registering", change: flagged, status: operatorsStatus("registering", "")},
		{name: "externally provisioned", change: flagged, status: operatorsStatus("externally provisioned", "")},
		{
			name: "flagged, no method", change: "spec: {externallyProvisioned: true, customDeploy: null}",
			status: operatorsStatus("externally provisioned", ""),
		},
		{name: "no consumer", change: "spec: {consumerRef: null}", status: provisioned, stops: "would have 0 hosts"},
		{
			name: "offline", change: "spec: {online: false}",
			status: provisioned, harm: "power off", stops: "power it off or reboot it",
		},
		{
			name: "rebooting", change: annotated("reboot.metal3.io", ""),
			status: provisioned, harm: "reboot", stops: "power it off or reboot it",
		},
	} {
		t.Run(s.name, func(t *testing.T) {
			r := newRig(t, newSite(1, 0, 0))
			r.plant(s)
			before := r.get(cluster.Hosts, "m0")
			if err := r.apply(); s.stops != "" {
				failsWith(t, err, s.stops)
			} else {
				must.Succeed(t, err)
			}
			equal(t, before, r.get(cluster.Hosts, "m0"))

			// While it is paused it is nobody's, and can be completed.
			r.patch(cluster.Hosts, "m0", annotated(pausedAnnotation, ""))
			r.guard()
			must.Succeed(t, r.apply())
			r.checkHandedOff()
			equal(t, before.Object["status"], r.get(cluster.Hosts, "m0").Object["status"])
		})
	}
}

func TestClearingTheStatusAsTheErrorSaysResumesTheHandOff(t *testing.T) {
	r := newRig(t, newSite(1, 0, 0))
	r.plant(shape{status: operatorsStatus("registering", ""), harm: "reinstall"})
	r.guard()
	r.followAdvice(r.apply())
	must.Succeed(t, r.apply())
	r.checkHandedOff()
}
