package status

import (
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/secret"
)

// stuckDaemon accepts every request, and fails both probes.
type stuckDaemon struct{}

func (stuckDaemon) Status() Status                           { return sample() }
func (stuckDaemon) Healthy() error                           { return errors.New("the work loop of m0 is stuck") }
func (stuckDaemon) Ready() error                             { return errors.New("waiting for the images") }
func (stuckDaemon) Retry(r RetryRequest) (RetryReply, error) { return RetryReply{Hosts: r.Hosts}, nil }
func (stuckDaemon) WriteBundle(io.Writer) error              { return nil }
func (stuckDaemon) Journal() ([]byte, error)                 { return nil, nil }

func TestWhoMayDoWhat(t *testing.T) {
	token := secret.New("right")
	local := NewHandler(stuckDaemon{}, token)
	remote := RequireToken(token, local)
	basic := func(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }
	for _, test := range []struct {
		request, authorization string
		local, remote          int
	}{
		{"GET /", "", 200, 401},
		{"GET /page/main.js", "", 200, 401},
		{"GET /page/biome.json", "Bearer right", 404, 404},
		{"GET /status", "Bearer wrong", 200, 401},
		{"GET /status", basic("right:"), 200, 401},
		{"GET /metrics", basic("anyone:right"), 200, 200},
		{"GET /healthz", "Bearer right", 503, 503},
		{"GET /readyz", "Bearer right", 503, 503},
		{"GET /bundle", "", 401, 401},
		{"GET /bundle", "Bearer right", 200, 200},
		{"GET /journal", "", 401, 401},
		{"GET /journal", "Bearer right", 200, 200},
		{"POST /retry", "", 401, 401},
		{"POST /retry", "right", 401, 401},
		{"POST /retry", basic("anyone:right"), 401, 401},
		{"POST /retry", "Bearer right", 200, 200},
	} {
		code := func(handler http.Handler) int {
			method, path, _ := strings.Cut(test.request, " ")
			request, reply := httptest.NewRequest(method, path, strings.NewReader("{}")), httptest.NewRecorder()
			request.Header.Set("Authorization", test.authorization)
			handler.ServeHTTP(reply, request)
			return reply.Code
		}
		if code(local) != test.local || code(remote) != test.remote {
			t.Errorf("%+v: got %d and %d", test, code(local), code(remote))
		}
	}
}

func TestClientFollowsNoRedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the config went elsewhere")
	}))
	defer elsewhere.Close()
	impostor := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer impostor.Close()
	endpoint := Endpoint{Address: impostor.Listener.Addr().String(), CredentialsDir: t.TempDir()}
	if _, err := OpenCredentials(endpoint.CredentialsDir); err != nil {
		t.Fatal(err)
	}
	if _, err := endpoint.Retry(t.Context(), RetryRequest{}); err == nil || !strings.Contains(err.Error(), "307") {
		t.Errorf("got %v", err)
	}
}
