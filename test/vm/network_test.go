//go:build vm

package vm

import (
	"fmt"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/netns"
	"github.com/metalstrap/metalstrap/test/vm/qemu"
)

const (
	bootMAC  = "52:54:00:aa:00:01"
	otherMAC = "52:54:00:aa:00:02"
)

// plug makes NICs with cables to a bridge.
func plug(t *testing.T, bridge string, macs ...string) (nics []qemu.NIC) {
	for i, mac := range macs {
		tap := fmt.Sprint("guest", i)
		netns.IP(t, "tuntap add dev "+tap+" mode tap", "link set dev "+tap+" master "+bridge+" up")
		nics = append(nics, qemu.NIC{MAC: mac, Tap: tap})
	}
	return nics
}

// trunk makes a bridge from which only one VLAN reaches the test's address.
func trunk(t *testing.T, bridge string, vlan uint16, address string) {
	netns.Bridge(t, bridge)
	vlans, err := qemu.NewVLANSwitch("tagged", "untagged", vlan)
	must.Succeed(t, err)
	t.Cleanup(func() { _ = vlans.Close() })
	netns.IP(t, "link set dev tagged master "+bridge+" up", "link set dev untagged up",
		netns.AddAddress("untagged", address))
}
