package ironic

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"

	"github.com/metalstrap/metalstrap/internal/host"
)

var (
	agentsOwnError = regexp.MustCompile(`(?s)^(?:Deploy|Clean) step (\S+) failed on node \S+ (?:\w+ step failed: )?(.*)`)
	unauthorized   = regexp.MustCompile(`(?i)returned code 401\b|\bunauthori[sz]ed\b|Invalid credentials`)
	interrupted    = anyOf(`can't be resumed by conductor`, `No free conductor workers`, `offline conductor`,
		`conductor take over`)
	agentDown = anyOf(`Connection to agent failed`, `Failed to connect to the agent`)
	// RAC0720 is an iDRAC's "Unable to mount remote share".
	mediaRefused = anyOf(`RAC0720`, `All virtual media mount attempts failed`, `Virtual media mount failed`)
	beforeBoot   = anyOf(`unable to start inspection`, `^Failed to inspect hardware`, `Failed to (get power state|verify)`)

	// These tell the step at which a deployment failed. A failure that none of them knows is never taken for an early one.
	startingAgent = anyOf(`Failed to prepare (to deploy|the configdrive)`, `Failed to store the configdrive`,
		`Cannot get deploy steps`, `Failed to validate the final deploy steps`, `step deploy\.deploy\b`, `get_deploy_steps`)
	writingDisk = anyOf(`install_coreos`)
	settingBoot = anyOf(`prepare_instance_boot`, `tear_down_agent`, `Failed to prepare instance for booting`,
		`Error rebooting node`)
	poweringOn = anyOf(`switch_to_tenant_network`, `boot_instance`, `to tenant networks`, `Error booting node`)
)

func anyOf(patterns ...string) *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) }

// readFailure sorts a node's last_error, and strips Ironic's wrapping from an agent's.
func readFailure(lastError string) (host.FailureKind, string) {
	if found := agentsOwnError.FindStringSubmatch(lastError); found != nil {
		_, step, _ := strings.Cut(found[1], ".")
		return host.PermanentFailure, fmt.Sprintf("the agent's step %s failed: %s", step, found[2])
	}
	switch {
	case interrupted.MatchString(lastError):
		return host.Interrupted, lastError
	case agentDown.MatchString(lastError):
		return host.AgentUnreachable, lastError
	case strings.Contains(lastError, "returned code 403"):
		return host.PermanentFailure, "the BMC's account lacks a privilege, or the BMC a licence: " + lastError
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
	// Only a failure that Ironic has handled itself clears the notes early.
	notesAreWhole := kind == host.Interrupted || node.ProvisionState == string(nodes.Deploying)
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
	case writingDisk.MatchString(node.LastError):
		return host.WritingDisk
	case startingAgent.MatchString(node.LastError), notesAreWhole && !stepsAreWiped(node):
		return host.StartingAgent
	default:
		return host.UnknownStep
	}
}

// stepsAreWiped goes by our steps, which are noted near the start of a deployment.
// Its end or its failure wipes them, and leaves an empty list.
func stepsAreWiped(node nodes.Node) bool {
	_, listed := node.DriverInternalInfo["deploy_steps"]
	return listed && node.DriverInternalInfo["user_deploy_steps"] == nil
}

// ReadActionFailure sorts the error of one of the client's methods.
func ReadActionFailure(err error) host.ActionFailure {
	switch {
	case errors.Is(err, ErrTryAgain):
		return host.NotReady
	case unauthorized.MatchString(err.Error()):
		return host.RefusedLogin
	case errors.Is(err, ErrRefused):
		return host.Refused
	default:
		return host.Failed
	}
}
