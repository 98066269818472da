package ironic

import (
	"testing"

	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"
)

const (
	restartError    = "The deploying state can't be resumed by conductor metalstrap. Moving to fail state."
	bootDeviceError = "Failed to prepare instance for booting"
)

func TestTheHistoryIsReadOnlyWhereADeploymentsErrorMayBeLost(t *testing.T) {
	step := map[string]any{"step": "prepare_instance_boot"}
	for _, test := range []struct {
		node nodes.Node
		want bool
	}{
		{nodes.Node{ProvisionState: "deploy failed"}, true},
		{nodes.Node{ProvisionState: "deploy failed", LastError: restartError}, true},
		{nodes.Node{ProvisionState: "deploy failed", LastError: restartError, DeployStep: step}, false},
		{nodes.Node{ProvisionState: "deploy failed", LastError: bootDeviceError}, false},
		{nodes.Node{ProvisionState: "deploy failed", LastError: "Failed to change power state to 'power off'"}, true},
		{nodes.Node{ProvisionState: "inspect failed", LastError: restartError}, false},
		{nodes.Node{ProvisionState: "deploying"}, false},
	} {
		if got := mayHideItsDeployError(test.node); got != test.want {
			t.Errorf("%s at %v, with %q: got %t", test.node.ProvisionState, test.node.DeployStep, test.node.LastError, got)
		}
	}
}

func TestAnErrorThatTheDeploymentMayHaveOutlivedIsNotBelieved(t *testing.T) {
	const agentError = "Connection to agent failed"
	for _, test := range []struct{ shown, recorded, want string }{
		{"", agentError, agentError},
		{restartError, bootDeviceError, bootDeviceError},
		{restartError, agentError, restartError},
		{restartError, "", restartError},
	} {
		if got := chooseDeployError(test.shown, test.recorded); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
