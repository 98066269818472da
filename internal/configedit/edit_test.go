package configedit

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	installeryaml "sigs.k8s.io/yaml"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/secret"
)

const (
	mac       = "52:54:00:20:00:01"
	inHosts   = "platform:\n  baremetal:\n    hosts:\n"
	inBare    = "platform:\n  baremetal:\n"
	newInList = "    - name: new\n      role: worker\n"
)

func addOne() Edit { return Edit{Add: []Host{{Name: "new", Role: host.Worker}}} }

func fillA() Edit {
	return Edit{Fill: []Host{{Name: "a", BootMAC: mac, Hints: host.Hints{SerialNumber: "S1"}}}}
}

func TestOnlyTheAdditionChangesTheText(t *testing.T) {
	certificate := Edit{BMCCertificates: "NEW\nLINES\n"}
	for name, c := range map[string]struct {
		before string
		edit   Edit
		want   string
	}{
		"comments stay with what they describe": {
			inHosts + "    - name: a # first\n      # about a\n\n    # about the VIP\n    apiVIP: x\n", addOne(),
			inHosts + "    - name: a # first\n      # about a\n" + newInList + "\n    # about the VIP\n    apiVIP: x\n",
		},
		"an empty list with a comment": {
			inBare + "    hosts: []  # later\nfips: true\n", addOne(),
			inBare + "    hosts:  # later\n" + newInList + "fips: true\n",
		},
		"no value":          {inHosts + "fips: true\n", addOne(), inHosts + newInList + "fips: true\n"},
		"null":              {inBare + "    hosts: ~\n", addOne(), inHosts + newInList},
		"an empty platform": {"platform: {}\nfips: true\n", addOne(), inHosts + newInList + "fips: true\n"},
		"no platform, and wide indentation": {
			"metadata:\n    name: é\ncompute:\n    - name: worker\n", addOne(),
			"metadata:\n    name: é\ncompute:\n    - name: worker\n" +
				"platform:\n    baremetal:\n        hosts:\n            - name: new\n              role: worker\n",
		},
		"keys far from their hyphen, and an anchor on the list": {
			inBare + "    hosts: &all\n      -   name: a\n", addOne(),
			inBare + "    hosts: &all\n      -   name: a\n      -   name: new\n          role: worker\n",
		},
		"document markers": {"---\nfips: true\n...\n", addOne(), "---\nfips: true\n" + inHosts + newInList + "...\n"},
		"a block of text ends the file without a line break": {
			"fips: true\n# mine\nsshKey: |\n  ssh-rsa A", addOne(),
			"fips: true\n" + inHosts + newInList + "# mine\nsshKey: |\n  ssh-rsa A",
		},
		"a block of text ends with what looks like a comment": {
			"sshKey: |\n  ssh-rsa A\n  # old\n", addOne(), "sshKey: |\n  ssh-rsa A\n  # old\n" + inHosts + newInList,
		},
		"quoted text ends in the first column": {
			"pullSecret: '{\n\"auths\": {}\n}'\n", addOne(), "pullSecret: '{\n\"auths\": {}\n}'\n" + inHosts + newInList,
		},
		"keys in another letter case": {
			"Platform:\n  BareMetal:\n    Hosts:\n    - name: a\n", addOne(),
			"Platform:\n  BareMetal:\n    Hosts:\n    - name: a\n" + newInList,
		},
		"flow style with brackets in its text": {
			inBare + "    hosts: [{name: é, x: &p 'a]''', y: it's, z: \"\\\"]\"}] # ]\n", addOne(),
			inBare + "    hosts: [{name: é, x: &p 'a]''', y: it's, z: \"\\\"]\"}, {name: \"new\", role: \"worker\"}] # ]\n",
		},
		"flow style on several lines": {
			inBare + "    hosts: [\n      {name: a},\n      # ] [\n    ]\n", addOne(),
			inBare + "    hosts: [\n      {name: a},\n      {name: \"new\", role: \"worker\"}\n      # ] [\n    ]\n",
		},
		"JSON stays JSON": {
			`{"platform": {"baremetal": {"hosts": []}}}`, addOne(),
			`{"platform": {"baremetal": {"hosts": [{"name": "new", "role": "worker"}]}}}`,
		},
		"fill in what is missing, before a hyphen on its own line": {
			inHosts + "    - name: a\n    -\n      name: b\n", fillA(),
			inHosts + "    - name: a\n      bootMACAddress: '" + mac + "'\n      rootDeviceHints:\n" +
				"        serialNumber: S1\n    -\n      name: b\n",
		},
		"fill in what is empty": {
			inHosts + "    - bootMACAddress: \"\" # ask\n      rootDeviceHints: {}\n      name: a\n", fillA(),
			inHosts + "    - bootMACAddress: '" + mac + "' # ask\n      rootDeviceHints:\n" +
				"        serialNumber: S1\n      name: a\n",
		},
		"fill in a host in flow style": {
			inHosts + "    - {name: a, bootMACAddress: null}\n", fillA(),
			inHosts + "    - {name: a, bootMACAddress: \"" + mac + "\", rootDeviceHints: {serialNumber: \"S1\"}}\n",
		},
		"values that are set stay, also those of a merge": {
			"x: &x {rootDeviceHints: {wwn: w}}\n" + inHosts + "    - {<<: *x, name: a, bootMACAddress: mine}\n", fillA(),
			"x: &x {rootDeviceHints: {wwn: w}}\n" + inHosts + "    - {<<: *x, name: a, bootMACAddress: mine}\n",
		},
		"four additions at one position": {
			inHosts + "    - name: a\n      bmc:\n        username: u\n",
			Edit{
				Add:             addOne().Add,
				Fill:            []Host{{Name: "a", BootMAC: mac, DisableCertificateVerification: true}},
				BMCCertificates: "NEW\n",
			},
			inHosts + "    - name: a\n      bmc:\n        username: u\n        disableCertificateVerification: true\n" +
				"      bootMACAddress: '" + mac + "'\n" + newInList + "    bmcVerifyCA: |\n      NEW\n",
		},
		"certificates end a file that had no last line break": {
			inBare + "    apiVIP: x", certificate, inBare + "    apiVIP: x\n    bmcVerifyCA: |\n      NEW\n      LINES\n",
		},
		"certificates join a block": {
			inBare + "    bmcVerifyCA: |- # ours\n        OLD\n\nfips: true\n", certificate,
			inBare + "    bmcVerifyCA: |- # ours\n        OLD\n        NEW\n        LINES\n\nfips: true\n",
		},
		"certificates join quoted text": {
			inBare + "    bmcVerifyCA: \"OLD\\n\"\n", certificate,
			inBare + "    bmcVerifyCA: |\n      OLD\n      NEW\n      LINES\n",
		},
		"certificates don't reach the bundle that an alias named": {
			"additionalTrustBundle: &ca |\n  OLD\n" + inBare + "    bmcVerifyCA: *ca\n", certificate,
			"additionalTrustBundle: &ca |\n  OLD\n" + inBare + "    bmcVerifyCA: |\n      OLD\n      NEW\n      LINES\n",
		},
	} {
		for saved, save := range map[string]func(string) string{
			"plain":   func(text string) string { return text },
			"Windows": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		} {
			got, err := Apply([]byte(save(c.before)), c.edit)
			if diff := cmp.Diff(save(c.want), string(got)); err != nil || diff != "" {
				t.Errorf("%s, %s: %v\n%s", name, saved, err, diff)
			}
		}
	}
}

func TestWhatCannotBeEditedIsRefused(t *testing.T) {
	for _, c := range []struct {
		before string
		edit   Edit
		want   string
	}{
		{"a: 1\npassword: *canary\n", addOne(), "not one valid YAML mapping"},
		{"a: 1\na: 2\n", addOne(), "near line 2"},
		{"a: 1\n---\nb: 2\n", addOne(), "near line 2"},
		{"- canary\n", addOne(), "not one valid YAML mapping"},
		{"\xff\xfea\x00:\x00", addOne(), "save it as UTF-8"},
		{"", addOne(), "missing or empty"},
		{"platform:\n  none: {}\n", addOne(), `line 2: the config is for the platform "none"`},
		{inBare + "    hosts: canary\n", addOne(), "line 3: nothing can be added to hosts unless it is a list"},
		{"x: &x [{name: a}]\n" + inBare + "    hosts: *x\n", addOne(), "not as an alias"},
		{inHosts + "    - name: new\n", addOne(), "line 4: there is a host named new already"},
		{inHosts + "    - name: b\n", fillA(), "no host named a"},
		{"fips: true\n", fillA(), "no host named a"},
		{inHosts + "    - &a\n      name: a\n    - {<<: *a, name: b}\n", fillA(), "would change other values too"},
	} {
		_, err := Apply([]byte(c.before), c.edit)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "canary") {
			t.Errorf("%q: want %q, got %v", c.before, c.want, err)
		}
	}
}

func TestAnyTextStaysTextForTheInstallersParser(t *testing.T) {
	pieces := []string{
		"a", "no", "Null", "0", "0x1f", "1e3", "12:30", "2026-01-01", "~", " ", "\t", "\n", "\r", "\u0085", "\u2028", "#",
		":", "- ", "'", `"`, `\`, "&", "*", "!", "|", ">", "%", "@", "{", "}", "[", "]", ",", "é", "\x1b", "😀", "<<",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var text string
		for range 1 + random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		choices := []DiskChoice{{Hints: host.Hints{SerialNumber: text}, Description: text + "\nrole: master"}}
		edit := Edit{Add: []Host{{Name: "a", Password: secret.New(text), DiskChoices: choices}}}
		want := map[string]any{"platform": map[string]any{"baremetal": map[string]any{"hosts": []any{
			map[string]any{"name": "a", "bmc": map[string]any{"password": text}},
		}}}}
		for _, before := range []string{"platform:\n", "{}"} {
			after, err := Apply([]byte(before), edit)
			var got map[string]any
			if err == nil {
				var converted []byte
				if converted, err = installeryaml.YAMLToJSON(after); err == nil {
					err = json.Unmarshal(converted, &got)
				}
			}
			if err != nil || !cmp.Equal(want, got) {
				t.Fatalf("%q: %v\n%s", text, err, after)
			}
		}
	}
}

func TestADiskChoiceWorksOnceUncommented(t *testing.T) {
	text, err := Apply([]byte(inBare), Edit{Add: []Host{{Name: "a", DiskChoices: []DiskChoice{
		{Hints: host.Hints{SerialNumber: "S1"}, Description: "first"},
		{Hints: host.Hints{SerialNumber: "0123"}, Description: "second"},
	}}}})
	if err != nil {
		t.Fatal(err)
	}
	const second = `rootDeviceHints: {serialNumber: "0123"}`
	chosen := strings.Replace(string(text), "# "+second, second, 1)
	config, _ := installconfig.Parse([]byte(chosen))
	if got := config.Hosts[0].DiskHints(); got.SerialNumber != "0123" {
		t.Errorf("the hints are {%s} in:\n%s", got, chosen)
	}
}

func TestUpdateWritesPrivatelyThroughALinkAndOnlyOnce(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "kept.yaml"), filepath.Join(dir, "install-config.yaml")
	if err := os.WriteFile(target, []byte(inHosts+"    - name: a\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	for _, want := range []bool{true, false} {
		if changed, err := Update(link, fillA()); err != nil || changed != want {
			t.Fatalf("changed is %t, want %t: %v", changed, want, err)
		}
	}
	text, _ := os.ReadFile(target)
	if info, err := os.Stat(target); err != nil || info.Mode() != 0o600 || !strings.Contains(string(text), mac) {
		t.Errorf("the link's target is %v (%v), and holds:\n%s", info, err, text)
	}
}

func TestUpdateStartsAMissingConfigFromTheTemplate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "install-config.yaml")
	edit := addOne()
	edit.Template = inBare
	if _, err := Update(path, edit); err != nil {
		t.Fatal(err)
	}
	if text, _ := os.ReadFile(path); string(text) != inHosts+newInList {
		t.Errorf("it holds:\n%s", text)
	}
}
