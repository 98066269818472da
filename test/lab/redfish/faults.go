package redfish

import (
	"cmp"
	"io"
	"net/http"
	"time"
)

// Faults are the ways in which a BMC misbehaves. They can change at any time.
type Faults struct {
	Down    bool          // drops every connection without an answer
	Delay   time.Duration // before each answer; an hour makes a silent BMC
	Status  int           // answers every request with this status
	Message string        // the text that goes with Status

	// BootProgress is where a server that is on seems to be, such as "MemoryInitializationStarted".
	BootProgress string

	RefusesLogins        bool // as if the password had been changed
	NeverReadsMedia      bool // accepts an image, but never asks for it
	DistrustsMediaServer bool // fails the TLS handshake with an HTTPS image
}

// SetFaults replaces the faults. The zero value mends the BMC.
func (b *BMC) SetFaults(faults Faults) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.faults = faults
}

// Faults returns the present faults.
func (b *BMC) Faults() Faults {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.faults
}

func (b *BMC) withFaults(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		faults := b.Faults()
		select {
		case <-time.After(faults.Delay):
		case <-r.Context().Done():
			return
		}
		switch {
		case faults.Down:
			panic(http.ErrAbortHandler)
		case faults.Status != 0:
			_, _ = io.Copy(io.Discard, r.Body)
			refuse(w, faults.Status, cmp.Or(faults.Message, http.StatusText(faults.Status)))
		default:
			next.ServeHTTP(w, r)
		}
	})
}
