package cluster_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

const installersHost = `
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata: {name: m0, namespace: openshift-machine-api}
spec: {online: true, customDeploy: {method: install_coreos}}
`

// The other tests trust the guard and the hooks, so this one shows that they can fail.
func TestGuardAndHooksSeeEveryWrite(t *testing.T) {
	ctx := t.Context()
	c, err := cluster.Start(ctx, cluster.Options{Bare: true})
	must.Succeed(t, err)
	defer func() { must.Succeed(t, c.Stop()) }()
	ironic, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	defer ironic.Close()
	guard, err := c.Guard(ctx, ironic.Addr().String())
	must.Succeed(t, err)
	must.Succeed(t, c.CreateNamespace(ctx))
	must.Succeed(t, c.InstallCRDs(ctx))

	file := filepath.Join(t.TempDir(), "host.yaml")
	must.Succeed(t, os.WriteFile(file, []byte(installersHost), 0o600))
	drop := func(cluster.Request) bool { return true }
	for stored, hooks := range []cluster.Hooks{{Before: drop}, {After: drop}} {
		c.SetHooks(hooks)
		_, dropped := c.Kubectl(ctx, "create", "--validate=false", "-f", file)
		hosts, err := c.List(ctx, cluster.Hosts)
		if dropped == nil || err != nil || len(hosts) != stored {
			t.Errorf("kubectl: %v; %d hosts stored, want %d: %v", dropped, len(hosts), stored, err)
		}
	}
	c.SetHooks(cluster.Hooks{})
	_, err = c.Kubectl(ctx, "annotate", "-f", file, "baremetalhost.metal3.io/paused=")
	must.Succeed(t, err)

	faults := guard.Stop()
	for _, want := range []string{"would reinstall m0", "was unpaused while"} {
		if faults == nil || strings.Count(faults.Error(), want) != 1 {
			t.Errorf("want %q once, got: %v", want, faults)
		}
	}
	t.Run("workers", func(t *testing.T) { checkWorkerGuard(t, c) })
}
