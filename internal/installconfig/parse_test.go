package installconfig

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/metalstrap/metalstrap/internal/host"
)

func TestCleanConfigHasNoProblemsAndGetsItsDefaults(t *testing.T) {
	c, problems := Parse([]byte(fixture(t, "clean")))
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	ip := netip.MustParseAddr
	if d := diff(Provisioning{
		Mode: Managed, CIDR: netip.MustParsePrefix("172.22.0.0/24"), BootstrapIP: ip("172.22.0.2"),
		ClusterIP: ip("172.22.0.3"),
		DHCPStart: ip("172.22.0.10"), DHCPEnd: ip("172.22.0.254"),
	}, c.Provisioning); d != "" {
		t.Error(d)
	}
	if d := diff(Bootstrap{LibvirtURI: "qemu:///system", ExternalBridge: "baremetal", ProvisioningBridge: "provisioning"},
		c.Bootstrap); d != "" {
		t.Error(d)
	}
	if h := c.Hosts[2]; h.BootMode != host.UEFI || h.Architecture != "x86_64" || h.HardwareProfile != "unknown" ||
		!h.DiskHints().IsEmpty() {
		t.Errorf("%+v", h)
	}
	if got := c.Hosts[1].DiskHints(); got != (host.Hints{HCTL: "0:2:0:0"}) {
		t.Errorf("dell-raid gives %v", got)
	}
}

func TestScalarsStayAsTyped(t *testing.T) {
	c := mustParse(t, fixture(t, "clean"))
	if c.Hosts[0].Hints.WWN != "0x5000c500a1b2c3d4" || c.Hosts[1].BootMAC != "52:54:00:12:34:56" {
		t.Errorf("%+v", c.Hosts)
	}
	for _, password := range []string{"00123456", "1e3", "0x1F", "1_000", "yes", "True", "2020-01-01", "1.10", "a@b$$c#d",
		".inf", "pässwörd"} {
		if got := mustParse(t, edited(t, "canary0", password)).Hosts[0].BMC.Password.Reveal(); got != password {
			t.Errorf("%s was read as %s", password, got)
		}
	}
}

func TestAWWNIsSpeltAsLinuxDoes(t *testing.T) {
	for typed, want := range map[string]string{
		"5000C500A1B2C3D4":        "0x5000c500a1b2c3d4",
		"0X5000C500A1B2C3D4":      "0x5000c500a1b2c3d4",
		"naa.5000c500a1b2c3d4":    "0x5000c500a1b2c3d4",
		"50:00:C5:00:A1:B2:C3:D4": "0x5000c500a1b2c3d4",
		"eui.0025385B71B07E2F":    "eui.0025385B71B07E2F",
	} {
		if got := mustParse(t, edited(t, "0x5000c500a1b2c3d4", typed)).Hosts[0].Hints.WWN; got != want {
			t.Errorf("%s was read as %s", typed, got)
		}
	}
}

func TestAPlaceholderIsAWarningThatDoesNotQuoteIt(t *testing.T) {
	for password, want := range map[string]int{
		"${BMC_PW}": 1, "$BMC_PW": 1, "change-me": 1, "CHANGEME": 1, "{{ password }}": 1, "<password>": 1, "xxxx": 1,
		"calvin": 0, "$ecret": 0, "a${b}": 0, "Change-me-2030": 0,
	} {
		_, problems := Parse([]byte(edited(t, "canary0", "'"+password+"'")))
		if len(problems) != want || problems.HasErrors() || strings.Contains(fmt.Sprint(problems), password) {
			t.Errorf("%s: %v", password, problems)
		}
	}
}

func TestFIPSAndTheOSStreamAreRead(t *testing.T) {
	if c := mustParse(t, fixture(t, "clean")+"fips: true\nosImageStream: rhel-10\n"); !c.FIPS ||
		c.OSImageStream != "rhel-10" {
		t.Errorf("%+v", c)
	}
}

func TestWaysOfSavingGiveTheCleanResult(t *testing.T) {
	clean := fixture(t, "clean")
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"byte-order mark":  "\ufeff" + clean,
		"UTF-16":           string(wide),
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"trailing spaces":  strings.ReplaceAll(clean, "\n", "  \n"),
		"trailing tabs":    strings.ReplaceAll(clean, "\n", "\t\n"),
		"comments":         strings.ReplaceAll(clean, "\n", " # note\n"),
		"no last newline":  strings.TrimSpace(clean),
		"document markers": "---\n" + clean + "---\n# nothing more\n",
		"indented":         "  " + strings.ReplaceAll(clean, "\n", "\n  "),
		"capital role":     edited(t, "role: master", "role: Master"),
		"capital MAC":      edited(t, "52:54:00:aa:00:03", "52:54:00:AA:00:03"),
		"MAC with hyphens": edited(t, "52:54:00:aa:00:03", "52-54-00-AA-00-03"),
		"key case":         edited(t, "baseDomain", "basedomain", "bootMACAddress", "bootMacAddress"),
		"quotes":           edited(t, "replicas: 3", `replicas: "3"`, "name: m0", "name: 'm0'"),
		"foreign parts":    clean + "publish: External\nfeatureGates: [A=true]\nadditionalTrustBundlePolicy: Always\n",
		"merge keys": edited(t, "username: admin", "<<: *login", "role: master", "<<: [*master]",
			"platform:", "x-login: &login {username: admin, password: other}\nx-role: &master {role: master}\nplatform:"),
		"aliases": edited(t, "username: admin", "username: &user admin", "username: admin", "username: *user"),
	} {
		got, problems := Parse([]byte(text))
		if d := diff(mustParse(t, clean), got); d != "" || len(problems) > 0 {
			t.Errorf("%s: %v\n%s", name, problems, d)
		}
	}
}

func TestRoles(t *testing.T) {
	const arbiter = "  replicas: 2\narbiter: {name: arbiter, replicas: 1}"
	for want, edits := range map[string][]string{
		"m1=master-0 m2=master-1 w0=master-2 m0=":  {"role: worker", "role: MASTER", "role: master", "role: worker"},
		"m1=master-0 m2=master-1 m0=master-2 w0=":  {"      role: master\n", ""},
		"m1=master-0 m2=master-1 m0=arbiter-0 w0=": {"  replicas: 3", arbiter, "role: master", "role: arbiter"},
		"m0=master-0 m1=master-1 m2=arbiter-0 w0=": {"  replicas: 3", arbiter, "m2\n      role: master", "m2"},
		"m0=master-0 m1= m2= w0=":                  {"replicas: 3", "replicas: 1"},
	} {
		if got := plan(mustParse(t, edited(t, edits...))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAControlPlaneOfThirtyIsValid(t *testing.T) {
	text := strings.ReplaceAll(string(fleet(30, false)), "role: worker", "role: master") + "controlPlane: {replicas: 30}\n"
	if got := len(mustParse(t, text).ControlPlane()); got != 30 {
		t.Error(got)
	}
}

func TestLoopbackIsLegalEverywhere(t *testing.T) {
	mustParse(t, edited(t, "192.0.2.5", `127.0.5.1, "::1"`, "[192.0.2.6]",
		"[127.0.5.2, \"::1\"]\n    bootstrapProvisioningIP: 127.0.5.1",
		"198.51.100.1", "[::1]:8000", "198.51.100.3", "127.0.0.1:6230", "198.51.100.4", "127.0.0.1:6231"))
}

func TestTheFlatFormOf2019IsReadWithWarnings(t *testing.T) {
	c, problems := Parse([]byte(fixture(t, "flat-2019")))
	if problems.HasErrors() || c.APIVIPs[0].String() != "192.0.2.5" || plan(c) != "m0=master-0" {
		t.Fatal(problems, c.APIVIPs, plan(c))
	}
	last := problems[len(problems)-1]
	if last.Path != "platform.baremetal.image" || !strings.Contains(last.Message, "no longer needed") ||
		!strings.Contains(last.Message, "deployRamdisk") {
		t.Error(last)
	}
}

func TestDeprecatedSpellingsKeepTheirMeaning(t *testing.T) {
	c := mustParse(t, edited(t, "machineNetwork:\n  - cidr:", "machineCIDR:", "apiVIPs: [192.0.2.5]",
		"apiVIP: 192.0.2.5\n    provisioningHostIP: 172.22.0.7\n    provisioningDHCPExternal: true"))
	p := c.Provisioning
	if c.APIVIPs[0].String() != "192.0.2.5" || p.ClusterIP.String() != "172.22.0.7" || p.Mode != Unmanaged ||
		p.DHCPStart.IsValid() || c.MachineNetworks[0].Bits() != 24 {
		t.Errorf("%+v", c)
	}
}

func TestNetworkConfigBehindAnAliasStandsAlone(t *testing.T) {
	c := mustParse(t, edited(t, "platform:", "x-up: &up {state: up}\n"+
		"x-net: &net {interfaces: [{<<: *up, name: eno1, type: ethernet, mtu: 9000, ipv4: {enabled: true, dhcp: "+
		"true}}]}\nplatform:",
		"hardwareProfile: dell-raid", "networkConfig: *net"))
	const want = "interfaces:\n  - name: eno1\n    type: ethernet\n    mtu: 9000\n    ipv4:\n      enabled: true\n" +
		"      dhcp: true\n    state: up\n"
	if got := string(c.Hosts[1].NetworkConfig); got != want {
		t.Error(got)
	}
}

func TestExamplesHaveNoProblemsButTheirPasswords(t *testing.T) {
	examples, _ := filepath.Glob("../../config/*.yaml")
	if len(examples) == 0 {
		t.Fatal("no examples")
	}
	for _, example := range examples {
		d, err := Load(t.TempDir(), example)
		if err != nil {
			t.Fatal(err)
		}
		isPlaceholder := func(p Problem) bool { return p.Cause == Placeholder }
		if !slices.ContainsFunc(d.Problems, isPlaceholder) {
			t.Errorf("%s: its passwords pass for real ones", example)
		}
		if problems := slices.DeleteFunc(append(d.Problems, d.Check(CheckOptions{})...), isPlaceholder); len(problems) > 0 {
			t.Errorf("%s: %v", example, problems)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(fixture(f, "clean")))
	f.Add([]byte(fixture(f, "flat-2019")))
	f.Add(fleet(3, true))
	f.Add([]byte("a: &a {<<: *a}\nplatform: {baremetal: {hosts: [*a, ~, 1]}}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		c, problems := Parse(text)
		for _, problem := range problems {
			if problem.Line < 1 || problem.Message == "" {
				t.Errorf("%+v", problem)
			}
		}
		if problems.HasErrors() {
			return
		}
		macs := map[string]bool{"": true}
		for _, h := range c.Hosts {
			if macs[h.BootMAC] || !isDNSName(h.Name) || h.BMC.Address.Host == "" || h.BMC.Password.IsEmpty() {
				t.Errorf("accepted %+v", h)
			}
			macs[h.BootMAC] = true
		}
		if len(c.ControlPlane()) == 0 {
			t.Error("accepted a config with no control plane")
		}
	})
}
