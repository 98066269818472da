package ironic

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
)

// TurnOnSecureBoot is refused for a node that Ironic has in the middle of a deployment.
func (c *Client) TurnOnSecureBoot(ctx context.Context, nodeID string) error {
	request := &gophercloud.RequestOpts{OkCodes: []int{http.StatusAccepted}}
	target := c.api.ServiceURL("nodes", nodeID, "states", "secure_boot")
	_, err := c.api.Put(ctx, target, map[string]any{"target": true}, nil, request)
	node, err := c.settle(ctx, nodeID, err)
	if err == nil && node.SecureBoot != nil && !*node.SecureBoot {
		return fmt.Errorf("turn on secure boot: %s", node.LastError)
	}
	return err
}

// PrepareDiskBoot does the rest of what a failed deployment left undone after it wrote the disk.
// It leaves the host off.
func (c *Client) PrepareDiskBoot(ctx context.Context, nodeID string, h host.Host) error {
	if err := c.setPower(ctx, nodeID, nodes.PowerOff); err != nil {
		return err
	}
	if h.BMC.Address.BootPath == bmc.VirtualMedia {
		result := nodes.DetachVirtualMedia(ctx, c.api, nodeID, nodes.DetachVirtualMediaOpts{})
		if _, err := c.settle(ctx, nodeID, result.Err); err != nil {
			return err
		}
	}
	return explain(nodes.SetBootDevice(ctx, c.api, nodeID, nodes.BootDeviceOpts{BootDevice: "disk", Persistent: true}).Err)
}

// PowerOn powers the host on, and leaves one that is on already alone.
func (c *Client) PowerOn(ctx context.Context, nodeID string) error {
	return c.setPower(ctx, nodeID, nodes.PowerOn)
}

func (c *Client) setPower(ctx context.Context, nodeID string, target nodes.TargetPowerState) error {
	result := nodes.ChangePowerState(ctx, c.api, nodeID, nodes.PowerStateOpts{Target: target})
	node, err := c.settle(ctx, nodeID, result.Err)
	if err != nil {
		return err
	}
	return node.powerFailure()
}

type settledNode struct {
	Reservation string `json:"reservation"`
	SecureBoot  *bool  `json:"secure_boot"`
	LastError   string `json:"last_error"`
	TargetPower string `json:"target_power_state"`
}

// powerFailure goes by last_error, which the request has cleared, as power_state may be stale.
func (n settledNode) powerFailure() error {
	switch {
	case n.LastError != "":
		return errors.New(n.LastError)
	case n.TargetPower != "":
		// A conductor that takes over unlocks the node first, and notes the error later.
		return fmt.Errorf("Ironic's conductor stopped before it had finished the %s", n.TargetPower)
	default:
		return nil
	}
}

// settle waits until Ironic has finished the work that a request began. If the request failed with err, it returns
// that at once.
func (c *Client) settle(ctx context.Context, nodeID string, err error) (settledNode, error) {
	if err != nil {
		return settledNode{}, explain(err)
	}
	return backoff.Retry(ctx, func() (node settledNode, err error) {
		if err := nodes.Get(ctx, c.api, nodeID).ExtractInto(&node); err != nil {
			return node, backoff.Permanent(explain(err))
		}
		if node.Reservation != "" {
			return node, errors.New("Ironic is still at work on the node")
		}
		return node, nil
	}, backoff.WithBackOff(backoff.NewConstantBackOff(250*time.Millisecond)))
}
