package release

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

// As at quay.io, the password buys a token that expires, and layers are at signed URLs elsewhere.
func TestARegistryWithTokensAndSeparateStorage(t *testing.T) {
	s := newSite(t, depot.Options{})
	backend := httputil.NewSingleHostReverseProxy(valueOf[*url.URL](t)(url.Parse(s.Registry.URL)))
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" || r.Method != http.MethodGet {
			t.Errorf("the storage got a %s with the credentials %q", r.Method, r.Header.Get("Authorization"))
		}
		http.Redirect(w, r, s.Registry.URL+r.URL.Path+"?signature=hunter2", http.StatusFound)
	}))
	defer storage.Close()
	var epoch atomic.Int32
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := fmt.Sprint("hunter2-", epoch.Load())
		switch _, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/token" && password == "hunter2":
			fmt.Fprintf(w, `{"token": %q}`, token)
		case r.Header.Get("Authorization") != "Bearer "+token:
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token",service="lab"`)
			w.WriteHeader(http.StatusUnauthorized)
		case strings.Contains(r.URL.Path, "/blobs/"):
			http.Redirect(w, r, storage.URL+r.URL.Path, http.StatusFound)
		default:
			epoch.Add(1)
			backend.ServeHTTP(w, r)
		}
	}))
	defer registry.Close()

	host := registry.Listener.Addr().String()
	fetcher := func(password string) *Fetcher {
		return s.fetcher(Sources{ReleaseImage: host + "/lab/release:release", AgentImage: host + "/lab/release:" + agentTag,
			Config: &installconfig.Config{
				PullSecret: secret.New(fmt.Sprintf(`{"auths": {%q: {"username": "me", "password": %q}}}`, host, password)),
			}})
	}
	_, err := fetcher("wrong").AgentImage(t.Context())
	must.FailWith(t, err, host+" refused the credentials in pullSecret")

	s.Registry.Always(depot.Fault{Status: http.StatusForbidden})
	_, isoErr := fetcher("hunter2").LiveISO(t.Context())
	_, agentErr := fetcher("hunter2").AgentImage(t.Context())
	must.FailWith(t, isoErr, "403")
	must.FailWith(t, agentErr, "403")

	s.Registry.Always(depot.Fault{DropAfter: 100 << 10})
	s.wantISO(fetcher("hunter2"), s.iso)
	s.wantAgent(fetcher("hunter2"), s.Release[agentTag])
	if shown := fmt.Sprint(isoErr, agentErr); strings.Contains(shown+string(s.cachedBytes()), "hunter2") {
		t.Errorf("a secret is in the cache, or in %s", shown)
	}
}
