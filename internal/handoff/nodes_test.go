package handoff_test

import (
	"context"
	"testing"

	"github.com/metalstrap/metalstrap/internal/handoff"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func (r *rig) addNode(name, more string) {
	r.create(cluster.Nodes, r.parse("{apiVersion: v1, kind: Node, metadata: {name: "+name+"}, "+more+"}"))
}

func withAddress(ip string) string {
	return `status: {addresses: [{type: InternalIP, address: "` + ip + `"}]}`
}

func TestEachHostIsRecognisedInItsNode(t *testing.T) {
	r := newRig(t, newSite(6, 0, 0))
	for _, h := range r.Hosts {
		inventory := r.inventories[h.ID]
		inventory.Hostname = "localhost.localdomain"
		inventory.NICs = append(inventory.NICs, host.NIC{IPv4: "198.51.100.1"})
	}
	r.inventories[r.Hosts[1].ID].Hostname = "Rack7-U12.example"
	r.inventories[r.Hosts[3].ID].NICs[0].IPv6 = "2001:DB8:0::3"
	r.inventories[r.Hosts[5].ID].NICs[0].IPv4 = "169.254.0.2"
	// None of these identifies one host.
	r.addNode("localhost.localdomain", withAddress("198.51.100.1"))
	r.addNode("m50", withAddress("169.254.0.2"))
	r.addNode("m5", `spec: {providerID: "baremetalhost:///openshift-machine-api/a-worker/uid"}`)

	arrivals := []func(){
		// Its address was m4's while the agents ran.
		func() { r.addNode("m0.demo.example", withAddress("192.0.2.14")) },
		func() { r.addNode("rack7-u12", "") },
		func() {
			r.Hide()
			r.addNode("dhcp-12", withAddress("192.0.2.12"))
			r.Show()
		},
		func() {
			r.addNode("dhcp-13", "")
			r.patch(cluster.Nodes, "dhcp-13", withAddress("2001:db8::3"), "status")
		},
		func() { r.addNode("other", `spec: {providerID: "baremetalhost:///openshift-machine-api/m4/uid"}`) },
		func() { r.addNode("m5.demo.example", "") },
	}
	joined := 0
	arrivals[0]()
	must.Succeed(t, handoff.WatchNodes(r.ctx, r.kubeconfig, r.Hosts, r.inventories, func(id host.ID) {
		equal(t, r.Hosts[joined].ID, id)
		joined++
		if joined < len(arrivals) {
			arrivals[joined]()
		}
	}))
	equal(t, len(r.Hosts), joined)
}

func TestAHostThatNeverJoinsIsWatchedForUntilTheEnd(t *testing.T) {
	r := newRig(t, newSite(2, 0, 0))
	must.Succeed(t, r.AddNode(r.ctx, "m1"))
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	err := handoff.WatchNodes(ctx, r.kubeconfig, r.Hosts, nil, func(id host.ID) {
		equal(t, r.Hosts[1].ID, id)
		cancel()
	})
	failsWith(t, err, context.Canceled.Error())
}
