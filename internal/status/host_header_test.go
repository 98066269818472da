package status

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func TestLoopbackAnswersOnlyToItsOwnNames(t *testing.T) {
	server := httptest.NewServer(NewHandler(stuckDaemon{}, secret.New("token")))
	defer server.Close()
	for name, want := range map[string]int{
		"127.0.0.1:6190":             http.StatusOK,
		"[::1]:8080":                 http.StatusOK,
		"LocalHost":                  http.StatusOK,
		"example.com:6190":           http.StatusMisdirectedRequest,
		"localhost.example.com":      http.StatusMisdirectedRequest,
		"127.0.0.1.example.com:6190": http.StatusMisdirectedRequest,
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+"/status", nil)
		must.Succeed(t, err)
		request.Host = name
		reply, err := server.Client().Do(request)
		must.Succeed(t, err)
		must.Succeed(t, reply.Body.Close())
		if reply.StatusCode != want {
			t.Errorf("%s: got %d", name, reply.StatusCode)
		}
	}
}
