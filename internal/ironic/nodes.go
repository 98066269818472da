package ironic

import (
	"context"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"

	"github.com/metalstrap/metalstrap/internal/host"
)

// Keys in a node's extra field.
const (
	macKey         = "metalstrap_boot_mac"
	attemptKey     = "metalstrap_attempt"
	fingerprintKey = "metalstrap_fingerprint"
)

// Nodes returns the install's nodes by boot MAC, from one request.
func (c *Client) Nodes(ctx context.Context) (map[string]host.Node, error) {
	pages, err := nodes.List(c.api, withChildren{ResourceClass: c.class, Fields: []string{
		"uuid", "resource_class", "extra", "provision_state", "reservation", "power_state", "target_power_state",
		"last_error", "maintenance", "maintenance_reason", "deploy_step", "driver_internal_info",
		"instance_info", "inspection_finished_at", "parent_node",
	}}).AllPages(ctx)
	if err != nil {
		return nil, explain(err)
	}
	listed, err := nodes.ExtractNodes(pages)
	if err != nil {
		return nil, err
	}
	byMAC := map[string]host.Node{}
	for _, node := range listed {
		if mac, ours := node.Extra[macKey].(string); ours && node.ResourceClass == c.class {
			byMAC[mac] = readNode(node)
		}
	}
	return byMAC, nil
}

// withChildren lists a node that has become its own parent too, which Ironic otherwise hides.
type withChildren nodes.ListOpts

func (o withChildren) ToNodeListQuery() (string, error) {
	query, err := nodes.ListOpts(o).ToNodeListQuery()
	return query + "&include_children=true", err
}

func (o withChildren) ToNodeListDetailQuery() (string, error) { return o.ToNodeListQuery() }

func readNode(node nodes.Node) host.Node {
	attempt, _ := node.Extra[attemptKey].(float64)
	fingerprint, _ := node.Extra[fingerprintKey].(string)
	agentURL, _ := node.DriverInternalInfo["agent_url"].(string)
	beat, _ := node.DriverInternalInfo["agent_last_heartbeat"].(string)
	lastBeat, _ := time.Parse("2006-01-02T15:04:05", beat)
	rootDevice, _ := node.InstanceInfo["root_device"].(map[string]any)
	kind, message := readFailure(node.LastError)
	return host.Node{
		ID:           node.UUID,
		State:        host.NodeState(node.ProvisionState),
		Busy:         node.Reservation != "",
		PoweredOn:    node.PowerState == string(nodes.PowerOn) && node.TargetPowerState == "",
		Attempt:      int(attempt),
		Fingerprint:  fingerprint,
		Inspected:    node.InspectionFinishedAt != nil,
		AgentKnown:   agentURL != "",
		LastBeat:     lastBeat,
		RootDevice:   readRootDevice(rootDevice),
		Step:         readStep(node, kind),
		Frozen:       node.Maintenance,
		FrozenReason: node.MaintenanceReason,
		OwnParent:    node.ParentNode == node.UUID,
		Error:        message,
		ErrorKind:    kind,
	}
}
