package cluster

import (
	"bytes"
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// Request is a request that changes something in the cluster.
type Request struct {
	Method, Path string
	Body         []byte
}

// Hooks run around each changing request, which waits for them. They may run concurrently, and may call Hide.
type Hooks struct {
	// Before runs first. If it returns true, the connection is cut and the API server never sees the request.
	Before func(Request) (drop bool)
	// After runs once the API server has answered. If it returns true, the client never gets that answer.
	After func(Request) (drop bool)
}

type proxy struct {
	server  *httptest.Server
	forward *httputil.ReverseProxy
	hidden  atomic.Bool
	hooks   atomic.Pointer[Hooks]
}

func startProxy(config *rest.Config) (*proxy, error) {
	target, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(config))
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	p := &proxy{forward: &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: transport,
		ErrorLog:  quiet,
	}}
	p.SetHooks(Hooks{})
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.Config.ErrorLog = quiet
	p.server.StartTLS()
	return p, nil
}

// URL is the API's address as the product knows it.
func (p *proxy) URL() string { return p.server.URL }

// SetHooks replaces the hooks.
func (p *proxy) SetHooks(hooks Hooks) { p.hooks.Store(&hooks) }

// Hide cuts every connection, and answers no request until Show. The port stays bound, so that nothing else takes it.
func (p *proxy) Hide() {
	p.hidden.Store(true)
	p.server.CloseClientConnections()
}

// Show undoes Hide.
func (p *proxy) Show() { p.hidden.Store(false) }

func (p *proxy) close() {
	p.Hide()
	p.server.Close()
}

func (p *proxy) serve(w http.ResponseWriter, r *http.Request) {
	p.cutIf(false)
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		p.forward.ServeHTTP(w, r)
		return
	}
	body, err := io.ReadAll(r.Body)
	p.cutIf(err != nil)
	request := Request{Method: r.Method, Path: r.URL.Path, Body: body}
	hooks := p.hooks.Load()
	p.cutIf(hooks.Before != nil && hooks.Before(request))

	// From here the request takes effect, even if its sender dies.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), timeout)
	defer cancel()
	r = r.WithContext(ctx)
	r.Body = io.NopCloser(bytes.NewReader(body))
	forward := *p.forward
	forward.ModifyResponse = func(reply *http.Response) error {
		if hooks.After != nil && hooks.After(request) || p.hidden.Load() {
			_ = reply.Body.Close()
			panic(http.ErrAbortHandler)
		}
		return nil
	}
	forward.ServeHTTP(w, r)
}

// cutIf closes the connection without an answer, as it always does while the API is hidden.
func (p *proxy) cutIf(cut bool) {
	if cut || p.hidden.Load() {
		panic(http.ErrAbortHandler)
	}
}
