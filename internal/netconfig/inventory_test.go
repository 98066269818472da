package netconfig

import (
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/host"
)

func nics(namesAndMACEndings ...string) []host.NIC {
	var list []host.NIC
	for _, text := range namesAndMACEndings {
		name, ending, _ := strings.Cut(text, "=")
		list = append(list, host.NIC{Name: name, MAC: "52:54:00:aa:bb:" + ending, HasCarrier: true})
	}
	return list
}

func TestPromise8ANICIsItsMAC(t *testing.T) {
	const document = `interfaces:
- {name: enp1s0, mac-address: 52:54:00:AA:BB:01}
- {name: enp2s0, mac-address: 52:54:00:AA:BB:02}
- {name: tagged, vlan: {base-iface: enp1s0, id: 7}}
- {name: bond0, link-aggregation: {mode: active-backup, port: [enp2s0], options: {primary: enp2s0}}}`
	for line := range strings.SplitSeq(rendered(t, document), "\n") {
		isLabel := strings.HasPrefix(line, "# ") || strings.HasPrefix(line, "id=")
		if !isLabel && strings.Contains(line, "enp") || strings.HasPrefix(line, "cloned-mac-address") {
			t.Errorf("a profile depends on a NIC's name, or overwrites its MAC: %s", line)
		}
	}
	network := mustParse(t, document)
	for _, server := range [][]host.NIC{nics("eth1=01", "eth0=02"), nics("enp2s0=01", "enp1s0=02")} {
		if err := network.CheckNICs(server); err != nil {
			t.Errorf("renamed NICs were refused: %v", err)
		}
	}
	if network.CheckNICs(nics("enp1s0=03", "enp2s0=02")) == nil {
		t.Error("the right name made up for the wrong MAC")
	}
}

func TestAMissingNICShowsTheOthersAndLinesThatWork(t *testing.T) {
	server := nics("eno1=01", "eno2=02", "eno2.5=02", "eno3=03")
	server[0].PXE = true
	server[3].HasCarrier = false
	err := mustParse(t, "interfaces: [{name: enp1s0, ipv4: {enabled: true, dhcp: true}}]").CheckNICs(server)
	want := `networkConfig doesn't fit this server: no NIC is called enp1s0. Its NICs are:
  NAME  MAC                LINK  ADDRESS  IN THE CONFIG
  eno1  52:54:00:aa:bb:01  up    -        -
  eno2  52:54:00:aa:bb:02  up    -        -
  eno3  52:54:00:aa:bb:03  down  -        -
Check which NIC is meant, and give its MAC under networkConfig.interfaces, keeping the name:
  - name: enp1s0
    type: ethernet
    mac-address: "52:54:00:aa:bb:02"  # the server calls it eno2`
	if err == nil || err.Error() != want {
		t.Fatalf("got:\n%v\nwant:\n%s", err, want)
	}
	_, pasted, _ := strings.Cut(err.Error(), "keeping the name:")
	if err := mustParse(t, "interfaces:"+pasted).CheckNICs(server); err != nil {
		t.Errorf("the pasted lines were refused: %v", err)
	}
}

func TestCheckNICs(t *testing.T) {
	const bonded = `interfaces:
- {name: a, mac-address: 52:54:00:aa:bb:01}
- {name: b, mac-address: 52:54:00:aa:bb:02}
- {name: bond0, link-aggregation: {mode: 802.3ad, port: [a, b]}}`
	for _, test := range []struct {
		name, document string
		server         []host.NIC
		fault          string
	}{
		{"ports wear the bond's MAC", bonded, nics("eth0=01", "eth1=01", "bond0=01"), ""},
		{"a port is missing", bonded, nics("eth0=01", "eth1=09", "bond0=01", "bond0.5=01"),
			"no NIC has the MAC 52:54:00:aa:bb:02"},
		{"too few NICs", bonded, nics("eth0=01"), "more NICs than the server has"},
		{"a port that is only named", "interfaces: [{name: bond0, link-aggregation: {mode: 1, port: [eno9]}}]",
			nics("eno1=01"), "no NIC is called eno9"},
		{"a NIC that is to stay down", "interfaces: [{name: eno9, state: down}]", nics("eno1=01"), ""},
		{"a NIC that is only turned off", "interfaces: [{name: eno9, ipv4: {enabled: false}}]", nics("eno1=01"), ""},
		{"a port of Open vSwitch", "interfaces: [{name: eno9}, {name: b, type: ovs-bridge, bridge: {port: [{name: eno9}]}}]",
			nics("eno1=01"), "no NIC is called eno9"},
		{"two entries for one NIC", "interfaces: [{name: eth1}, {name: eth0, mac-address: 52:54:00:aa:bb:01}]",
			nics("eth1=01", "eth0=02"), "eth1 and eth0 are both the NIC eth1"},
	} {
		err := mustParse(t, test.document).CheckNICs(test.server)
		if (err == nil) != (test.fault == "") || err != nil && !strings.Contains(err.Error(), test.fault) {
			t.Errorf("%s: got %v, want %q", test.name, err, test.fault)
		}
	}
	network := mustParse(t, bonded)
	if !network.HasMAC(nics("eth0=01", "eth1=01"), "52:54:00:aa:bb:02") ||
		network.HasMAC(nics("eth0=01", "eth1=09"), "52:54:00:aa:bb:02") {
		t.Error("HasMAC must see a port behind its bond's MAC, and no port that is absent")
	}
}

func TestABondWearsTheBootMACOnlyIfItHoldsThatNIC(t *testing.T) {
	for bootMAC, want := range map[string]bool{"52:54:00:aa:bb:02": true, "52:54:00:aa:bb:03": false} {
		network := mustParse(t, `interfaces:
- {name: bond0, link-aggregation: {mode: 802.3ad, port: [eno1, b]}}
- {name: b, mac-address: 52:54:00:aa:bb:02}`)
		network.KeepVisible(bootMAC)
		keyfiles, err := network.Keyfiles()
		if err != nil || strings.Contains(keyfiles[0].Content, "cloned-mac-address="+bootMAC) != want {
			t.Errorf("boot MAC %s: got %v, %v", bootMAC, keyfiles, err)
		}
	}
}
