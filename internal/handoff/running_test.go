package handoff_test

import (
	"errors"
	"net"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/internal/handoff"
	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func (r *rig) findRunning() []string {
	r.t.Helper()
	names, err := handoff.FindRunning(r.ctx, r.kubeconfig, r.Hosts)
	must.Succeed(r.t, err)
	return names
}

func TestPromise2TheHostsThatAClusterRunsAreFound(t *testing.T) {
	r := newRig(t, newSite(2, 0, 6))
	r.runInstaller()
	writes := r.writes()
	equal(t, []string(nil), r.findRunning())

	r.addNode("m0.demo.example", "")
	r.Hosts[1].NetworkConfig = []byte("interfaces: [{name: eno1, ipv4: {address: [{ip: 192.0.2.77}]}}]")
	r.addNode("dhcp-77", withAddress("192.0.2.77"))
	for _, name := range []string{"w0", "w1", "w2"} {
		r.patch(cluster.Hosts, name, operatorsStatus("provisioned", ourMethod), "status")
	}
	r.Hosts[2].Name = "same-mac"
	r.Hosts[2].BMC.Address.Host = "127.0.0.9"
	r.Hosts[3].Name, r.Hosts[3].BootMAC = "same-bmc", ""
	r.Hosts[5].Name = "linked"
	r.addNode("other", `spec: {providerID: "baremetalhost:///openshift-machine-api/w3/uid"}`)
	r.patch(cluster.Hosts, "w4", annotated(statusAnnotation, `{"provisioning": {"state": "provisioned"}}`))
	r.patch(cluster.Hosts, "w5", operatorsStatus("available", ""), "status")

	equal(t, []string{"m0", "m1", "same-mac", "same-bmc", "w2", "linked", "w4"}, r.findRunning())
	equal(t, []string(nil), writes())
}

func TestAnAPIThatIsDownRunsNoHosts(t *testing.T) {
	closed := handshakeOnly(t, time.Now())
	closed.Close()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, silent.Close()) })
	for _, server := range []string{closed.URL, "https://" + silent.Addr().String()} {
		names, err := handoff.FindRunning(t.Context(), writeKubeconfig(t, "server: "+server, "token: t"), nil)
		must.Succeed(t, err)
		equal(t, []string(nil), names)
	}
}

func TestPromise2AClusterThatHidesItsHostsIsNotTakenForEmpty(t *testing.T) {
	r := newRig(t, newSite(1, 0, 0))
	cannotTell := func(kubeconfig, want string) {
		t.Helper()
		_, err := handoff.FindRunning(r.ctx, kubeconfig, r.Hosts)
		failsWith(t, err, want)
		equal(t, true, errors.Is(err, handoff.ErrCannotTell))
	}
	r.create(cluster.Nodes, r.parse(
		`{apiVersion: v1, kind: Node, metadata: {name: dhcp-9, labels: {node-role.kubernetes.io/master: ""}}}`))
	cannotTell(r.kubeconfig, "the Nodes dhcp-9")
	must.Succeed(t, r.WriteKubeconfigWithToken(r.kubeconfig, "unknown-to-the-server"))
	cannotTell(r.kubeconfig, "refuses the credentials")
	must.Succeed(t, r.WriteKubeconfigWithToken(r.kubeconfig, r.GuestToken))
	cannotTell(r.kubeconfig, "may not list")
	cannotTell(writeKubeconfig(t, "server: "+r.URL(), "token: t"), "doesn't trust its certificate")
}
