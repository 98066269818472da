package e2e

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// One run covers an arbiter, an address in place of the VIP, a BMC with a private CA, and Ironic's port.
func TestIronicsPortThroughARestartAndAStop(t *testing.T) {
	t.Parallel()
	hosts := append(rig.Hosts(2, 0), rig.NewHost("a0", "arbiter", 2))
	hosts[0].Spec.BMCTLS = true
	advertised := lab.LoopbackAddress()
	r := rig.ForTest(t, rig.Options{Hosts: hosts, Env: []string{
		"METALSTRAP_ADVERTISE_ADDRESS=" + advertised, "http_proxy=http://127.0.0.1:1", "https_proxy=http://127.0.0.1:1",
	}})
	r.Edit = func(config rig.Object) {
		rig.Platform(config)["bmcVerifyCA"] = hosts[0].Port.CA
		rig.Platform(config)["loadBalancer"] = rig.Object{"type": "UserManaged"}
	}
	r.Must(r.WriteConfig())
	hosts[1].SetFaults(lab.Faults{HoldsInstall: true})

	daemon := r.Serve()
	r.AwaitHost("m0", "deployed")
	r.AwaitHost("a0", "deployed")
	r.Await("m1's install", hasStartedInstall(hosts[1]))
	arguments := fmt.Sprint(hosts[0].History().Boots[0].Arguments)
	if !strings.Contains(arguments, advertised) || strings.Contains(arguments, r.VIP) {
		t.Errorf("the host was sent to %s", arguments)
	}
	secure := "https://" + net.JoinHostPort(advertised, fmt.Sprint(r.Ports.Ironic))
	for path, want := range map[string]int{"/v1": 200, "/v1/nodes": 404, "/v1/drivers": 404, "/hosts/guess/v1": 404} {
		if got := replyTo(t, secure+path); got != want {
			t.Errorf("%s without credentials: %d", path, got)
		}
	}

	r.KillChildren()
	r.Await("Ironic to be back", func() bool {
		// Any reply keeps the VIP on the bootstrap machine.
		replyTo(t, fmt.Sprintf("http://localhost:%d/v1", r.Ports.Ironic))
		// Until it has started the next Ironic, the daemon may not know of the kill.
		restarted := len(r.Children()) > 0
		code, _, _ := r.Get("/readyz")
		return restarted && code == http.StatusOK
	})
	if code := daemon.Stop(); code != 0 || len(r.Children()) > 0 {
		t.Errorf("SIGTERM gave exit code %d, and left %v", code, r.Children())
	}

	hosts[1].SetFaults(lab.Faults{})
	r.Serve()
	r.AwaitDone()
	r.ExpectInstalled("m0", "a0")
	hosts[1].AwaitBoot()
	if state := hosts[1].History().State; state != lab.Installed {
		t.Errorf("m1 is %s", state)
	}
}
