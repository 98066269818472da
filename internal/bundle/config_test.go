package bundle

import (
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
	expectIn(t, files["config"], "baseDomain: example.com\n", "replicas: 2\n", "address: ipmi://[redacted]@192.0.2.9\n",
		"httpProxy: http://[redacted]@proxy.example.com:3128\n", `serialNumber: "0123"`, "rotational: false", "mtu: 9000",
		"bootMACAddress: 52:54:00:00:00:01", "password: '[redacted]'", "key-on-line-32-column-11: '[redacted]'")
	if strings.Contains(files["config"], base64.StdEncoding.EncodeToString([]byte("me:CANARY-pull"))) {
		t.Error("the pull secret is there")
	}
}

func TestAURLsQueryIsSecretWhateverItsKeys(t *testing.T) {
	files := build(t, func(b *Bundle) {
		b.AddConfig("config", secret.New("bootstrapOSImage: https://mirror/os.gz?sig=CANARY%2F1&sha256=0a1b&CANARY-bare\n"))
		b.AddText("log", "GET /os.gz?sig=CANARY%2F1")
	})
	expectIn(t, files["config"], "https://mirror/os.gz?[redacted]&sha256=0a1b&[redacted]")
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
		expectIn(t, files["contents.txt"], `"config" is left out`, why)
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
	if got := build(t, func(b *Bundle) { b.AddConfig("config", secret.New(config)) })["config"]; got == "" || strings.Contains(got, "key-on-line") {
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
		config := build(t, func(b *Bundle) { b.AddConfig("config", secret.New("password: &p CANARY # CANARY\n#\n"+rest)) })["config"]
		must.Succeed(t, yaml.Unmarshal([]byte(config), &yaml.Node{}))
	})
}
