package ironic

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/metalstrap/metalstrap/internal/host"
)

// VersionHeader is where an agent names the version of the API that it speaks.
const VersionHeader = "X-OpenStack-Ironic-API-Version"

// Reply is Ironic's answer to a call that is made for an agent, as it came.
type Reply struct {
	Status int
	Body   []byte
}

// failure is nil unless Ironic has refused the call, or failed in it.
func (r Reply) failure() error {
	if r.Status < http.StatusMultipleChoices {
		return nil
	}
	return gophercloud.ErrUnexpectedResponseCode{Actual: r.Status, Body: r.Body}
}

// Versions asks which versions of the API Ironic has.
func (c *Client) Versions(ctx context.Context) (Reply, error) {
	return c.callAsAgent(ctx, http.MethodGet, c.endpoint.URL.JoinPath("/").String(), "", nil)
}

// LookUp returns a node's settings for its agent and, the first time only, the agent's token.
func (c *Client) LookUp(ctx context.Context, nodeID, version string) (Reply, error) {
	target := c.api.ServiceURL("lookup") + "?" + url.Values{"node_uuid": {nodeID}}.Encode()
	return c.callAsAgent(ctx, http.MethodGet, target, version, nil)
}

// ReadHeartbeat takes what decisions need from the body of a heartbeat. Ironic judges the rest.
func ReadHeartbeat(body []byte, version string, received time.Time) *host.Heartbeat {
	heartbeat := &host.Heartbeat{Received: received, Body: body, Version: version}
	var fields struct {
		Certificate string `json:"agent_verify_ca"`
	}
	_ = json.Unmarshal(body, &fields)
	if block, _ := pem.Decode([]byte(fields.Certificate)); block != nil {
		heartbeat.Certificate, _ = x509.ParseCertificate(block.Bytes)
	}
	return heartbeat
}

// Heartbeat passes an agent's heartbeat on. Ironic accepts and drops one that meets a busy node.
// The error is ErrRefused if Ironic doesn't take the agent for the node's.
func (c *Client) Heartbeat(ctx context.Context, nodeID string, heartbeat *host.Heartbeat) error {
	target := c.api.ServiceURL("heartbeat", nodeID)
	reply, err := c.callAsAgent(ctx, http.MethodPost, target, heartbeat.Version, heartbeat.Body)
	return explain(cmp.Or(err, reply.failure()))
}

// SendInventory ends a node's inspection. Ironic finds the node by the MACs in the inventory, and fails if they belong
// to two nodes, as happens where every server has a USB NIC with the same MAC. So Ironic is shown only one NIC, with
// the MAC of the node's own port.
func (c *Client) SendInventory(ctx context.Context, h host.Host, inventory *host.Inventory) error {
	body, err := json.Marshal(map[string]any{"inventory": inventoryForIronic(inventory, portMAC(h))})
	if err != nil {
		return err
	}
	// With a version, Ironic would hand the agent's token to us, and never again to the agent.
	reply, err := c.callAsAgent(ctx, http.MethodPost, c.api.ServiceURL("continue_inspection"), "", body)
	if reply.Status == http.StatusNotFound {
		return fmt.Errorf("%w: it finds no node that waits for the inventory", ErrTryAgain)
	}
	return explain(cmp.Or(err, reply.failure()))
}

// callAsAgent sends no credentials, so that an agent's call can do no more than the agent could by itself.
func (c *Client) callAsAgent(ctx context.Context, method, target, version string, body []byte) (Reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return Reply{}, err
	}
	request.Header.Set("Accept", "application/json")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if version != "" {
		request.Header.Set(VersionHeader, version)
	}
	response, err := c.api.HTTPClient.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Reply{Status: response.StatusCode, Body: text}, err
}
