package ironic

import (
	"testing"

	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"

	"github.com/metalstrap/metalstrap/internal/host"
)

func TestFailuresAreSortedByWhatToDo(t *testing.T) {
	const takenOver = "Operation was aborted due to conductor take over"
	ended := map[string]any{"deploy_steps": nil}
	begun := map[string]any{"deploy_steps": nil, "user_deploy_steps": []any{}}
	failed := func(text string) nodes.Node { return nodes.Node{LastError: text} }
	restartedAt := func(priority float64) nodes.Node {
		return nodes.Node{LastError: restartError, DeployStep: map[string]any{"priority": priority}}
	}
	for _, test := range []struct {
		node nodes.Node
		kind host.FailureKind
		step host.DeployStep
	}{
		{
			failed("Failed to inspect hardware. Reason: unable to start inspection: HTTP POST returned code 500"),
			host.BMCFailure, host.UnknownStep,
		},
		// This one has cost a boot, and so an attempt.
		{
			failed("Failed to finish inspection: Failed to inspect hardware. Reason: failed to run inspection hooks"),
			host.OtherFailure, host.UnknownStep,
		},
		{
			failed("Failed to get power state for node 401. Error: HTTP GET returned code 401."),
			host.RefusedCredentials, host.UnknownStep,
		},
		{failed("Failed to get power state for node 401. Error: no route"), host.BMCFailure, host.UnknownStep},
		{failed("unable to start inspection: HTTP POST returned code 403."), host.PermanentFailure, host.UnknownStep},
		{failed("HTTP POST returned code 400. RAC0720"), host.MediaRefused, host.UnknownStep},
		{failed("unable to start inspection: All virtual media mount attempts failed."), host.MediaRefused, host.UnknownStep},
		// From OpenShift 5.0.
		{failed("unable to start inspection: Virtual media mount failed for node 1"), host.MediaRefused, host.UnknownStep},
		{
			failed("Deploy step deploy.install_coreos failed on node 1. no boot_instance here"),
			host.PermanentFailure, host.WritingDisk,
		},
		{failed("Failed to prepare instance for booting"), host.OtherFailure, host.SettingBoot},
		{failed("Error booting node 1 after deploy."), host.OtherFailure, host.PoweringOn},
		{nodes.Node{LastError: restartError}, host.Interrupted, host.StartingAgent},
		{nodes.Node{LastError: restartError, DriverInternalInfo: begun}, host.Interrupted, host.StartingAgent},
		{nodes.Node{LastError: restartError, DriverInternalInfo: ended}, host.Interrupted, host.UnknownStep},
		{nodes.Node{LastError: takenOver, DriverInternalInfo: begun}, host.Interrupted, host.StartingAgent},
		// These two were abandoned, and so have no error.
		{nodes.Node{ProvisionState: "deploying", DriverInternalInfo: begun}, host.OtherFailure, host.StartingAgent},
		{nodes.Node{ProvisionState: "deploying", DriverInternalInfo: ended}, host.OtherFailure, host.UnknownStep},
		{restartedAt(40), host.Interrupted, host.SettingBoot},
		{restartedAt(20), host.Interrupted, host.PoweringOn},
	} {
		if got := readNode(test.node); got.ErrorKind != test.kind || got.Step != test.step {
			t.Errorf("%s: kind %d, step %d", test.node.LastError, got.ErrorKind, got.Step)
		}
	}
}
