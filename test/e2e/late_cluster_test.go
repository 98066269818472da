package e2e

import (
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestALateClusterAndAMissingNodeAreDiagnosed(t *testing.T) {
	t.Parallel()
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 0)})
	if code := r.ServeToEnd(); code != 0 || !strings.Contains(r.Log(), "kubectl apply -f") {
		t.Fatalf("exit code %d with no kubeconfig", code)
	}
	api := cluster.ForTest(t, cluster.Options{Bare: true}, r.Kubeconfig())
	awaitDiagnosis := func(words string) {
		t.Helper()
		r.AwaitStatus("a diagnosis with "+words, func(s rig.Status) bool {
			_, diagnosis, _ := strings.Cut(s.JSON, `"diagnosis":"`)
			diagnosis, _, _ = strings.Cut(diagnosis, `",`)
			return strings.Contains(diagnosis, words)
		})
	}

	api.Hide()
	r.Serve("--boot-timeout=2s")
	awaitDiagnosis("for the cluster's API")
	api.Show()
	r.Must(api.CreateNamespace(t.Context()))
	awaitDiagnosis("CRD")
	r.Must(api.InstallCRDs(t.Context()))
	r.AwaitDone()
	awaitDiagnosis("its Node has not joined")

	r.Must(api.AddNode(t.Context(), "m0"))
	r.AwaitStatus("the Node", func(s rig.Status) bool {
		return strings.Contains(s.Host("m0").JSON, "node-joined") && s.Host("m0").Diagnosis == ""
	})
}
