//go:build system

package ignition_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/component"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/lab/stock"
)

func TestWithNoProvisioningNetworkItsBootstrapIPIsOnTheExternalNIC(t *testing.T) {
	const extra, static = "127.77.0.8", "127.77.0.9"
	nmcli := component.Unpacked(t, "nmcli", "network-manager")
	r := rig.ForTest(t, rig.Options{
		Hosts: rig.Hosts(1, 0), VIP: "127.77.0.5",
		Edit: func(config rig.Object) { rig.Platform(config)["bootstrapProvisioningIP"] = extra },
	})
	for staticAddress, want := range map[string][]string{
		"":            {"[ipv4]\naddress1=" + extra + "/8\nmethod=auto\n"},
		static + "/8": {"address1=" + static + "/8", "address2=" + extra + "/8", "method=manual", "autoconnect-priority=1"},
	} {
		bootstrap := stock.Options{
			ReleaseImage: r.Depot.ReleaseImage, StaticAddress: staticAddress,
			StaticGateway: "127.77.0.1",
		}
		r.Must(r.WriteFile("bootstrap.ign", stock.Ignition(bootstrap)))
		config, stdout := writeIgnition(t, r, "--binary", rig.EmptyBinary(t))
		must.Contain(t, stdout, "external NIC must have the MAC")

		// What NetworkManager writes back is what it has understood.
		keyfile := applied(t, config) + "/etc/NetworkManager/system-connections/metalstrap-external.nmconnection"
		rewrite := exec.Command(nmcli, "--offline", "connection", "modify", "connection.autoconnect-retries", "4")
		rewrite.Stdin = strings.NewReader(must.Read(t, keyfile))
		must.Contain(t, must.Output(t, rewrite), append(want, "mac-address=52:54:00:")...)
	}
}
