package handoff

import (
	"context"
	"errors"
	"net/netip"
	"strings"

	"github.com/cenkalti/backoff/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/yaml"

	"github.com/metalstrap/metalstrap/internal/host"
)

// WatchNodes calls joined once for each of hosts whose Node appears in the cluster, which proves that it booted.
// It only reads, outlasts an API that is down, and returns when all have joined or ctx ends.
func WatchNodes(
	ctx context.Context, kubeconfig string, hosts []host.Host, inventories map[host.ID]*host.Inventory,
	joined func(host.ID),
) error {
	if err := CheckKubeconfig(kubeconfig); err != nil {
		return err
	}
	w := &nodeWatch{hosts: hosts, index: newNodeIndex(hosts, inventories), seen: map[int]bool{}, joined: joined}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		w.follow(ctx, kubeconfig)
		if !w.done() {
			return struct{}{}, errors.New("a Node has yet to join")
		}
		return struct{}{}, nil
	}, backoff.WithBackOff(newBackOff()), backoff.WithMaxElapsedTime(0))
	return err
}

type nodeWatch struct {
	hosts []host.Host
	index nodeIndex
	// seen holds the positions of the hosts that have joined.
	seen   map[int]bool
	joined func(host.ID)
}

func (w *nodeWatch) done() bool { return len(w.seen) == len(w.hosts) }

// follow reads the Nodes until all have joined or the connection ends. Whatever ended it, the cure is to try again.
func (w *nodeWatch) follow(ctx context.Context, kubeconfig string) {
	c, err := connect(kubeconfig)
	if err != nil {
		return
	}
	defer c.close()
	version, err := c.list(ctx, nodeKind, w.see)
	if err != nil || w.done() {
		return
	}
	// The server ends the watch before our own timeout would, which client-go logs.
	seconds := int64(requestTimeout.Seconds()) * 2 / 3
	events, err := c.resource(nodeKind).Watch(ctx, metav1.ListOptions{ResourceVersion: version, TimeoutSeconds: &seconds})
	if err != nil {
		return
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		if node, ok := event.Object.(*object); ok && (event.Type == watch.Added || event.Type == watch.Modified) {
			w.see(node)
		}
		if w.done() {
			return
		}
	}
}

func (w *nodeWatch) see(node *object) {
	if i, found := w.index.find(readNode(node)); found && !w.seen[i] {
		w.seen[i] = true
		w.joined(w.hosts[i].ID)
	}
}

// existingNode is what matters of a Node.
type existingNode struct {
	name string
	// record is the BareMetalHost that the cluster has linked to the Node, or "".
	record       string
	addresses    []string
	controlPlane bool
}

func readNode(record *object) existingNode {
	node := existingNode{name: record.GetName(), record: linkedHost(record)}
	addresses, _, _ := unstructured.NestedSlice(record.Object, "status", "addresses")
	for _, entry := range addresses {
		address, _ := entry.(map[string]any)
		node.addresses = append(node.addresses, text(&object{Object: address}, "address"))
	}
	for _, role := range []string{"master", "control-plane", "arbiter"} {
		if _, labelled := record.GetLabels()["node-role.kubernetes.io/"+role]; labelled {
			node.controlPlane = true
		}
	}
	return node
}

// keys returns what may tie the Node to a host, the surest first.
func (n existingNode) keys() []string {
	if n.record != "" {
		return []string{"record " + n.record}
	}
	short := firstLabel(n.name)
	// The installed system takes the agent's hostname, so that outranks the name in the config.
	keys := []string{"hostname " + n.name, "hostname " + short, "name " + n.name, "name " + short, "short " + n.name}
	for _, address := range n.addresses {
		keys = append(keys, addressKey(address))
	}
	return keys
}

// nodeIndex maps each name and address that a Node may have to the position of its host, or to ambiguous.
type nodeIndex map[string]int

// ambiguous marks a key that several hosts share, and that so identifies none.
const ambiguous = -1

func newNodeIndex(hosts []host.Host, inventories map[host.ID]*host.Inventory) nodeIndex {
	index := nodeIndex{}
	for i, h := range hosts {
		for _, key := range hostKeys(h, inventories[h.ID]) {
			if other, taken := index[key]; key == "" || taken && other != i {
				index[key] = ambiguous
			} else {
				index[key] = i
			}
		}
	}
	return index
}

// find returns the position of the Node's host.
func (index nodeIndex) find(node existingNode) (int, bool) {
	for _, key := range node.keys() {
		if i, known := index[key]; known && i != ambiguous {
			return i, true
		}
	}
	return 0, false
}

func hostKeys(h host.Host, inventory *host.Inventory) []string {
	keys := []string{"record " + h.Name, "name " + h.Name, "short " + firstLabel(h.Name)}
	if inventory == nil {
		inventory = inventoryFromConfig(h)
	}
	if name := strings.ToLower(inventory.Hostname); name != "" && firstLabel(name) != "localhost" {
		keys = append(keys, "hostname "+name, "short "+firstLabel(name))
	}
	for _, nic := range inventory.NICs {
		keys = append(keys, addressKey(nic.IPv4), addressKey(nic.IPv6))
	}
	return keys
}

// inventoryFromConfig stands in for the inventory of a host that has none. It holds the static addresses.
func inventoryFromConfig(h host.Host) *host.Inventory {
	type family struct {
		Address []struct {
			IP string `json:"ip"`
		} `json:"address"`
	}
	var state struct {
		Interfaces []struct {
			Name string `json:"name"`
			IPv4 family `json:"ipv4"`
			IPv6 family `json:"ipv6"`
		} `json:"interfaces"`
	}
	// The config was validated as it was read, and a document of another shape only gives fewer addresses.
	_ = yaml.Unmarshal(h.NetworkConfig, &state)
	inventory := &host.Inventory{CPU: host.CPU{Architecture: h.Architecture}, NICs: []host.NIC{{MAC: h.BootMAC}}}
	for _, nic := range state.Interfaces {
		for _, address := range nic.IPv4.Address {
			inventory.NICs = append(inventory.NICs, host.NIC{Name: nic.Name, IPv4: address.IP})
		}
		for _, address := range nic.IPv6.Address {
			inventory.NICs = append(inventory.NICs, host.NIC{Name: nic.Name, IPv6: address.IP})
		}
	}
	return inventory
}

// addressKey is "" for an address that many servers may have, such as that of the link to their BMC.
func addressKey(address string) string {
	ip, err := netip.ParseAddr(address)
	if err != nil || ip.IsLinkLocalUnicast() {
		return ""
	}
	return "address " + ip.String()
}

func firstLabel(name string) string {
	label, _, _ := strings.Cut(name, ".")
	return label
}
