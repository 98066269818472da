package handoff_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/internal/handoff"
	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func TestPromise7AClusterThatComesUpPieceByPieceIsWaitedForByName(t *testing.T) {
	c, err := cluster.Start(t.Context(), cluster.Options{Bare: true})
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, c.Stop()) })
	r := rigOn(t, c, newSite(1, 0, 1))
	install := func(kind cluster.Kind) func() {
		return func() { must.Succeed(t, r.InstallCRDs(r.ctx, kind)) }
	}
	r.Hide()
	r.applyPast(
		obstacle{"the cluster's API at " + strings.TrimPrefix(r.URL(), "https://") + ": the connection was cut", r.Show},
		obstacle{"the BareMetalHost CRD", install(cluster.Hosts)},
		obstacle{"Machine CRD to appear in the cluster, which needs the capability MachineAPI", install(cluster.Machines)},
		obstacle{"the MachineSet CRD", install(cluster.MachineSets)},
		obstacle{"the namespace openshift-machine-api", func() {
			must.Succeed(t, r.CreateNamespace(r.ctx))
			r.guard()
		}},
		obstacle{"the Provisioning CRD", func() {
			equal(t, true, cluster.IsPaused(r.get(cluster.Hosts, "m0")))
			install(cluster.Provisionings)()
		}},
	)
}

func TestPromise7RefusedCredentialsAreNamedAndCanBeReplaced(t *testing.T) {
	r := newRig(t, newSite(1, 0, 0))
	must.Succeed(t, r.WriteKubeconfigWithToken(r.kubeconfig, "unknown-to-the-server"))
	r.applyPast(
		obstacle{"accept the credentials in " + r.kubeconfig, func() { must.Succeed(t, os.Truncate(r.kubeconfig, 0)) }},
		obstacle{"a usable kubeconfig", func() { must.Succeed(t, r.WriteKubeconfigWithToken(r.kubeconfig, r.GuestToken)) }},
		obstacle{`User "guest" cannot list`, func() { must.Succeed(t, r.WriteKubeconfig(r.kubeconfig)) }},
	)
}

// firstFailure returns what a hand-off to server says once its first request has failed.
func firstFailure(t *testing.T, server string) string {
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	var said []string
	kubeconfig := writeKubeconfig(t, "server: "+server, "token: t")
	err := newSite(1, 0, 0).records(t).Apply(ctx, kubeconfig, handoff.Progress{Waiting: func(what string) {
		said = append(said, what)
		if len(said) == 2 {
			cancel()
		}
	}})
	failsWith(t, err, context.Canceled.Error())
	return said[1]
}

// handshakeOnly is a TLS server whose self-signed certificate ends at the given time.
func handshakeOnly(t *testing.T, notAfter time.Time) *httptest.Server {
	public, private, err := ed25519.GenerateKey(nil)
	must.Succeed(t, err)
	template := &x509.Certificate{NotAfter: notAfter, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must.Succeed(t, err)
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

func TestPromise7AConnectionFailureIsNamed(t *testing.T) {
	expired, strange := handshakeOnly(t, time.Now().Add(-time.Hour)), handshakeOnly(t, time.Now().Add(time.Hour))
	closed := handshakeOnly(t, time.Now())
	closed.Close()
	for server, want := range map[string]string{
		expired.URL: "its certificate has expired",
		strange.URL: "doesn't trust its certificate",
		closed.URL:  ": connection refused",
	} {
		if got := firstFailure(t, server); !strings.Contains(got, want) {
			t.Errorf("want %q in %q", want, got)
		}
	}
}

func TestTheAPIIsNotReachedThroughAnAmbientProxy(t *testing.T) {
	const proxy = "http://127.0.0.1:1"
	// Go reads the proxy variables once in each process, so the test needs its own.
	if os.Getenv("HTTPS_PROXY") != proxy {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = []string{"HTTPS_PROXY=" + proxy, "KUBECONFIG=" + filepath.Join(t.TempDir(), "absent")}
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return
	}
	// Go exempts loopback from proxies, but not in this spelling.
	server := strings.Replace(handshakeOnly(t, time.Now().Add(time.Hour)).URL, "127.0.0.1", "LOCALHOST", 1)
	if via, _ := http.ProxyFromEnvironment(httptest.NewRequest(http.MethodGet, server, nil)); via == nil {
		t.Fatal("Go wouldn't use the proxy anyway, so this test shows nothing")
	}
	if got := firstFailure(t, server); !strings.Contains(got, "doesn't trust its certificate") {
		t.Errorf("never reached the server: %s", got)
	}
}
