package status

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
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
	Retry(RetryRequest) (RetryReply, error)
	// WriteBundle writes the support bundle, a tar.gz.
	WriteBundle(io.Writer) error
	// Journal is the journal's file, for saving before the machine is removed.
	Journal() ([]byte, error)
}

// RetryRequest is the body of POST /retry.
type RetryRequest struct {
	// Hosts names the hosts to start again.
	Hosts []string `json:"hosts,omitempty"`
	// All stands for every blocked host that needs no decision from a person.
	All bool `json:"all,omitempty"`
	// TakeOver is consent to restart these hosts' servers although they are powered on.
	TakeOver bool `json:"takeOver,omitempty"`
	// Wipe names more disks of the one host whose signatures are to be cleared, by serial number, WWN or name.
	Wipe []string `json:"wipe,omitempty"`
	// InstallConfig is the text of install-config.yaml.
	InstallConfig string `json:"installConfig"`
	// Decision is "installed" or "reinstall", for a host whose install may or may not have finished.
	Decision string `json:"ruling,omitempty"`
}

// RetryReply is the reply to POST /retry.
type RetryReply struct {
	// Hosts names the hosts that the request applied to.
	Hosts []string `json:"hosts"`
}

// NewHandler returns the endpoint. A request that changes anything, or reads the logs, needs the token.
func NewHandler(daemon Daemon, token secret.String) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", probe(daemon.Healthy))
	mux.Handle("GET /readyz", probe(daemon.Ready))
	mux.HandleFunc("GET /status", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(daemon.Status())
	})
	mux.Handle("POST /retry", RequireToken(token, retryHandler(daemon)))
	mux.Handle("GET /bundle", RequireToken(token, bundleHandler(daemon)))
	mux.Handle("GET /journal", RequireToken(token, journalHandler(daemon)))
	mux.Handle("GET /metrics", metricsHandler(daemon))
	addPage(mux)
	return refuseForeignNames(withBrowserRules(http.MaxBytesHandler(mux, largestRequest)))
}

func probe(check func() error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, Printable(err.Error()), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
}

func retryHandler(daemon Daemon) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct {
			RetryRequest
			// Host is the short form for one host, which gets a reply with no body.
			Host string `json:"host"`
		}
		if json.NewDecoder(r.Body).Decode(&body) != nil {
			http.Error(w, "the body is not a retry request in JSON", http.StatusBadRequest)
			return
		}
		if body.Host != "" {
			body.Hosts = append(body.Hosts, body.Host)
		}
		reply, err := daemon.Retry(body.RetryRequest)
		switch {
		case err != nil:
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		case body.Host != "":
			w.WriteHeader(http.StatusNoContent)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(reply)
		}
	})
}

func journalHandler(daemon Daemon) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		text, err := daemon.Journal()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(text)
	})
}

// bundleHandler sends nothing until the bundle is whole, so that a failure can't pass for a short one.
func bundleHandler(daemon Daemon) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		var archive bytes.Buffer
		if err := daemon.WriteBundle(&archive); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/gzip")
		w.Header().Set("Content-Disposition", `attachment; filename="metalstrap-bundle.tar.gz"`)
		_, _ = archive.WriteTo(w)
	})
}
