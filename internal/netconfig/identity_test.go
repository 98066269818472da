package netconfig

import (
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/host"
)

func TestPromise1AMACThatWeAssignedIsNoProof(t *testing.T) {
	const (
		mac   = "52:54:00:aa:bb:01"
		given = "mac-address: " + mac
		boot  = "{name: boot, " + given + "}, "
		other = "{name: other, mac-address: 52:54:00:aa:bb:02}, "
	)
	bondOf := func(ports, more string) string {
		return "{name: bond0, link-aggregation: {mode: active-backup, port: [" + ports + "]}, " + more + "}, "
	}
	for _, test := range []struct {
		name, interfaces string
		assigned         bool
		// right is the inventory of the server that has the MAC, or nil if it looks the same as the wrong one.
		right, wrong []host.NIC
	}{
		{"a NIC", boot, false, nics("eno1=01"), nics("eno1=09")},
		{"a bond of named ports", bondOf("eno1, eno2", given), true, nil, nics("eno1=01", "eno2=01", "bond0=01")},
		{"the same, with one port not cabled", bondOf("eno1, eno2", given), true,
			nil, nics("eno1=01", "eno2=09", "bond0=01")},
		{"a bond that takes the MAC of another port", bondOf("eno1, eno2", ""), false,
			nics("eno1=01", "eno2=02", "bond0=02"), nics("eno1=08", "eno2=09", "bond0=09")},
		{"a bond that keeps the boot MAC visible", boot + bondOf("boot, eno2, eno3", ""), true,
			nics("eno1=01", "eno2=01", "eno3=01", "bond0=01"), nics("eno1=09", "eno2=01", "eno3=01", "bond0=01")},
		{"a bond that copies it", boot + other + bondOf("boot, other", "copy-mac-from: boot"), true,
			nics("eno1=01", "eno2=01", "bond0=01"), nics("eno1=09", "eno2=01", "bond0=01")},
		{"a bond whose ports keep their MACs", boot + bondOf("boot, eno2", given), true,
			nics("eno1=01", "eno2=02", "bond0=01"), nics("eno1=09", "eno2=01", "bond0=01")},
		{"a bond with another MAC", boot + bondOf("boot, eno2", "mac-address: 52:54:00:aa:bb:08"), false,
			nics("eno1=08", "eno2=08", "bond0=08"), nics("eno1=09", "eno2=08", "bond0=08")},
		{"two bonds", boot + bondOf("boot", "") + "{name: bond1, link-aggregation: {mode: 1, port: [eno2]}, " + given + "}",
			true, nics("eno1=01", "eno2=01"), nics("eno1=09", "eno2=01")},
		{"a VLAN", "{name: tagged, vlan: {base-iface: eno1, id: 7}, " + given + "}", true,
			nics("eno1=01", "tagged=01"), nics("eno1=09", "tagged=01")},
		{"a bridge", "{name: br0, bridge: {port: [{name: eno1}]}, " + given + "}", true,
			nics("eno1=01", "br0=01"), nics("eno1=09", "br0=01")},
		{"Open vSwitch", boot + "{name: br-ex, type: ovs-interface, copy-mac-from: boot}", true,
			nics("eno1=01", "br-ex=01"), nics("eno1=09", "br-ex=01")},
		{"a virtual function", "{name: eno1, ethernet: {sr-iov: {total-vfs: 1, vfs: [{id: 0, " + given + "}]}}}", true,
			nil, nics("eno1=09", "eno1v0=01")},
		{"a macvlan", "{name: m, type: mac-vlan, mac-vlan: {base-iface: eno1, mode: passthru}, " + given + "}", true,
			nil, nics("eno1=01", "m=01")},
	} {
		t.Run(test.name, func(t *testing.T) {
			network := mustParse(t, "interfaces: ["+test.interfaces+"]")
			if got := network.AssignsMAC(mac); got != test.assigned {
				t.Errorf("AssignsMAC is %t", got)
			}
			if network.HasMAC(test.wrong, mac) {
				t.Error("another server passes for the one with the MAC")
			}
			if strings.HasPrefix(test.interfaces, boot) && network.CheckNICs(test.wrong) == nil {
				t.Error("a server that lacks the NIC fits the config")
			}
			if test.right == nil {
				return
			}
			if err := network.CheckNICs(test.right); err != nil || !network.HasMAC(test.right, mac) {
				t.Errorf("the right server is refused: %v", err)
			}
		})
	}
}
