package netconfig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const withEthtool = `interfaces:
- name: uplink
  mac-address: 52-54-00-AA-BB-01
  identifier: name
  ethtool: {ring: {rx: 4096}}
- {name: tagged, vlan: {base-iface: uplink, id: 7}}`

// installNmstatectl puts a script in its place, since no distribution that the tests run on has it.
// These tests therefore show what goes in and what is made of the output, and no more.
func installNmstatectl(t *testing.T, script string) (dir string) {
	dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "nmstatectl"), []byte("#!/bin/sh\ncd "+dir+"\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return dir
}

func TestNmstatectlIsToldToMatchByMAC(t *testing.T) {
	dir := installNmstatectl(t, `cat "$2" > input; cat <<'END'
NetworkManager:
- [uplink.nmconnection, "[connection]\nuuid=1234\n[ethernet]\nmac-address=52:54:00:AA:BB:01\n"]
- [tagged.nmconnection, "[vlan]\nparent=uplink\n"]
END`)
	if got := rendered(t, withEthtool); !strings.Contains(got, "\nparent=1234\n") {
		t.Errorf("the VLAN still looks for its base by name:\n%s", got)
	}
	input, _ := os.ReadFile(filepath.Join(dir, "input"))
	for _, want := range []string{"identifier: mac-address", "52:54:00:aa:bb:01", "rx: 4096"} {
		if !strings.Contains(string(input), want) || strings.Contains(string(input), "identifier: name") {
			t.Errorf("nmstatectl was not given %q alone:\n%s", want, input)
		}
	}
}

func TestNmstatectlsRefusalIsPassedOn(t *testing.T) {
	installNmstatectl(t, "echo 'INFO password: hunter2' >&2; echo 'unknown field ring' >&2; exit 1")
	_, err := mustParse(t, withEthtool).Keyfiles()
	if err == nil || !strings.Contains(err.Error(), "unknown field ring") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestNmstatectlGetsOpenVSwitchAndTheBondsMAC(t *testing.T) {
	dir := installNmstatectl(t, `cat "$2" > input; echo 'NetworkManager: [[a, b]]'`)
	network := mustParse(t, `interfaces:
- {name: a, mac-address: 52:54:00:aa:bb:01}
- {name: bond0, controller: br-ex, link-aggregation: {mode: 802.3ad, port: [a]}}
- {name: br-ex, type: ovs-bridge}
- {name: br-ex, type: ovs-interface, ipv4: {enabled: true, dhcp: true}}
routes: {config: [{destination: 192.0.2.0/24, next-hop-interface: br-ex}]}`)
	network.KeepVisible("52:54:00:aa:bb:01")
	_, err := network.Keyfiles()
	if input, _ := os.ReadFile(filepath.Join(dir, "input")); err != nil ||
		strings.Count(string(input), "52:54:00:aa:bb:01") != 2 {
		t.Errorf("got %v from:\n%s", err, input)
	}
}

func TestWithoutNmstatectlTheKeyfilesSayWhatNeedsIt(t *testing.T) {
	t.Setenv("PATH", "")
	_, err := mustParse(t, withEthtool).Keyfiles()
	if err == nil || !strings.Contains(err.Error(), "interfaces[0].ethtool: only nmstatectl") {
		t.Errorf("got %v", err)
	}
}
