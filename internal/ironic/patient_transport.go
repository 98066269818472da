package ironic

import (
	"net/http"
	"time"

	"github.com/metalstrap/metalstrap/internal/clock"
)

// patientTransport holds an agent's call while Ironic restarts or has the node locked.
// The agent would back off for much longer, and gives up its inspection after a few tries.
type patientTransport struct{ http.RoundTripper }

func (t patientTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	// The agent waits 30 s for a reply.
	deadline := time.Now().Add(20 * time.Second)
	for pause := 100 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		try := r.Clone(r.Context())
		if r.ContentLength > 0 {
			try.Body, _ = r.GetBody()
		}
		reply, err := t.RoundTripper.RoundTrip(try)
		busy := err != nil || reply.StatusCode == http.StatusConflict || reply.StatusCode == http.StatusServiceUnavailable
		if !busy || time.Now().After(deadline) {
			return reply, err
		}
		if err == nil {
			reply.Body.Close()
		}
		if err := clock.Sleep(r.Context(), pause); err != nil {
			return nil, err
		}
	}
}
