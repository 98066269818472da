package installconfig

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func fixture(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name + ".yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// edited is the clean fixture with the first of each old text replaced by the new one after it.
func edited(t testing.TB, edits ...string) string {
	t.Helper()
	text := fixture(t, "clean")
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(text, edits[i]) {
			t.Fatalf("the fixture has no %q", edits[i])
		}
		text = strings.Replace(text, edits[i], edits[i+1], 1)
	}
	return text
}

func mustParse(t testing.TB, text string) *Config {
	t.Helper()
	config, problems := Parse([]byte(text))
	if err := problems.Err(); err != nil {
		t.Fatal(err)
	}
	return config
}

func diff(want, got any) string {
	return cmp.Diff(want, got, cmpopts.EquateComparable(netip.Addr{}, netip.Prefix{}))
}

func plan(c *Config) string {
	var hosts []string
	for _, h := range c.Hosts {
		hosts = append(hosts, h.Name+"="+strings.TrimPrefix(h.MachineName(""), "-"))
	}
	return strings.Join(hosts, " ")
}

// fleet is a config of n hosts, three of them masters, with or without a bonded static network each.
func fleet(n int, networks bool) []byte {
	text := []byte(`apiVersion: v1
baseDomain: example.com
metadata: {name: fleet}
pullSecret: '{"auths":{}}'
compute: [{name: worker, replicas: 0}]
platform:
  baremetal:
    provisioningNetwork: Disabled
    apiVIPs: [10.0.255.1]
    ingressVIPs: [10.0.255.2]
    hosts:
`)
	for i := range n {
		role := "worker"
		if i < 3 {
			role = "master"
		}
		text = fmt.Appendf(text, `    - name: host-%[1]d
      role: %[2]s
      bootMACAddress: 52:54:00:00:%02[3]x:%02[4]x
      bmc:
        address: redfish-virtualmedia://bmc-%[1]d.example.com/redfish/v1/Systems/1
        username: admin
        password: secret-%[1]d
      rootDeviceHints:
        serialNumber: S%[1]d
`, i, role, i/256, i%256)
		if networks {
			text = fmt.Appendf(text, `      networkConfig:
        interfaces:
        - {name: eno1, type: ethernet, identifier: mac-address, mac-address: "52:54:00:00:%02[1]x:%02[2]x"}
        - {name: eno2, type: ethernet, identifier: mac-address, mac-address: "52:54:00:01:%02[1]x:%02[2]x"}
        - name: bond0
          type: bond
          state: up
          link-aggregation: {mode: 802.3ad, port: [eno1, eno2]}
          ipv4: {enabled: true, address: [{ip: 10.0.%[3]d.%[4]d, prefix-length: 16}]}
        routes:
          config: [{destination: 0.0.0.0/0, next-hop-address: 10.0.255.254, next-hop-interface: bond0}]
        dns-resolver: {config: {server: [10.0.255.253]}}
`, i/256, i%256, i/250, i%250+1)
		}
	}
	return text
}
