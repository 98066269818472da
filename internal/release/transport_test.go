package release

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

// startTLS serves content under a certificate for name, and returns its address and that certificate.
func startTLS(t *testing.T, name string, content []byte) (address, bundle string) {
	key := valueOf[*ecdsa.PrivateKey](t)(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	der := valueOf[[]byte](t)(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_,
			_ = w.Write(content)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	server.Config.ErrorLog = zap.NewStdLog(zap.NewNop())
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// startProxy tunnels every CONNECT that has the password to one loopback address, whatever it asks for.
func startProxy(t *testing.T, password, target string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("me:"+password)) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		far, err := net.Dial("tcp", target)
		if err != nil {
			t.Error(err)
			return
		}
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near) }()
		_, _ = io.Copy(near, far)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestANamedStreamComesThroughTheProxyWithTheTrustBundle(t *testing.T) {
	s := newSite(t, depot.Options{})
	target, bundle := startTLS(t, "builds.coreos.fedoraproject.org", s.Mirror.Stream)
	proxy := startProxy(t, "hunter2", target)
	fetcher := func(password, bundle string) *Fetcher {
		address := secret.New("http://me:" + password + "@" + proxy)
		config := &installconfig.Config{TrustBundle: bundle, Proxy: installconfig.Proxy{HTTP: address, HTTPS: address}}
		return s.fetcher(Sources{Stream: "fcos-stable", AgentImage: s.AgentImage, Config: config})
	}
	_, err := fetcher("hunter3", bundle).LiveISO(t.Context())
	must.FailWith(t, err, "/streams/stable.json", "through the proxy http://"+proxy+": Proxy Authentication Required")
	_, err = fetcher("hunter2", "").LiveISO(t.Context())
	must.FailWith(t, err, "unknown authority", "additionalTrustBundle")
	s.wantISO(fetcher("hunter2", bundle), s.iso)
}

func TestWhatBypassesTheProxy(t *testing.T) {
	proxyFor := proxySettings(&installconfig.Config{
		Proxy:           installconfig.Proxy{HTTPS: secret.New("http://proxy.test"), NoProxy: ".site.test,198.51.100.0/24"},
		MachineNetworks: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")},
	}).ProxyFunc()
	for host, direct := range map[string]bool{"quay.test": false, "mirror.site.test:8443": true, "198.51.100.7": true,
		"192.0.2.7": true} {
		if proxy, err := proxyFor(&url.URL{Scheme: "https", Host: host}); err != nil || (proxy == nil) != direct {
			t.Errorf("%s goes by %v: %v", host, proxy, err)
		}
	}
}

// noNetwork answers every request without sending it.
type noNetwork struct{}

func (noNetwork) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{Body: http.NoBody}, nil
}

func TestThePullSecretNeverTravelsInTheClear(t *testing.T) {
	for _, c := range []struct {
		registry, address, authorization string
		allowed                          bool
	}{
		{"192.0.2.1:5000", "https://192.0.2.1:5000/v2/", "Basic x", true},
		{"192.0.2.1:5000", "http://192.0.2.1:5000/v2/", "", false},
		{"192.0.2.1:5000", "http://tokens.test/", "Basic x", false},
		{"192.0.2.1:5000", "http://storage.test/blob", "", true},
		{"127.0.0.9:5000", "http://127.0.0.9:5000/v2/", "Basic x", true},
	} {
		request := httptest.NewRequest(http.MethodGet, c.address, nil)
		request.Header.Set("Authorization", c.authorization)
		if _, err := (tlsOnly{noNetwork{}, c.registry}).RoundTrip(request); (err == nil) != c.allowed {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestCredentialsInURLsAreUsedButNeverKeptOrShown(t *testing.T) {
	s := newSite(t, depot.Options{})
	guarded := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" || r.URL.RawQuery != "token=hunter2" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		http.Redirect(w, r, s.Mirror.URL+r.URL.Path+"?signature=hunter2", http.StatusFound)
	}))
	defer guarded.Close()
	private := func(path string) string {
		return strings.Replace(guarded.URL, "//", "//me:hunter2@", 1) + path + "?token=hunter2"
	}
	s.Mirror.Put("/stream.json", depot.Stream("x86_64",
		depot.Artifact{URL: private("/live.iso"), SHA256: s.Mirror.ISO.SHA256}, s.Mirror.Bootstrap))

	core, logged := observer.New(zap.DebugLevel)
	var reports sync.Map
	cache := valueOf[*imagecache.Cache](t)(imagecache.Open(s.cacheDir))
	defer cache.Close()
	fetcher := func() *Fetcher {
		sources := Sources{Stream: private("/stream.json"), AgentImage: s.AgentImage}
		return valueOf[*Fetcher](t)(NewFetcher(cache, sources, zap.New(core),
			func(p imagecache.Progress) { reports.Store(p, nil) }))
	}
	s.Mirror.Inject(depot.Fault{DropAfter: 1000})
	_ = os.Remove(s.wantISO(fetcher(), s.iso).Path)
	iso, known := s.wantISO(fetcher(), s.iso), fetcher()
	shown := string(s.cachedBytes())
	s.wantISO(known, s.iso)
	_ = os.Remove(iso.Path)
	s.SwitchOff()
	_, err := known.LiveISO(t.Context())
	must.FailWith(t, err, guarded.URL)

	shown += fmt.Sprint(err, known.Reachable(t.Context()))
	for _, line := range logged.All() {
		shown += fmt.Sprint(line.Message, line.ContextMap())
	}
	for report := range reports.Range {
		shown += fmt.Sprint(report)
	}
	if i := strings.Index(shown, "hunter2"); i >= 0 {
		t.Errorf("a secret follows %q", shown[max(0, i-100):i])
	}
}
