package chaos

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// Requests of one kind have one name, whichever host they are for.

func bmcRequest(h *rig.Host, r *http.Request) string {
	if !redfish.IsWrite(r) {
		return ""
	}
	var body struct {
		ResetType string
		Boot      struct{ BootSourceOverrideTarget string }
	}
	peek(r, &body)
	action := r.Method
	if r.Method == http.MethodPost {
		action = strings.TrimPrefix(path.Ext(r.URL.Path), ".")
	}
	if action == "InsertMedia" {
		return "BMC: InsertMedia"
	}
	return words("BMC:", action, body.ResetType, body.Boot.BootSourceOverrideTarget, progress(h))
}

func ironicRequest(hosts []*rig.Host, r *http.Request) string {
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	// A lookup changes something too: Ironic gives out the agent's token only once.
	if r.Method == http.MethodGet && parts[len(parts)-1] != "lookup" {
		return ""
	}
	if len(parts) > 2 {
		parts[2] = "X"
	}
	var body struct {
		Target     string
		BootDevice string `json:"boot_device"`
		Callback   string `json:"callback_url"`
	}
	peek(r, &body)
	sender := ""
	for _, h := range hosts {
		if strings.HasSuffix(body.Callback, "//"+h.Spec.AgentAddress) {
			awaitEndOfWrite(h)
			sender = progress(h)
		}
	}
	return words("Ironic:", r.Method, "/"+strings.Join(parts, "/"), body.Target, body.BootDevice, sender)
}

// awaitEndOfWrite delays a heartbeat that comes during a write. A busy Ironic would take it up only after the write,
// and the install could then end with no heartbeat that counts as sent once the disk was written.
func awaitEndOfWrite(h *rig.Host) {
	isWriting := func() bool {
		last, found := lastWriteOfThisBoot(h.History())
		return found && !last.Finished && !h.Faults().HoldsInstall
	}
	for end := time.Now().Add(2 * time.Second); isWriting() && time.Now().Before(end); {
		time.Sleep(10 * time.Millisecond)
	}
}

// progress tells apart the same request at different moments of an install.
func progress(h *rig.Host) string {
	history := h.History()
	if last, found := lastWriteOfThisBoot(history); found {
		switch {
		case last.Kind == lab.Wipe && history.State == lab.InAgent:
			return "(disks wiped)"
		case last.Finished && (history.State == lab.InAgent || h.BMC.Inserted() == ""): // else it starts over
			return "(disk written)"
		}
	}
	if history.State == lab.InAgent {
		return "(agent running)"
	}
	return ""
}

func lastWriteOfThisBoot(history lab.History) (last lab.DiskWrite, found bool) {
	if len(history.Writes) == 0 {
		return last, false
	}
	last = history.Writes[len(history.Writes)-1]
	return last, !last.Time.Before(history.Boots[len(history.Boots)-1].Time)
}

// peek reads what fits of a JSON body, and leaves the body in place.
func peek(r *http.Request, into any) {
	text, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(text))
	_ = json.Unmarshal(text, into)
}

func words(parts ...string) string {
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

// ClusterRequest names a request to the cluster. Each record's requests have names of their own.
func ClusterRequest(method, path string, body []byte) string {
	var record struct {
		Metadata struct {
			Name        string
			Annotations map[string]any
		}
	}
	_ = json.Unmarshal(body, &record)
	if value, named := record.Metadata.Annotations["baremetalhost.metal3.io/paused"]; named && value == nil {
		method = "unpause"
	}
	return words("cluster:", method, path, record.Metadata.Name)
}

// IsClusterPoint says whether a point is around a request to the cluster.
func IsClusterPoint(point string) bool { return strings.Contains(point, " cluster: ") }
