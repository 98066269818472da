package cluster_test

import (
	"path/filepath"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

const carelessHandOff = `
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata: {name: spare}
spec: {online: true}
---
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata: {name: mine, labels: {machine.openshift.io/cluster-api-machine-role: worker}}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata: {name: w0}
spec: {online: true, customDeploy: {method: install_coreos}, consumerRef: {name: mine}}
---
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata: {name: pool}
spec: {replicas: 2, selector: {matchLabels: {machine.openshift.io/cluster-api-machine-role: worker}}}
`

func checkWorkerGuard(t *testing.T, c *cluster.Cluster) {
	guard, err := c.GuardWorkers(t.Context())
	must.Succeed(t, err)
	file := filepath.Join(t.TempDir(), "records.yaml")
	must.Write(t, file, carelessHandOff)
	for _, args := range [][]string{
		{"create", "--validate=false", "-f", file},
		{"delete", "machine", "mine"},
		// The state at the end is harmless, and must not hide those before it.
		{"annotate", "baremetalhost", "--all", "--overwrite", "baremetalhost.metal3.io/paused="},
	} {
		_, err := c.Kubectl(t.Context(), append(args, "-n", cluster.Namespace)...)
		must.Succeed(t, err)
	}
	// With a Machine in the end, the replay can't stop before the deletion.
	must.Write(t, file, "{apiVersion: machine.openshift.io/v1beta1, kind: Machine, metadata: {name: last}}")
	_, err = c.Kubectl(t.Context(), "create", "--validate=false", "-n", cluster.Namespace, "-f", file)
	must.Succeed(t, err)

	faults := guard.Check(t.Context(), cluster.Workers{Installed: []string{"w0"}, Replicas: 1})
	if faults == nil {
		t.Fatal("the guard found no fault")
	}
	must.Contain(t, faults.Error(), "before there is a MachineSet", "mine has no host", "would reinstall w0",
		"installed in another way", "would adopt the Machine of w0", "want 2 workers", "the Machine of w0 was deleted")
}
