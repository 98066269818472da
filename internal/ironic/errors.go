package ironic

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/metalstrap/metalstrap/internal/host"
)

var (
	// ErrTryAgain means that Ironic is away or busy, or that the node has moved on: look again.
	ErrTryAgain = errors.New("Ironic is not ready")
	// ErrRefused means that the same request would be refused again.
	ErrRefused = errors.New("Ironic refused")
)

// explain turns gophercloud's error into Ironic's own words, sorted by what to do about it.
func explain(err error) error {
	if err == nil {
		return nil
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%w: %w; name its authority with --ironic-ca", ErrRefused, err)
	}
	reply, answered := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err)
	if !answered {
		return fmt.Errorf("%w: %w", ErrTryAgain, err)
	}
	message := faultText(reply.Body)
	switch status := reply.Actual; {
	case status == http.StatusConflict && !strings.Contains(message, "already exists"),
		status == http.StatusNotFound && strings.Contains(message, "could not be found"),
		status == http.StatusBadRequest && strings.Contains(message, "while it is in state"),
		status > http.StatusInternalServerError:
		return fmt.Errorf("%w: %s", ErrTryAgain, message)
	case status == http.StatusInternalServerError:
		return fmt.Errorf("Ironic failed: %s", message)
	case status == http.StatusNotAcceptable:
		return fmt.Errorf("%w: API %s or later is needed: %s", ErrRefused, apiVersion, message)
	default:
		return fmt.Errorf("%w: %s", ErrRefused, message)
	}
}

// faultText reads any of the three shapes of Ironic's error bodies.
func faultText(body []byte) string {
	var outer struct {
		Encoded string `json:"error_message"`
		Error   struct{ Message string }
	}
	var inner struct{ Faultstring, Description string }
	_ = json.Unmarshal(body, &outer)
	_ = json.Unmarshal([]byte(outer.Encoded), &inner)
	return cmp.Or(inner.Faultstring, inner.Description, outer.Error.Message, outer.Encoded, string(body))
}

var (
	agentsOwnError = regexp.MustCompile(`(?s)^(?:Deploy|Clean) step (\S+) failed on node \S+ (.*)`)
	unauthorized   = regexp.MustCompile(`(?i)returned code 40[13]\b|\bunauthori[sz]ed\b|AccessError`)
	interrupted    = regexp.MustCompile(`can't be resumed by conductor|No free conductor workers|offline conductor`)
	agentAway      = regexp.MustCompile(`Connection to agent failed|Failed to connect to the agent`)
	beforeBoot     = regexp.MustCompile(`unable to start inspection|Failed to inspect hardware|Failed to (get power state|verify)`)
	settingBoot    = regexp.MustCompile(`prepare_instance_boot|tear_down_agent|Failed to prepare instance for booting|Error rebooting node`)
	poweringOn     = regexp.MustCompile(`switch_to_tenant_network|boot_instance|to tenant networks|Error booting node`)
)

// readFailure sorts a node's last_error, and strips Ironic's wrapping from an agent's.
func readFailure(lastError string) (host.FailureKind, string) {
	if found := agentsOwnError.FindStringSubmatch(lastError); found != nil {
		_, step, _ := strings.Cut(found[1], ".")
		return host.AgentFailure, fmt.Sprintf("the agent's step %s failed: %s", step, found[2])
	}
	switch {
	case interrupted.MatchString(lastError):
		return host.Interrupted, lastError
	case agentAway.MatchString(lastError):
		return host.AgentUnreachable, lastError
	case unauthorized.MatchString(lastError):
		return host.RefusedCredentials, lastError
	case strings.Contains(lastError, "RAC0720"):
		return host.BMCFailure, "the iDRAC can't fetch the ISO: it has no route to the image server, or distrusts its certificate: " + lastError
	case beforeBoot.MatchString(lastError):
		return host.BMCFailure, lastError
	default:
		return host.OtherFailure, lastError
	}
}

// readStep finds the step in deploy_step or, as Ironic clears that on a failure, in the error.
func readStep(deployStep map[string]any, kind host.FailureKind, lastError string) host.DeployStep {
	// Ironic sets the boot device at priority 60 and stops the agent at 40.
	const agentStopped = 40
	switch priority, known := deployStep["priority"].(float64); {
	case known && priority > installPriority:
		return host.StartingAgent
	case known && priority == installPriority:
		return host.WritingDisk
	case known && priority >= agentStopped:
		return host.SettingBoot
	case known:
		return host.PoweringOn
	case kind == host.AgentFailure:
		return host.WritingDisk
	case poweringOn.MatchString(lastError):
		return host.PoweringOn
	case settingBoot.MatchString(lastError):
		return host.SettingBoot
	default:
		return host.UnknownStep
	}
}
