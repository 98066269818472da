package bundle

import (
	"cmp"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

const plantedConfig = `# the root login is CANARY-comment
apiVersion: v1
baseDomain: example.com # CANARY-line-comment
x-login: &CANARY-anchor {username: CANARY-user, password: &shared CANARY-shared}
CANARY-as-key: 1
notes: {name: CANARY-under-unknown-key}
metadata: {name: !CANARY-tag lab}
controlPlane:
  replicas: 2
  fencing:
    credentials:
      - {hostname: m0, address: "redfish://192.0.2.9/x", password: CANARY-fencing}
      - {hostname: *shared, password:CANARY-no-space}
      - {hostname: m2, password: first,CANARY-after-comma}
proxy:
  httpProxy: http://me:CANARY%2Fproxy@proxy.example.com:3128
  httpsProxy: me:CANARY/un@escaped@proxy.example.com:3128
  noProxy: |
    .example.com
    CANARY-swallowed
pullSecret: '{"auths":{"mirror":{"auth":"bWU6Q0FOQVJZLXB1bGw="}}}'
additionalTrustBundle: CANARY-pasted-key
platform:
  baremetal:
    clusterOSImage: https://mirror.example.com/os.iso?token=CANARY-signed
    hosts:
      - name: m0
        bootMACAddress: 52:54:00:00:00:01
        bmc:
          <<: *CANARY-anchor
          # password: CANARY-old
          pasword: CANARY-typo
          address: ipmi://root:CANARY-in-address@192.0.2.9
        rootDeviceHints: {serialNumber: "0123", rotational: false}
        networkConfig:
          interfaces:
            - {name: eno1, mtu: 9000, 802.1x: {private-key-password: CANARY-eap}}
`

func TestConfigShowsOnlyHarmlessValues(t *testing.T) {
	files := build(t, func(b *Bundle) {
		b.AddConfig("config", secret.New(plantedConfig))
		b.AddText("log", "CANARY-fencing CANARY-shared CANARY/proxy CANARY-pull CANARY-old CANARY-in-address CANARY-eap")
	})
	must.Contain(t, files["config"], "baseDomain: example.com\n", "replicas: 2\n",
		"address: ipmi://[redacted]@192.0.2.9\n",
		"httpProxy: http://[redacted]@proxy.example.com:3128\n", `serialNumber: "0123"`,
		"rotational: false", "mtu: 9000",
		"bootMACAddress: 52:54:00:00:00:01", "password: '[redacted]'", "key-on-line-32-column-11: '[redacted]'")
	if strings.Contains(files["config"], base64.StdEncoding.EncodeToString([]byte("me:CANARY-pull"))) {
		t.Error("the pull secret is there")
	}
}

func TestOnlyTheHarmlessPartsOfAnAddressAreShown(t *testing.T) {
	const mask = "'[redacted]'"
	for _, test := range []struct{ key, value, shown, inLog string }{
		{"httpsProxy", "proxy.test:3128:me:CANARY", mask, "as me with CANARY"},
		{"httpsProxy", "http://192.0.2.1:3128:me:CAN:ARY/CANARY", mask, "CAN:ARY/CANARY"},
		{"httpsProxy", "me:CANARY:proxy.test:3128", mask, "CANARY"},
		{"httpProxy", "proxy.test:3128@me:CANARY", mask, "CANARY"},
		{"httpProxy", "proxy.test:3128@CANARY:1234", mask, "CANARY"},
		{"httpProxy", "http://proxy.test:3128 me CANARY", mask, "CANARY"},
		{"httpProxy", "http://CANARY-token@proxy.test", "http://[redacted]@proxy.test", "CANARY-token"},
		{"address", "ipmi://192.0.2.9:623:root:CANARY", mask, "CANARY"},
		{"mirrors", "[registry.test:5000:me:CANARY]", mask, "CANARY"},
		{"libvirtURI", "qemu+ssh://kvm/system?x=CANARY", "qemu+ssh://kvm/system?[redacted]", "x=CANARY"},
		{"bootstrapOSImage", "https://m/t/CANARY01/rhcos-9.gz", "https://m/[redacted]/rhcos-9.gz", "token CANARY01"},
		{"bootstrapOSImage", "https://m/CANARY/os.gz", "https://m/[redacted]", "GET /CANARY/os.gz"},
		{"clusterOSImage", "https://m/CANARY%2B1", "https://m/[redacted]", "the file CANARY+1"},
		{"clusterOSImage", "https://m/rhcos.iso;s=CANARY", "https://m/[redacted]", "rhcos.iso;s=CANARY"},
		{"clusterOSImage", "https://m/rhcos.iso#CANARY", "https://m/rhcos.iso#[redacted]", ""},
		{
			"bootstrapOSImage", "https://m/rhcos.gz?sig=CANARY%2F1&sha256=0a1b&CANARY-bare",
			"https://m/rhcos.gz?[redacted]&sha256=0a1b&[redacted]", "GET /rhcos.gz?sig=CANARY%2F1",
		},

		{key: "address", value: "idrac-virtualmedia+https://[fd00::9]:443/redfish/v1/Systems/System.Embedded.1"},
		{key: "address", value: "fd00::9"},
		{key: "libvirtURI", value: "qemu:///system"},
		{key: "source", value: "registry.test:5000/ocp4/Release01"},
		{key: "httpsProxy", value: "http://proxy.test:3128/"},
	} {
		setting := test.key + ": " + test.value + "\n"
		files := build(t, func(b *Bundle) {
			b.AddConfig("config", secret.New(setting))
			b.AddText("log", test.value+"\n"+test.inLog+"\nfrom 192.0.2.10")
		})
		must.Contain(t, files["config"], cmp.Or(test.shown, test.value)+"\n")
		must.Contain(t, files["log"], "from 192.0.2.10")
	}
}

func TestAnAddressInACommentGuardsTheLogs(t *testing.T) {
	files := build(t, func(b *Bundle) {
		b.AddConfig("config", secret.New("proxy:\n  # httpsProxy: proxy.test:3128:me:CANARY\n"))
		b.AddText("log", "tried CANARY")
	})
	must.Contain(t, files["log"], "tried [redacted]")
}

func TestUnreadableConfigIsLeftOutButStillGuardsTheLogs(t *testing.T) {
	for why, config := range map[string]string{
		"not a YAML mapping": "bmc:\n\tpassword: 'CANARY one' # note\r\n",
		"too large":          "password: CANARY one\nhosts: &loop [*loop, *loop]\n",
	} {
		files := build(t, func(b *Bundle) {
			b.AddConfig("config", secret.New(config))
			b.AddText("log", "tried CANARY one")
		})
		must.Contain(t, files["contents.txt"], `"config" is left out`, why)
	}
}

func TestEveryKeyOfTheExampleConfigsIsKnown(t *testing.T) {
	examples, _ := filepath.Glob("../../config/*.yaml")
	if len(examples) == 0 {
		t.Fatal("there are no examples")
	}
	for _, example := range examples {
		text, err := os.ReadFile(example)
		must.Succeed(t, err)
		config := build(t, func(b *Bundle) { b.AddConfig("config", secret.New(string(text))) })["config"]
		if !strings.Contains(config, "bootMACAddress") || strings.Contains(config, "key-on-line") {
			t.Errorf("%s became:\n%s", example, config)
		}
	}
}

func TestOlderSpellingsAndRarerNetworkKeysAreShown(t *testing.T) {
	const config = `{api_vip: 192.0.2.5, networkConfig: {interfaces: [{accept-all-mac-addresses: true,
		link-aggregation: {options: {use_carrier: true}}, bridge: {options: {multicast-snooping: false}}}]}}`
	got := build(t, func(b *Bundle) { b.AddConfig("config", secret.New(config)) })["config"]
	if got == "" || strings.Contains(got, "key-on-line") {
		t.Errorf("it became:\n%s", got)
	}
}

func FuzzConfigKeepsItsPassword(f *testing.F) {
	for _, seed := range []string{"", "hosts: [{name: *p}]", "name: &a {<<: *a}", "? [a]\n: b", "name: a@b", "---\nx: 1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		// The comment's canary has no way in, and the password's is known wherever it is used.
		rest = strings.ReplaceAll(rest, "CANARY", "")
		text := secret.New("password: &p CANARY # CANARY\n#\n" + rest)
		config := build(t, func(b *Bundle) { b.AddConfig("config", text) })["config"]
		must.Succeed(t, yaml.Unmarshal([]byte(config), &yaml.Node{}))
	})
}
