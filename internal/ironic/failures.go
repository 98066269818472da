package ironic

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"

	"github.com/metalstrap/metalstrap/internal/host"
)

var (
	agentsOwnError = regexp.MustCompile(`(?s)^(?:Deploy|Clean) step (\S+) failed on node \S+ (?:\w+ step failed: )?(.*)`)
	unauthorized   = regexp.MustCompile(`(?i)returned code 401\b|\bunauthori[sz]ed\b|Invalid credentials`)
	interrupted    = regexp.MustCompile(`can't be resumed by conductor|No free conductor workers|offline conductor`)
	agentAway      = regexp.MustCompile(`Connection to agent failed|Failed to connect to the agent`)
	// RAC0720 is an iDRAC's "Unable to mount remote share".
	mediaRefused = regexp.MustCompile(`RAC0720|All virtual media mount attempts failed|Virtual media mount failed`)
	beforeBoot   = regexp.MustCompile(`unable to start inspection|^Failed to inspect hardware|Failed to (get power state|verify)`)
	settingBoot  = regexp.MustCompile(`prepare_instance_boot|tear_down_agent|Failed to prepare instance for booting|Error rebooting node`)
	poweringOn   = regexp.MustCompile(`switch_to_tenant_network|boot_instance|to tenant networks|Error booting node`)
)

// readFailure sorts a node's last_error, and strips Ironic's wrapping from an agent's.
func readFailure(lastError string) (host.FailureKind, string) {
	if found := agentsOwnError.FindStringSubmatch(lastError); found != nil {
		_, step, _ := strings.Cut(found[1], ".")
		return host.LastingFailure, fmt.Sprintf("the agent's step %s failed: %s", step, found[2])
	}
	switch {
	case interrupted.MatchString(lastError):
		return host.Interrupted, lastError
	case agentAway.MatchString(lastError):
		return host.AgentUnreachable, lastError
	case strings.Contains(lastError, "returned code 403"):
		return host.LastingFailure, "the BMC's account lacks a privilege, or the BMC a licence: " + lastError
	case unauthorized.MatchString(lastError):
		return host.RefusedCredentials, lastError
	case mediaRefused.MatchString(lastError):
		return host.MediaRefused, lastError
	case beforeBoot.MatchString(lastError):
		return host.BMCFailure, lastError
	default:
		return host.OtherFailure, lastError
	}
}

// readStep finds the step in deploy_step or, as Ironic clears that on a failure, in the error.
func readStep(node nodes.Node, kind host.FailureKind) host.DeployStep {
	// Ironic sets the boot device at priority 60 and stops the agent at 40.
	const agentStopped = 40
	// Our steps are noted near the start of a deployment and wiped at its end, which leaves an empty list.
	_, listed := node.DriverInternalInfo["deploy_steps"]
	starting := node.DriverInternalInfo["user_deploy_steps"] != nil || !listed
	switch priority, known := node.DeployStep["priority"].(float64); {
	case known && priority > installPriority:
		return host.StartingAgent
	case known && priority == installPriority:
		return host.WritingDisk
	case known && priority >= agentStopped:
		return host.SettingBoot
	case known:
		return host.PoweringOn
	case agentsOwnError.MatchString(node.LastError):
		return host.WritingDisk
	case poweringOn.MatchString(node.LastError):
		return host.PoweringOn
	case settingBoot.MatchString(node.LastError):
		return host.SettingBoot
	case kind == host.Interrupted && starting:
		return host.StartingAgent
	default:
		return host.UnknownStep
	}
}

// IsRefusedLogin reports whether a request failed because the BMC refused its password.
func IsRefusedLogin(err error) bool { return unauthorized.MatchString(err.Error()) }
