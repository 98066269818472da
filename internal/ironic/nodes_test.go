package ironic

import (
	"testing"

	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"
)

func TestTheHistoryIsReadOnlyWhereADeploymentsErrorMayBeLost(t *testing.T) {
	const restarted = "The deploying state can't be resumed by conductor metalstrap. Moving to fail state."
	step := map[string]any{"step": "prepare_instance_boot"}
	for _, test := range []struct {
		node nodes.Node
		want bool
	}{
		{nodes.Node{ProvisionState: "deploy failed"}, true},
		{nodes.Node{ProvisionState: "deploy failed", LastError: restarted}, true},
		{nodes.Node{ProvisionState: "deploy failed", LastError: restarted, DeployStep: step}, false},
		{nodes.Node{ProvisionState: "deploy failed", LastError: "Failed to prepare instance for booting"}, false},
		{nodes.Node{ProvisionState: "inspect failed", LastError: restarted}, false},
		{nodes.Node{ProvisionState: "deploying"}, false},
	} {
		if got := mayHideItsDeployError(test.node); got != test.want {
			t.Errorf("%s at %v, with %q: got %t", test.node.ProvisionState, test.node.DeployStep, test.node.LastError, got)
		}
	}
}
