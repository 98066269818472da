package ironic

import (
	"context"
	"errors"

	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"
)

var failedPowerChange = anyOf(`Pending power operation`, `Failed to change power state`)

// withLostFailure restores what a node no longer shows of its failed deployment.
// Ironic notes the error, clears the steps and changes the state in three writes, and may die between them.
func (c *Client) withLostFailure(ctx context.Context, node nodes.Node) (nodes.Node, error) {
	if waitsWithoutItsSteps(node) {
		node.ProvisionState = string(nodes.DeployFail)
	}
	if !mayHideItsDeployError(node) {
		return node, nil
	}
	recorded, err := c.lastDeployError(ctx, node.UUID)
	node.LastError = chooseDeployError(node.LastError, recorded)
	return node, err
}

// waitsWithoutItsSteps must be given no heartbeat: Ironic would finish the deployment without install_coreos.
func waitsWithoutItsSteps(node nodes.Node) bool {
	return node.ProvisionState == string(nodes.DeployWait) && len(node.DeployStep) == 0 && stepsAreWiped(node)
}

// mayHideItsDeployError reports whether last_error may have been overwritten, or left empty as by newer Ironics.
func mayHideItsDeployError(node nodes.Node) bool {
	isLater := interrupted.MatchString(node.LastError) || failedPowerChange.MatchString(node.LastError)
	return node.ProvisionState == string(nodes.DeployFail) &&
		(node.LastError == "" || isLater && len(node.DeployStep) == 0)
}

// chooseDeployError prefers the recorded error only if it came after the write.
// A deployment can outlive an earlier one, if Ironic died just after it had noted it.
func chooseDeployError(shown, recorded string) string {
	if shown == "" || settingBoot.MatchString(recorded) || poweringOn.MatchString(recorded) {
		return recorded
	}
	return shown
}

// lastDeployError reads the node's history.
// It is empty where a site's Ironic keeps no history, or doesn't show it to us.
func (c *Client) lastDeployError(ctx context.Context, nodeID string) (string, error) {
	var reply struct {
		History []struct {
			Severity, Event string
			Type            string `json:"event_type"`
		}
	}
	newestFirst := c.api.ServiceURL("nodes", nodeID, "history") + "?detail=true&sort_dir=desc&limit=20"
	_, err := c.api.Get(ctx, newestFirst, &reply, nil)
	if err = explain(err); err != nil && !errors.Is(err, ErrRefused) {
		return "", err
	}
	for _, entry := range reply.History {
		if entry.Severity == "ERROR" && entry.Type == "deploying" {
			return entry.Event, nil
		}
	}
	return "", nil
}
