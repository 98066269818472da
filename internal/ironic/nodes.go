package ironic

import (
	"context"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"

	"github.com/metalstrap/metalstrap/internal/host"
)

// Keys in a node's extra field.
const (
	// idKey keeps the spelling of the nodes that journal format 1 made, whose hosts have their boot MACs as IDs.
	idKey          = "metalstrap_boot_mac"
	attemptKey     = "metalstrap_attempt"
	fingerprintKey = "metalstrap_fingerprint"
)

// Nodes returns the install's nodes by their hosts, from one request.
func (c *Client) Nodes(ctx context.Context) (map[host.ID]host.Node, error) {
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
	byHost := map[host.ID]host.Node{}
	for _, node := range listed {
		id, ours := node.Extra[idKey].(string)
		if !ours || node.ResourceClass != c.class {
			continue
		}
		if node, err = c.withLostFailure(ctx, node); err != nil {
			return nil, err
		}
		byHost[host.ID(id)] = readNode(node)
	}
	return byHost, nil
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
	heartbeat, _ := node.DriverInternalInfo["agent_last_heartbeat"].(string)
	lastHeartbeat, _ := time.Parse("2006-01-02T15:04:05", heartbeat)
	rootDevice, _ := node.InstanceInfo["root_device"].(map[string]any)
	kind, message := readFailure(node.LastError)
	return host.Node{
		ID:                node.UUID,
		State:             host.NodeState(node.ProvisionState),
		Busy:              node.Reservation != "",
		PoweredOn:         node.PowerState == string(nodes.PowerOn) && node.TargetPowerState == "",
		Attempt:           int(attempt),
		Fingerprint:       fingerprint,
		Inspected:         node.InspectionFinishedAt != nil,
		AgentKnown:        agentURL != "",
		LastHeartbeat:     lastHeartbeat,
		RootDevice:        readRootDevice(rootDevice),
		Step:              readStep(node, kind),
		InMaintenance:     node.Maintenance,
		MaintenanceReason: node.MaintenanceReason,
		OwnParent:         node.ParentNode == node.UUID,
		Error:             message,
		ErrorKind:         kind,
	}
}
