package release

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// connectTimeout is short because a disconnected site's firewall drops packets without a word.
const connectTimeout = 10 * time.Second

// NewTransport returns the way out that all downloads take: the proxy, the trust bundle and the stall timeout.
func NewTransport(sources Sources) (http.RoundTripper, error) {
	config := sources.config()
	settings := &tls.Config{MinVersion: tls.VersionTLS12}
	if config.TrustBundle != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			return nil, err
		}
		if !roots.AppendCertsFromPEM([]byte(config.TrustBundle)) {
			return nil, errors.New("additionalTrustBundle holds no certificate")
		}
		settings.RootCAs = roots
	}
	proxyFor := proxySettings(config).ProxyFunc()
	plain := &http.Transport{
		Proxy:           func(request *http.Request) (*url.URL, error) { return proxyFor(request.URL) },
		DialContext:     (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig: settings,
		IdleConnTimeout: 30 * time.Second,
		// A server that labels a .gz file as encoded must not get it unpacked before it is hashed.
		DisableCompression: true,
	}
	return imagecache.Watch(routeNamer{plain}, cmp.Or(sources.StallTimeout, DefaultStallTimeout)), nil
}

// proxySettings are the config's, else the environment's. As in the cluster, the machine networks bypass the
// config's proxy.
func proxySettings(config *installconfig.Config) *httpproxy.Config {
	if config.Proxy.HTTP.IsEmpty() && config.Proxy.HTTPS.IsEmpty() {
		return httpproxy.FromEnvironment()
	}
	direct := []string{config.Proxy.NoProxy}
	for _, network := range config.MachineNetworks {
		direct = append(direct, network.String())
	}
	return &httpproxy.Config{
		HTTPProxy:  config.Proxy.HTTP.Reveal(),
		HTTPSProxy: config.Proxy.HTTPS.Reveal(),
		NoProxy:    strings.Join(direct, ","),
	}
}

// routeNamer says in an error that a proxy was in the way, which is often the surprise.
type routeNamer struct{ *http.Transport }

func (r routeNamer) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.Transport.RoundTrip(request)
	if err == nil {
		return response, nil
	}
	if proxy, _ := r.Proxy(request); proxy != nil {
		err = fmt.Errorf("through the proxy %s: %w", imagecache.Redact(proxy.String()), err)
	}
	return nil, err
}

// tlsOnly stops go-containerregistry from falling back to plain HTTP at a private address,
// which would send the pull secret in the clear, and leave a tag open to forgery.
type tlsOnly struct {
	next     http.RoundTripper
	registry string
}

func (t tlsOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	sensitive := request.URL.Host == t.registry || request.Header.Get("Authorization") != ""
	if request.URL.Scheme == "http" && sensitive && !isLoopback(request.URL.Host) {
		return nil, errors.New("plain HTTP is only for a registry on loopback")
	}
	return t.next.RoundTrip(request)
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
