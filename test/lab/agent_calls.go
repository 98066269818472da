package lab

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"
)

type object = map[string]any

var errLookupTimeout = errors.New("could not look up the node")

// call returns Ironic's status, or 0 if there was no answer. It notes failures on the console.
func (a *agent) call(ctx context.Context, what, target, version string, body, result any) int {
	status, err := a.exchange(ctx, target, version, body, result)
	if err != nil {
		a.server.note(ctx, "agent: %s: %v", what, err)
	}
	return status
}

func (a *agent) exchange(ctx context.Context, target, version string, body, result any) (int, error) {
	method, text := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		text, _ = json.Marshal(body)
	}
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(text))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	if version != "" {
		request.Header.Set("X-OpenStack-Ironic-API-Version", version)
	}
	reply, err := a.ironic.Do(request)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	if text, err = io.ReadAll(reply.Body); err != nil {
		return 0, err
	}
	if reply.StatusCode >= http.StatusMultipleChoices {
		return reply.StatusCode, fmt.Errorf("%s: %.200s", reply.Status, text)
	}
	if result != nil {
		err = json.Unmarshal(text, result)
	}
	return reply.StatusCode, err
}

func (a *agent) url(path string) string {
	first, _, _ := strings.Cut(a.config["api_url"], ",")
	return strings.TrimSuffix(first, "/") + path
}

// inspect sends the inventory. The agent goes on whether or not that works.
func (a *agent) inspect(ctx context.Context) {
	if a.config["inspection_callback_url"] == "" && a.config["inspection_collectors"] == "" {
		return
	}
	target := cmp.Or(a.config["inspection_callback_url"], a.url("/v1/continue_inspection"))
	for _, seconds := range []time.Duration{0, 5, 5, 6, 12} {
		a.wait(ctx, seconds*time.Second)
		var reply struct{ UUID string }
		status := a.call(ctx, "inspection", target, "", a.inspectionData(), &reply)
		if status != 0 && status != http.StatusConflict && status < http.StatusInternalServerError {
			a.node = reply.UUID
			a.server.note(ctx, "agent: inventory sent, status %d", status)
			return
		}
	}
}

// version returns the API version to ask for. An agent that can't read
// Ironic's root falls back to one with no token and no TLS.
func (a *agent) version(ctx context.Context, wanted string) string {
	if !a.knowsVersion {
		var root struct {
			Default struct{ Version string } `json:"default_version"`
		}
		a.call(ctx, "version", a.url("/"), "", nil, &root)
		a.knowsVersion = root.Default.Version != ""
		if !a.knowsVersion {
			return "1.31"
		}
	}
	return wanted
}

func (a *agent) lookUp(ctx context.Context) error {
	var macs []string
	for _, link := range a.agentLinks() {
		macs = append(macs, link.agentMAC())
	}
	query := url.Values{"addresses": {strings.Join(macs, ",")}}
	if a.node != "" {
		query.Set("node_uuid", a.node)
	}
	locked := []time.Duration{5 * time.Second, 10 * time.Second, 30 * time.Second}
	deadline := time.Now().Add(5 * time.Minute)
	for attempt := 0; time.Now().Before(deadline); attempt++ {
		var reply struct {
			Node   struct{ UUID string }
			Config struct {
				Token   string `json:"agent_token"`
				Timeout int    `json:"heartbeat_timeout"`
			}
		}
		delay := max(time.Second, rand.N(min(time.Minute, time.Second<<min(attempt, 6))))
		switch a.call(ctx, "lookup", a.url("/v1/lookup?"+query.Encode()), a.version(ctx, "1.62"), nil, &reply) {
		case http.StatusOK:
			if a.server.Faults().LosesLookupReply && !a.hasLostReply {
				a.hasLostReply = true
				break
			}
			a.node, a.heartbeatTimeout = reply.Node.UUID, time.Duration(reply.Config.Timeout)*time.Second
			if len(reply.Config.Token) >= 32 { // Ironic masks a token that it has given out before
				a.token = reply.Config.Token
			}
			a.server.note(ctx, "agent: is node %s, has a token: %t", a.node, a.token != "")
			return nil
		case http.StatusConflict:
			delay += locked[min(attempt, len(locked)-1)]
		}
		if !a.wait(ctx, delay) {
			return ctx.Err()
		}
	}
	return errLookupTimeout
}

// heartbeat sends a heartbeat every 0.3 to 0.6 of Ironic's timeout. The end of a command
// brings the next one forward, to no less than 5 s after the last.
func (a *agent) heartbeat(ctx context.Context) {
	body := object{"callback_url": a.callbackURL, "agent_version": "10.2.0"}
	if a.token != "" {
		body["agent_token"] = a.token
	}
	if a.certificate != "" {
		body["agent_verify_ca"] = a.certificate
	}
	for ctx.Err() == nil {
		interval := time.Duration(float64(a.heartbeatTimeout) * (0.3 + 0.3*rand.Float64()))
		status := a.call(ctx, "heartbeat", a.url("/v1/heartbeat/"+a.node), a.version(ctx, "1.68"), body, nil)
		if status != http.StatusAccepted {
			interval = 5*time.Second + rand.N(5*time.Second)
		}
		last := time.Now()
		select {
		case <-time.After(a.shorten(interval)):
		case <-a.commandEnded:
			pause(ctx, a.shorten(min(interval, 5*time.Second))-time.Since(last))
		case <-ctx.Done():
		}
	}
}
