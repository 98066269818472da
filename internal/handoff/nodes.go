package handoff

import (
	"context"
	"net/netip"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/metalstrap/metalstrap/internal/clock"
	"github.com/metalstrap/metalstrap/internal/host"
)

// WatchNodes calls joined once for each of hosts whose Node appears in the cluster, which proves that it booted.
// It only reads, rides out an API that is away, and returns when all have joined or ctx ends.
func WatchNodes(ctx context.Context, kubeconfig string, hosts []host.Host, inventories map[string]*host.Inventory, joined func(bootMAC string)) error {
	if err := CheckKubeconfig(kubeconfig); err != nil {
		return err
	}
	w := &nodeWatch{owners: map[string]string{}, awaited: map[string]bool{}, joined: joined}
	for _, h := range hosts {
		w.expect(h, inventories[h.BootMAC])
	}
	for pauses := newBackOff(); ; {
		w.follow(ctx, kubeconfig)
		if len(w.awaited) == 0 {
			return nil
		}
		if err := clock.Sleep(ctx, pauses.NextBackOff()); err != nil {
			return err
		}
	}
}

type nodeWatch struct {
	// owners maps a sign that a Node may bear to a boot MAC, or to "" if several hosts share it.
	owners  map[string]string
	awaited map[string]bool
	joined  func(bootMAC string)
}

func (w *nodeWatch) expect(h host.Host, inventory *host.Inventory) {
	w.awaited[h.BootMAC] = true
	signs := []string{"record " + h.Name, "name " + h.Name, "short " + firstLabel(h.Name)}
	if inventory != nil {
		if name := strings.ToLower(inventory.Hostname); name != "" && firstLabel(name) != "localhost" {
			signs = append(signs, "hostname "+name, "short "+firstLabel(name))
		}
		for _, nic := range inventory.NICs {
			signs = append(signs, addressSign(nic.IPv4), addressSign(nic.IPv6))
		}
	}
	for _, sign := range signs {
		if owner, taken := w.owners[sign]; sign == "" || taken && owner != h.BootMAC {
			w.owners[sign] = ""
		} else {
			w.owners[sign] = h.BootMAC
		}
	}
}

// follow reads the Nodes until all have joined or the connection ends. Whatever ended it, the cure is to try again.
func (w *nodeWatch) follow(ctx context.Context, kubeconfig string) {
	c, err := connect(kubeconfig)
	if err != nil {
		return
	}
	defer c.close()
	version, err := c.list(ctx, nodeKind, w.see)
	if err != nil || len(w.awaited) == 0 {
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
		if len(w.awaited) == 0 {
			return
		}
	}
}

// see credits a Node to one host at most, by the surest sign that it bears.
func (w *nodeWatch) see(node *object) {
	for _, sign := range nodeSigns(node) {
		if owner := w.owners[sign]; owner != "" {
			if w.awaited[owner] {
				delete(w.awaited, owner)
				w.joined(owner)
			}
			return
		}
	}
}

func nodeSigns(node *object) []string {
	if rest, linked := strings.CutPrefix(text(node, "spec", "providerID"), "baremetalhost:///"+namespace+"/"); linked {
		record, _, _ := strings.Cut(rest, "/")
		return []string{"record " + record}
	}
	name, short := node.GetName(), firstLabel(node.GetName())
	// The installed system takes the agent's hostname, so that outranks the name in the config.
	signs := []string{"hostname " + name, "hostname " + short, "name " + name, "name " + short, "short " + name}
	addresses, _, _ := unstructured.NestedSlice(node.Object, "status", "addresses")
	for _, entry := range addresses {
		address, _ := entry.(map[string]any)
		signs = append(signs, addressSign(text(&object{Object: address}, "address")))
	}
	return signs
}

// addressSign is "" for an address that many servers may have, such as that of the link to their BMC.
func addressSign(address string) string {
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
