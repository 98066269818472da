package status

import (
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/metalstrap/metalstrap/internal/secret"
)

// largestRequest is above the largest config that can be read, once in JSON.
const largestRequest = 64 << 20

// Daemon is what the endpoint reports on.
type Daemon interface {
	Status() Status
	// Healthy fails when the work loop is stuck.
	Healthy() error
	// Ready says what is lacking before a host can be booted.
	Ready() error
	// Retry's errors are all the sender's to correct.
	Retry(RetryRequest) error
}

// RetryRequest is the body of POST /retry.
type RetryRequest struct {
	Host string `json:"host"`
	// InstallConfig is the text of install-config.yaml.
	InstallConfig string `json:"installConfig"`
	// Ruling is "installed" or "reinstall", for a host whose install may or may not have finished.
	Ruling string `json:"ruling,omitempty"`
}

// NewHandler returns the endpoint. A request that changes anything needs the token.
func NewHandler(daemon Daemon, token secret.String) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", probe(daemon.Healthy))
	mux.Handle("GET /readyz", probe(daemon.Ready))
	mux.HandleFunc("GET /status", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(daemon.Status())
	})
	mux.Handle("POST /retry", RequireToken(token, retryHandler(daemon)))
	return http.MaxBytesHandler(mux, largestRequest)
}

// RequireToken lets through only requests that bear the token.
func RequireToken(token secret.String, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token.Reveal())) != 1 {
			http.Error(w, "the token is missing or wrong", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func probe(check func() error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
}

func retryHandler(daemon Daemon) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request RetryRequest
		if json.NewDecoder(r.Body).Decode(&request) != nil {
			http.Error(w, "the body is not a retry request in JSON", http.StatusBadRequest)
		} else if err := daemon.Retry(request); err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		} else {
			w.WriteHeader(http.StatusNoContent)
		}
	})
}
