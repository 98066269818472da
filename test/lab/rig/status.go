package rig

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

// Patience bounds every wait.
const Patience = must.Patience

// Status is the daemon's answer to GET /status.
type Status struct {
	Phase  string
	Images []struct {
		Name, SHA256, URL string
		Bytes, TotalBytes int64
	}
	Hosts []HostStatus
	// JSON is the whole answer.
	JSON string `json:"-"`
}

// HostStatus is one host of a Status.
type HostStatus struct {
	Name, Role, Phase            string
	WaitingFor, Diagnosis, Error string
	Since                        time.Time
	// JSON is the host's whole entry.
	JSON string `json:"-"`
}

// UnmarshalJSON keeps the text too, for the fields that HostStatus lacks.
func (h *HostStatus) UnmarshalJSON(text []byte) error {
	type fields HostStatus
	h.JSON = string(text)
	return json.Unmarshal(text, (*fields)(h))
}

// Host returns the host of that name, or the zero HostStatus.
func (s Status) Host(name string) HostStatus {
	for _, h := range s.Hosts {
		if h.Name == name {
			return h
		}
	}
	return HostStatus{}
}

// Get fetches a path from the status port.
func (r *Rig) Get(path string) (code int, body string, err error) {
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}
	reply, err := client.Get(r.StatusURL() + path)
	if err != nil {
		return 0, "", err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	return reply.StatusCode, string(text), err
}

// Status asks the daemon.
func (r *Rig) Status() (Status, error) {
	code, body, err := r.Get("/status")
	if err != nil {
		return Status{}, err
	}
	if code != http.StatusOK {
		return Status{}, fmt.Errorf("GET /status: %d %s", code, body)
	}
	status := Status{JSON: body}
	return status, json.Unmarshal([]byte(body), &status)
}

// Until waits for a condition. It gives up if the latest daemon ends first.
func (r *Rig) Until(what string, condition func() bool) error {
	for deadline := time.Now().Add(Patience); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		daemon := r.Daemon()
		ended := daemon != nil && daemon.Ended()
		if condition() {
			return nil
		}
		if ended {
			return fmt.Errorf("the daemon ended with code %d during the wait for %s", daemon.Wait(), what)
		}
	}
	return fmt.Errorf("waited %s for %s", Patience, what)
}

// UntilStatus waits for a status that meets a condition, and returns it.
func (r *Rig) UntilStatus(what string, condition func(Status) bool) (status Status, err error) {
	err = r.Until(what, func() bool {
		latest, err := r.Status()
		status = latest
		return err == nil && condition(latest)
	})
	return status, err
}
