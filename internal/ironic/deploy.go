package ironic

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// installPriority puts install_coreos after the agent's boot and before the boot device is set.
const installPriority = 80

// Inspect boots the agent, which reports the inventory.
func (c *Client) Inspect(ctx context.Context, nodeID string) error {
	return c.moveTo(ctx, nodeID, nodes.TargetInspect)
}

// PinDisk replaces the hints that the agent will be given.
func (c *Client) PinDisk(ctx context.Context, nodeID string, disk host.Hints) error {
	patch := nodes.UpdateOpts{
		nodes.UpdateOperation{Op: nodes.AddOp, Path: "/instance_info/root_device", Value: rootDevice(disk)},
	}
	return explain(nodes.Update(ctx, c.api, nodeID, patch).Err)
}

// Provide makes the node available. It wipes every disk if the node was enrolled with WipeAllDisks.
func (c *Client) Provide(ctx context.Context, nodeID string) error {
	return c.moveTo(ctx, nodeID, nodes.TargetProvide)
}

// Install has the agent write CoreOS and the Ignition to the pinned disk, and boots the host from it.
func (c *Client) Install(ctx context.Context, nodeID string, h host.Host, ignition secret.String) error {
	metadata := map[string]any{"uuid": nodeID, "name": h.Name, "local-hostname": h.Name, "local_hostname": h.Name}
	return explain(nodes.ChangeProvisionState(ctx, c.api, nodeID, nodes.ProvisionStateOpts{
		Target:      nodes.TargetActive,
		ConfigDrive: nodes.ConfigDrive{MetaData: metadata, UserData: ignition.Reveal()},
		// Without this step the node would still become active, with nothing installed.
		DeploySteps: []nodes.DeployStep{{
			Interface: nodes.InterfaceDeploy, Step: "install_coreos", Priority: installPriority, Args: map[string]any{},
		}},
	}).Err)
}

// PutInMaintenance makes the node start nothing more, and lets it be removed in any state.
func (c *Client) PutInMaintenance(ctx context.Context, nodeID, reason string) error {
	return explain(nodes.SetMaintenance(ctx, c.api, nodeID, nodes.MaintenanceOpts{Reason: reason}).Err)
}

// Remove deletes a node that is in maintenance. The host is neither wiped nor powered off.
func (c *Client) Remove(ctx context.Context, nodeID string) error {
	return explain(nodes.Delete(ctx, c.api, nodeID).Err)
}

// Discard puts a node in maintenance, and removes it.
func (c *Client) Discard(ctx context.Context, nodeID string) error {
	if err := c.PutInMaintenance(ctx, nodeID, "the host is leaving this Ironic"); err != nil {
		return err
	}
	return c.Remove(ctx, nodeID)
}

// DiscardAll takes the install's nodes out of an Ironic that goes on running, with no wipe or power change.
// It waits for an Ironic that is down, or busy with one of them, for the timeout.
func (c *Client) DiscardAll(ctx context.Context, timeout time.Duration) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		found, err := c.Nodes(ctx)
		for _, node := range found {
			err = errors.Join(err, c.Discard(ctx, node.ID))
		}
		if errors.Is(err, ErrRefused) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(time.Second)), backoff.WithMaxElapsedTime(timeout))
	return err
}

func (c *Client) moveTo(ctx context.Context, nodeID string, target nodes.TargetProvisionState) error {
	return explain(nodes.ChangeProvisionState(ctx, c.api, nodeID, nodes.ProvisionStateOpts{Target: target}).Err)
}
