// Package cluster runs a real kube-apiserver and etcd on loopback, with the CRDs that a hand-off needs.
// No controller runs in it: a record stays as it was written.
package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	envtestlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/metalstrap/metalstrap/test/lab/component"
)

// Namespace holds the hosts, the Machines and their Secrets.
const Namespace = "openshift-machine-api"

// timeout bounds every wait. It is long because the machine may be very busy.
const timeout = 3 * time.Minute

// Options says how a cluster starts.
type Options struct {
	// Bare leaves out the CRDs and the namespace, until InstallCRDs and CreateNamespace.
	Bare bool
}

// Cluster is a running API server. The product reaches it through a proxy that tests control.
type Cluster struct {
	*proxy
	// Client is an administrator's client that bypasses the proxy.
	Client dynamic.Interface
	// Config is Client's configuration.
	Config *rest.Config
	// AdminToken may do anything, and GuestToken nothing.
	AdminToken, GuestToken string

	bin, dir string
	env      *envtest.Environment
}

// Start runs a cluster until Stop.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	bin, err := component.KubernetesBin()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "metalstrap-cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{bin: bin, dir: dir, AdminToken: rand.Text(), GuestToken: rand.Text()}
	if err := c.start(ctx, options); err != nil {
		return nil, errors.Join(fmt.Errorf("start the lab's cluster: %w", err), c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, options Options) error {
	env, err := c.environment()
	if err != nil {
		return err
	}
	c.env = env
	envtestlog.SetLogger(logr.Discard()) // or it complains, with a stack trace
	if c.Config, err = env.Start(); err != nil {
		return err
	}
	c.Config.WarningHandler = rest.NoWarnings{}
	if c.Client, err = dynamic.NewForConfig(c.Config); err != nil {
		return err
	}
	if c.proxy, err = startProxy(c.Config); err != nil {
		return err
	}
	if options.Bare {
		return nil
	}
	return errors.Join(c.CreateNamespace(ctx), c.InstallCRDs(ctx))
}

func (c *Cluster) environment() (*envtest.Environment, error) {
	// Tokens, unlike client certificates, pass through the proxy and are judged by the real server.
	tokens := filepath.Join(c.dir, "tokens.csv")
	users := fmt.Sprintf("%s,installer,1,system:masters\n%s,guest,2\n", c.AdminToken, c.GuestToken)
	if err := os.WriteFile(tokens, []byte(users), 0o600); err != nil {
		return nil, err
	}
	server := &envtest.APIServer{Path: filepath.Join(c.bin, "kube-apiserver")}
	server.Configure().
		Set("bind-address", "127.0.0.1").
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("token-auth-file", tokens).
		// With these two, a watch can start from any version that ever was.
		Set("watch-cache", "false").
		Set("etcd-compaction-interval", "0")
	etcd := &envtest.Etcd{Path: filepath.Join(c.bin, "etcd")}
	return &envtest.Environment{
		// Otherwise a variable in the user's shell could point the tests at a real cluster.
		UseExistingCluster:       new(false),
		ControlPlane:             envtest.ControlPlane{APIServer: server, Etcd: etcd},
		BinaryAssetsDirectory:    c.bin,
		ControlPlaneStartTimeout: timeout,
		ControlPlaneStopTimeout:  timeout,
	}, nil
}

// Stop ends the API server and etcd, and removes their data.
func (c *Cluster) Stop() error {
	if c.proxy != nil {
		c.close()
	}
	var err error
	if c.env != nil {
		err = c.env.Stop()
	}
	return errors.Join(err, os.RemoveAll(c.dir))
}
