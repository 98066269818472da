package preflight

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"strings"
)

const maxReply = 4 << 20

// bmcTransport keeps requests, which carry the password, at one BMC and away from any proxy.
// It also gives them their deadline: gofish has one context for all, and the logout must outlive it.
type bmcTransport struct {
	ctx      context.Context
	endpoint string
	next     *http.Transport
}

func (t bmcTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if target := request.URL.Scheme + "://" + request.URL.Host; !sameEndpoint(target, t.endpoint) {
		return nil, failed(Protocol, "the BMC sends its clients on to %s; if that is the right BMC, put it in bmc.address", target)
	}
	ctx := t.ctx
	if request.Method == http.MethodDelete {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), closingGrace)
		defer cancel()
	}
	request = request.WithContext(ctx)
	request.Close = false // A BMC's TLS handshake is slow.
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func sameEndpoint(a, b string) bool {
	plain := func(s string) string { return strings.TrimSuffix(strings.TrimSuffix(s, ":443"), ":80") }
	return strings.EqualFold(plain(a), plain(b))
}

func (v *visit) newTransport() *http.Transport {
	config := &tls.Config{InsecureSkipVerify: v.host.BMC.DisableCertificateVerification}
	if v.Config.BMCVerifyCA != "" {
		// As in Ironic, the bundle replaces the machine's CAs.
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM([]byte(v.Config.BMCVerifyCA))
	}
	// Older BMCs have only RSA key exchange, which Go leaves out by default.
	for _, suite := range tls.CipherSuites() {
		config.CipherSuites = append(config.CipherSuites, suite.ID)
	}
	config.CipherSuites = append(config.CipherSuites,
		tls.TLS_RSA_WITH_AES_256_GCM_SHA384, tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_CBC_SHA, tls.TLS_RSA_WITH_AES_128_CBC_SHA)
	return &http.Transport{TLSClientConfig: config, DialContext: (&net.Dialer{Resolver: v.Resolver}).DialContext}
}
