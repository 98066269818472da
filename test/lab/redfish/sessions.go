package redfish

import (
	"bytes"
	"crypto/rand"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
)

const sessionsPath = root + "/SessionService/Sessions"

// IsWrite says whether a request asks a BMC to change something.
func IsWrite(r *http.Request) bool {
	return r.Method != http.MethodGet && r.Method != http.MethodHead && !strings.HasPrefix(r.URL.Path, sessionsPath)
}

func (b *BMC) withRecording(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if IsWrite(r) {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			b.Record(r.Method + " " + r.URL.Path + " " + string(body))
		}
		next.ServeHTTP(w, r)
	})
}

func (b *BMC) withAuthentication(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = path.Clean(r.URL.Path) // clients differ on the final slash
		public := r.URL.Path == root || r.URL.Path == sessionsPath && r.Method == http.MethodPost
		if !public && !b.authenticated(r) {
			refuse(w, http.StatusUnauthorized, "Authentication is required.")
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (b *BMC) authenticated(r *http.Request) bool {
	if username, password, ok := r.BasicAuth(); ok {
		return !b.options.NoBasicAuth && b.login(username, password)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	tokens := slices.Collect(maps.Values(b.sessions))
	return !b.faults.RefusesLogins && slices.Contains(tokens, r.Header.Get("X-Auth-Token"))
}

func (b *BMC) login(username, password string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.faults.RefusesLogins || username != b.options.Username || password != b.options.Password {
		b.logins.Refused++
		return false
	}
	b.logins.Accepted++
	return true
}

func (b *BMC) openSession(w http.ResponseWriter, r *http.Request) {
	var request struct{ UserName, Password string }
	if !decode(w, r, &request) {
		return
	}
	if !b.login(request.UserName, request.Password) {
		status := http.StatusUnauthorized
		if b.options.Vendor == HPE {
			status = http.StatusBadRequest
		}
		refuse(w, status, "The user name or password is wrong.")
		return
	}
	id, token := rand.Text(), rand.Text()
	b.mu.Lock()
	defer b.mu.Unlock()
	if limit := b.options.SessionLimit; limit > 0 && len(b.sessions) >= limit {
		refuseWith(w, http.StatusBadRequest, "Base.1.8.SessionLimitExceeded", "There are too many sessions.")
		return
	}
	b.sessions[id] = token
	w.Header().Set("X-Auth-Token", token)
	w.Header().Set("Location", sessionsPath+"/"+id)
	reply(w, http.StatusCreated, resource(sessionsPath+"/"+id, "Session", object{"UserName": request.UserName}))
}

func (b *BMC) closeSession(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.sessions, r.PathValue("id"))
	w.WriteHeader(http.StatusNoContent)
}
