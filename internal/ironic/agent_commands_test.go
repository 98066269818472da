package ironic

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/test/lab/certificate"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

const testToken = "the-agents-token"

func agentCertificate(t *testing.T) (tls.Certificate, string) {
	pair, text, err := certificate.SelfSigned("agent", net.IPv4(127, 0, 0, 1), time.Now(), time.Now().Add(time.Hour))
	must.Succeed(t, err)
	return pair, text
}

// startAgent returns the fields of the heartbeat of an agent that has had these commands.
func startAgent(t *testing.T, commands string) map[string]string {
	pair, text := agentCertificate(t)
	agent := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.String() != "/v1/commands/?agent_token="+testToken {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, `{"commands": [`+commands+`]}`)
	}))
	agent.TLS, agent.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{pair}}, log.New(io.Discard, "", 0)
	agent.StartTLS()
	t.Cleanup(agent.Close)
	return map[string]string{"callback_url": agent.URL, "agent_token": testToken, "agent_verify_ca": text}
}

func ask(t *testing.T, fields map[string]string) (host.WriteState, error) {
	body, err := json.Marshal(fields)
	must.Succeed(t, err)
	return AskAgent(t.Context(), ReadHeartbeat(body, "", time.Now()))
}

func deployStep(status string) string {
	return `{"command_name": "execute_deploy_step", "command_status": "` + status + `"}`
}

func TestOnlyAnInstallStepThatSucceededIsAFinishedWrite(t *testing.T) {
	const (
		listing = `{"command_name": "get_deploy_steps", "command_status": "SUCCEEDED"}`
		wipe    = `{"command_name": "execute_clean_step", "command_status": "SUCCEEDED"}`
		logs    = `{"command_name": "collect_system_logs", "command_status": "SUCCEEDED"}`
	)
	for _, test := range []struct {
		commands []string
		want     host.WriteState
	}{
		{nil, host.WriteLost},
		{[]string{wipe, listing}, host.WriteLost},
		{[]string{listing, deployStep("RUNNING")}, host.WriteRunning},
		{[]string{listing, deployStep("SUCCEEDED"), logs}, host.WriteFinished},
		{[]string{listing, deployStep("FAILED"), logs}, host.WriteLost},
		{[]string{deployStep("SUCCEEDED"), deployStep("RUNNING")}, host.WriteRunning},
		{[]string{deployStep("SUCCEEDED"), deployStep("CLEAN_VERSION_MISMATCH")}, host.WriteLost},
	} {
		if got, err := ask(t, startAgent(t, strings.Join(test.commands, ","))); got != test.want || err != nil {
			t.Errorf("%s: got %d, %v", test.commands, got, err)
		}
	}
}

func TestAnAgentThatCannotBeTrustedHasNotFinishedAndItsTokenStaysSecret(t *testing.T) {
	_, otherCertificate := agentCertificate(t)
	for _, test := range []struct{ field, value string }{
		{"agent_verify_ca", otherCertificate},
		{"agent_verify_ca", ""},
		{"agent_token", testToken + "-of-another"},
		{"callback_url", "://"},
	} {
		fields := startAgent(t, deployStep("SUCCEEDED"))
		fields[test.field] = test.value
		got, err := ask(t, fields)
		if got != host.WriteUnknown || err == nil || strings.Contains(err.Error(), testToken) {
			t.Errorf("with the %s %.20q: got %d, %v", test.field, test.value, got, err)
		}
	}
}
