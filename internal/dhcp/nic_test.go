package dhcp

import (
	"net/netip"
	"strings"
	"testing"
)

func TestTheNICIsChosenByMACThenByAddressAndNeverGuessed(t *testing.T) {
	const mac, other = "52:54:00:00:00:01", "52:54:00:00:00:02"
	held := []netip.Prefix{netip.MustParsePrefix("192.0.2.2/24")}
	near := []netip.Prefix{netip.MustParsePrefix("192.0.2.7/24")}
	eth0, eth1 := NIC{Name: "eth0"}, NIC{Name: "eth1"}
	for _, test := range []struct {
		name, mac string
		devices   []device
		want      string
	}{
		{"by MAC", mac, []device{{NIC: eth0, mac: other}, {NIC: eth1, mac: mac}}, "eth1"},
		{"by address", "", []device{{NIC: eth0}, {NIC: eth1, addresses: held}}, "eth1"},
		{"the MAC is a VM's that isn't used", mac, []device{{NIC: eth1, mac: other, addresses: held}}, "eth1"},
		{"a bridge, not its port", mac, []device{{NIC: eth0, mac: mac, borrowsMAC: true}, {NIC: eth1, mac: mac}}, "eth1"},
		{
			"a VLAN that has the address", mac,
			[]device{{NIC: eth0, mac: mac}, {NIC: eth1, mac: mac, borrowsMAC: true, addresses: held}},
			"eth1",
		},
		{
			"only the subnet fits", "",
			[]device{{NIC: eth0, mac: other, addresses: near}},
			"This machine has: eth0 52:54:00:00:00:02 192.0.2.7/24",
		},
		{
			"MAC and address disagree", mac,
			[]device{{NIC: eth0, mac: mac}, {NIC: eth1, mac: other, addresses: held}},
			"but eth1 holds",
		},
		{"two have the MAC", mac, []device{{NIC: eth0, mac: mac}, {NIC: eth1, mac: mac}}, "several NICs have"},
		{
			"two have the address", "",
			[]device{{NIC: eth0, addresses: held}, {NIC: eth1, addresses: held}},
			"several NICs hold",
		},
	} {
		nic, err := choose(test.devices, test.mac, held[0].Addr())
		if nic.Name != test.want && (err == nil || test.want == "eth1" || !strings.Contains(err.Error(), test.want)) {
			t.Errorf("%s: got %q, %v; want %q", test.name, nic.Name, err, test.want)
		}
	}
}

func TestLoopbackHoldsAllOfItsNetwork(t *testing.T) {
	if nic, err := FindNIC("", netip.MustParseAddr("127.9.8.2")); err != nil || !nic.Loopback {
		t.Errorf("got %+v, %v", nic, err)
	}
}
