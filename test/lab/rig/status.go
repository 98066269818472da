package rig

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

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

// unfinishedHosts has a line for each host that is not installed.
func (s Status) unfinishedHosts() string {
	var lines strings.Builder
	for _, h := range s.Hosts {
		if h.Phase != "deployed" && h.Phase != "handed-off" {
			fmt.Fprintf(&lines, "\n%s is %s, waits for %q, error %q", h.Name, h.Phase, h.WaitingFor, h.Error)
		}
	}
	return lines.String()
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
