package bootmedia_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/bootmedia"
	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func TestTLSServesTheSameBytesAndNamesAPeerThatDistrustsIt(t *testing.T) {
	f := newFixture(t, coreos.Options{}, false)
	path := f.add(newHost(0, bmc.VirtualMedia)).ISO
	lender := httptest.NewTLSServer(nil) // of a certificate, and a client that trusts it
	defer lender.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	url := "https://" + listener.Addr().String() + path

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	failures, done := make(chan string, 2), make(chan error)
	go func() {
		done <- bootmedia.Serve(ctx, listener, f, lender.TLS, func(peer netip.Addr, err error) {
			failures <- peer.String() + ": " + err.Error()
		})
	}()

	response, err := lender.Client().Get(url)
	must.Succeed(t, err)
	defer response.Body.Close()
	if iso, err := io.ReadAll(response.Body); err != nil || !bytes.Equal(iso, f.get(path)) {
		t.Errorf("the ISO differs over TLS: %v", err)
	}
	lender.Client().CloseIdleConnections()
	if _, err := http.Get(url); err == nil {
		t.Fatal("an unknown certificate was trusted")
	}
	must.Contain(t, <-failures, "127.0.0.1: ", "bad certificate")

	stop()
	must.Succeed(t, <-done)
	if len(failures) > 0 {
		t.Errorf("a good handshake was reported: %s", <-failures)
	}
}
