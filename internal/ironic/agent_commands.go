package ironic

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/metalstrap/metalstrap/internal/host"
)

const (
	agentTimeout = time.Minute
	// largestCommandList allows for agents that repeat each command's parameters, which hold the Ignition.
	largestCommandList = 16 << 20
)

// agentCommand is one that Ironic has given to the agent.
type agentCommand struct {
	Name   string `json:"command_name"`
	Status string `json:"command_status"`
}

// AskAgent asks the agent that sent a heartbeat how far its install step has come.
func AskAgent(ctx context.Context, heartbeat *host.Heartbeat) (host.WriteState, error) {
	commands, err := listCommands(ctx, heartbeat)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// The URL holds the agent's token.
		err = failed.Err
	}
	if err != nil {
		return host.WriteUnknown, err
	}
	return readWrite(commands), nil
}

// readWrite goes by the last deploy step, as install_coreos is the only one that the agent is given.
func readWrite(commands []agentCommand) host.WriteState {
	for _, command := range slices.Backward(commands) {
		switch {
		case command.Name != "execute_deploy_step":
		case command.Status == "SUCCEEDED":
			return host.WriteFinished
		case command.Status == "RUNNING":
			return host.WriteRunning
		default:
			return host.WriteLost
		}
	}
	return host.WriteLost
}

func listCommands(ctx context.Context, heartbeat *host.Heartbeat) ([]agentCommand, error) {
	var agent struct {
		URL   string `json:"callback_url"`
		Token string `json:"agent_token"`
	}
	if err := json.Unmarshal(heartbeat.Body, &agent); err != nil {
		return nil, err
	}
	target := agent.URL + "/v1/commands/?" + url.Values{"agent_token": {agent.Token}}.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return nil, err
	}
	response, err := clientForAgent(heartbeat.Certificate).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the agent answered with %d", response.StatusCode)
	}
	var reply struct{ Commands []agentCommand }
	if err := json.NewDecoder(io.LimitReader(response.Body, largestCommandList)).Decode(&reply); err != nil {
		return nil, err
	}
	return reply.Commands, nil
}

// clientForAgent trusts only the certificate that came with the heartbeat, and uses no proxy.
func clientForAgent(certificate *x509.Certificate) *http.Client {
	roots := x509.NewCertPool()
	if certificate != nil {
		roots.AddCert(certificate)
	}
	return &http.Client{
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       agentTimeout,
	}
}
