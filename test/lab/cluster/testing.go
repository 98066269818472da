package cluster

import (
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

// ForTest runs a cluster until the test ends, and writes its administrator's kubeconfig.
func ForTest(t testing.TB, options Options, kubeconfig string) *Cluster {
	t.Helper()
	c, err := Start(t.Context(), options)
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, c.Stop()) })
	must.Succeed(t, c.WriteKubeconfig(kubeconfig))
	return c
}
