package lab

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
)

// client has no proxy, and knows only the names in the live system's /etc/hosts.
func (l *live) client(config *tls.Config) *http.Client {
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		return l.server.Spec.Dial(ctx, network, net.JoinHostPort(l.resolve(host), port))
	}
	return &http.Client{Transport: &http.Transport{DialContext: dial, TLSClientConfig: config, DisableKeepAlives: true}}
}

func (l *live) resolve(host string) string {
	if l.system == nil {
		return host
	}
	for line := range strings.Lines(l.system.files["/etc/hosts"]) {
		if words := strings.Fields(line); len(words) > 1 && slices.Contains(words[1:], host) {
			return words[0]
		}
	}
	return host
}

func dialLoopback(ctx context.Context, network, address string) (net.Conn, error) {
	if host, _, _ := net.SplitHostPort(address); !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("no route to %s: a simulated server reaches only loopback addresses", host)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

// inLargeReads keeps the number of range requests down. It hides the buffer's
// WriteTo, which would hand the small reads back to the source.
func inLargeReads(r io.Reader) io.Reader {
	return struct{ io.Reader }{bufio.NewReaderSize(r, 1<<20)}
}
