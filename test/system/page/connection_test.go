//go:build system

package page

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/status"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

const (
	connection = `texts("#gone, #connection")`
	live       = "|Live"
)

// behindProxy serves the stage through whichever handler is set, and otherwise as it is.
func behindProxy(t *testing.T, s *stage) (url string, override *atomic.Pointer[http.HandlerFunc]) {
	override = &atomic.Pointer[http.HandlerFunc]{}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handler := override.Load(); handler != nil {
			(*handler)(w, r)
		} else {
			s.Config.Handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL, override
}

func saysWhenTheDaemonIsGone(t *testing.T, b browser) {
	s := newStage(t, oneStuck())
	b.open(s.URL, desktop)
	b.expect(connection, live)
	s.Close()
	b.await(`texts("#gone").startsWith("The daemon doesn't answer")`, "true")
	b.expect(`all(".host").length`, "3")
	b.screenshot("gone")

	listener, err := net.Listen("tcp", s.Listener.Addr().String())
	must.Succeed(t, err)
	back := &http.Server{Handler: s.Config.Handler}
	go func() { _ = back.Serve(listener) }()
	defer back.Close()
	b.await(connection, live)
}

func recoversFromAProxysJSON(t *testing.T, b browser) {
	url, override := behindProxy(t, newStage(t, oneStuck()))
	b.open(url, desktop)
	for code, want := range map[int]string{http.StatusBadGateway: "502", http.StatusOK: "200"} {
		override.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(code)
			_, _ = io.WriteString(w, `{"message": "no upstream"}`)
		})))
		b.await(`texts("#gone").includes("HTTP status `+want+`")`, "true")
		b.expect(`all(".host").length`, "3")
		override.Store(nil)
		b.await(connection, live)
	}
}

// A paused daemon accepts a request and never answers. The banner must not wait for that request to be given up.
func saysWhenTheDaemonIsPaused(t *testing.T, b browser) {
	s := newStage(t, oneStuck())
	url, override := behindProxy(t, s)
	b.open(url, desktop)
	paused, resume := context.WithCancel(t.Context())
	defer resume()
	var requests atomic.Int32
	override.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		<-paused.Done()
		s.Config.Handler.ServeHTTP(w, r)
	})))
	must.Await(t, "the page's request", func() bool { return requests.Load() > 0 })
	b.await(`texts("#connection")`, "Not connected")
	override.Store(nil)
	b.evaluate(`performance.clearResourceTimings()`)
	resume()
	b.await(connection, live)
	b.expect(`performance.getEntriesByType("resource")[0].duration >= 4000`, "true")
}

func seesTheEndOfADaemonThatExitsWhenDone(t *testing.T, b browser) {
	s := newStage(t, oneStuck())
	held := make(chan struct{}, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/next/status" {
			select {
			case held <- struct{}{}:
			default:
			}
		}
		s.Config.Handler.ServeHTTP(w, r)
	}))
	defer server.Close()
	b.open(server.URL, desktop)
	for range 2 {
		must.Await(t, "the page's next request", func() bool { return len(held) > 0 })
		<-held
	}
	s.show(done())
	grace, cancel := context.WithTimeout(t.Context(), status.ShutdownGrace)
	defer cancel()
	must.Succeed(t, server.Config.Shutdown(grace))
	b.await(connection, "|Finished")
	b.expect(`texts(".verdict span")`, "3 of 3 hosts installed|done")
}

func takesTheTokenAsThePassword(t *testing.T, b browser) {
	s := newStage(t, oneStuck())
	guarded := httptest.NewTLSServer(status.RequireToken(secret.New(token), s.Config.Handler))
	defer guarded.Close()
	b.open(strings.Replace(guarded.URL, "://", "://anyone:"+token+"@", 1), desktop)
	b.expect(`texts("h3")`, "master-0|master-1|master-2")
	s.show(done())
	b.await(`texts(".verdict .pill")`, "done")
}
