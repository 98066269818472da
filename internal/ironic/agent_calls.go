package ironic

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/inventory"
)

// Heartbeat is one heartbeat of an agent.
type Heartbeat struct {
	NodeID   string
	Received time.Time
	Answered time.Time
	Refused  bool
	// Certificate is the one that Ironic must accept to call the agent back, or nil.
	Certificate *x509.Certificate
	body        json.RawMessage
}

// Repeat sends a heartbeat again. Ironic drops one that meets a busy node, and the next is seconds away.
func (c *Client) Repeat(ctx context.Context, beat *Heartbeat) error {
	request := &gophercloud.RequestOpts{OkCodes: []int{http.StatusAccepted}}
	_, err := c.api.Post(ctx, c.api.ServiceURL("heartbeat", beat.NodeID), beat.body, nil, request)
	return explain(err)
}

// agentCall is a request on a host's own path.
type agentCall struct {
	*http.Request
	bootMAC string
	body    []byte
	witness Witness
}

// agentRoute reads a call, and says whether it may go on to Ironic.
type agentRoute func(agentCall) (beat *Heartbeat, admitted bool)

func underHostPath(pattern string) string { return strings.Replace(pattern, " ", " /hosts/{token}", 1) }

func (g *Gateway) agentHandler(route agentRoute, witness Witness, ironic http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := r.PathValue("token")
		mac, known := g.macs.Load(token)
		if !known {
			http.NotFound(w, r)
			return
		}
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
			return
		}
		call := agentCall{Request: r, bootMAC: mac.(string), body: body, witness: witness}
		beat, admitted := route(call)
		if !admitted {
			http.Error(w, "this server is not the host that its boot image was made for", http.StatusForbidden)
			return
		}
		r.ContentLength, r.TransferEncoding = int64(len(body)), nil
		r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		reply := &statusRecorder{ResponseWriter: w}
		if beat != nil && !witness.NeedsBeat(call.bootMAC, beat) {
			reply.WriteHeader(http.StatusAccepted)
		} else {
			http.StripPrefix("/hosts/"+token, ironic).ServeHTTP(reply, r)
		}
		if beat != nil {
			beat.Answered, beat.Refused = time.Now(), reply.status == http.StatusBadRequest
		}
		witness.AgentCalled(call.bootMAC, beat)
	})
}

func passOn(agentCall) (*Heartbeat, bool) { return nil, true }

// lookUp keeps a server that booted another host's image from becoming the agent of its own node.
func lookUp(call agentCall) (*Heartbeat, bool) {
	return nil, call.witness.Admit(call.bootMAC, nil)
}

func continueInspection(call agentCall) (*Heartbeat, bool) {
	var report struct{ Inventory inventory.InventoryType }
	if json.Unmarshal(call.body, &report) != nil {
		return nil, true // Ironic says what is wrong with it.
	}
	return nil, call.witness.Admit(call.bootMAC, readInventory(report.Inventory, pluginData{}).NICs)
}

func heartbeat(call agentCall) (*Heartbeat, bool) {
	beat := &Heartbeat{NodeID: call.PathValue("node"), Received: time.Now(), body: call.body}
	var fields struct {
		Certificate string `json:"agent_verify_ca"`
	}
	_ = json.Unmarshal(call.body, &fields)
	if block, _ := pem.Decode([]byte(fields.Certificate)); block != nil {
		beat.Certificate, _ = x509.ParseCertificate(block.Bytes)
	}
	return beat, true
}

type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (r *statusRecorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}
