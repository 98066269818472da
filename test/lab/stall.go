package lab

import (
	"net/http"
	"time"
)

// Stall keeps a caller waiting for as long as isHeld says. It sends interim replies, so that the caller's timeout
// for a read never ends the wait, however busy the machine is.
func Stall(w http.ResponseWriter, r *http.Request, isHeld func() bool) {
	for next := time.Now(); isHeld() && pause(r.Context(), 20*time.Millisecond); {
		if time.Now().After(next) {
			w.WriteHeader(http.StatusContinue)
			next = time.Now().Add(5 * time.Second)
		}
	}
}
