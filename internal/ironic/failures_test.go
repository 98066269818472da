package ironic

import (
	"testing"

	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"

	"github.com/metalstrap/metalstrap/internal/host"
)

func TestFailuresAreSortedByWhatToDo(t *testing.T) {
	const restarted = "The deploying state can't be resumed by conductor metalstrap. Moving to fail state."
	const takenOver = "Operation was aborted due to conductor take over"
	ended, begun := map[string]any{"deploy_steps": nil}, map[string]any{"deploy_steps": nil, "user_deploy_steps": []any{}}
	for _, test := range []struct {
		node nodes.Node
		kind host.FailureKind
		step host.DeployStep
	}{
		{nodes.Node{LastError: "Failed to inspect hardware. Reason: unable to start inspection: HTTP POST returned code 500"}, host.BMCFailure, host.UnknownStep},
		// This one has cost a boot, and so an attempt.
		{nodes.Node{LastError: "Failed to finish inspection: Failed to inspect hardware. Reason: failed to run inspection hooks"}, host.OtherFailure, host.UnknownStep},
		{nodes.Node{LastError: "Failed to get power state for node 401. Error: HTTP GET returned code 401."}, host.RefusedCredentials, host.UnknownStep},
		{nodes.Node{LastError: "Failed to get power state for node 401. Error: no route"}, host.BMCFailure, host.UnknownStep},
		{nodes.Node{LastError: "unable to start inspection: HTTP POST returned code 403."}, host.PermanentFailure, host.UnknownStep},
		{nodes.Node{LastError: "HTTP POST returned code 400. RAC0720"}, host.MediaRefused, host.UnknownStep},
		{nodes.Node{LastError: "Deploy step deploy.install_coreos failed on node 1. no boot_instance here"}, host.PermanentFailure, host.WritingDisk},
		{nodes.Node{LastError: "Failed to prepare instance for booting"}, host.OtherFailure, host.SettingBoot},
		{nodes.Node{LastError: "Error booting node 1 after deploy."}, host.OtherFailure, host.PoweringOn},
		{nodes.Node{LastError: takenOver, DriverInternalInfo: begun}, host.Interrupted, host.StartingAgent},
		{nodes.Node{LastError: restarted}, host.Interrupted, host.StartingAgent},
		{nodes.Node{LastError: restarted, DriverInternalInfo: begun}, host.Interrupted, host.StartingAgent},
		{nodes.Node{LastError: restarted, DriverInternalInfo: ended}, host.Interrupted, host.UnknownStep},
		{nodes.Node{LastError: restarted, DeployStep: map[string]any{"priority": 40.0}}, host.Interrupted, host.SettingBoot},
		{nodes.Node{LastError: restarted, DeployStep: map[string]any{"priority": 20.0}}, host.Interrupted, host.PoweringOn},
	} {
		if got := readNode(test.node); got.ErrorKind != test.kind || got.Step != test.step {
			t.Errorf("%s: kind %d, step %d", test.node.LastError, got.ErrorKind, got.Step)
		}
	}
}
