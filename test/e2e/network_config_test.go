package e2e

import (
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestANetworkConfigThatNamesItsNICsInstalls(t *testing.T) {
	dhcp, off := rig.Object{"enabled": true, "dhcp": true}, rig.Object{"enabled": false}
	configure := func(h *rig.Host, interfaces ...rig.Object) {
		h.Extra = rig.Object{"networkConfig": rig.Object{"interfaces": interfaces}}
	}
	hosts := rig.Hosts(2, 0)

	// The server has no eno4, which the config only turns off.
	configure(hosts[0], rig.Object{"name": "eno1", "ipv4": dhcp}, rig.Object{"name": "eno4", "ipv4": off})

	// The bond takes the MAC of the port that doesn't boot, and the agent shows that one on both ports.
	bonded := hosts[1]
	bonded.MAC = bonded.Spec.NICs[1].MAC
	for i := range bonded.Spec.NICs {
		bonded.Spec.NICs[i].NoPermanentMAC = true
	}
	ports := rig.Object{"mode": "active-backup", "port": []string{"eno1", "eno2"}}
	configure(bonded, rig.Object{"name": "bond0", "type": "bond", "ipv4": dhcp, "link-aggregation": ports})

	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	r.Serve()
	r.AwaitDone()
	r.ExpectInstalled()
}
