package installconfig

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/stock"
)

// A mistake is edits to the clean fixture, and the one problem that they must give.
type mistake struct {
	line          int
	path, message string
	edits         []string
}

func change(edits ...string) []string { return edits }

// platformLines adds lines from line 17 on, and topLines from line 65 on.
func platformLines(lines ...string) []string {
	return change("    apiVIPs", "    "+strings.Join(lines, "\n    ")+"\n    apiVIPs")
}

func topLines(lines string) []string { return change("}}}'\n", "}}}'\n"+lines+"\n") }

func expectOnly(t *testing.T, severity Severity, mistakes []mistake) {
	t.Helper()
	for _, m := range mistakes {
		_, problems := Parse([]byte(edited(t, m.edits...)))
		if len(problems) != 1 {
			t.Errorf("%q: want one problem, got %q", m.edits, problems)
		} else if p := problems[0]; p.Severity != severity || p.Line != m.line || !strings.HasSuffix(p.Path,
			m.path) || !strings.Contains(p.Message, m.message) {
			t.Errorf("%q: got %s %s, want line %d: %s: %s", m.edits, p.Severity, p, m.line, m.path, m.message)
		}
	}
}

func TestMistakesThatCouldHitTheWrongMachineOrDisk(t *testing.T) {
	const second = "idrac-redfish://bmc1.example.com/redfish/v1/Systems/System.Embedded.1"
	expectOnly(t, Error, []mistake{
		{27, "hosts[0].rootDeviceHint", "did you mean rootDeviceHints?", change("rootDeviceHints", "rootDeviceHint")},
		{27, "hosts[0].root_device_hints", "did you mean rootDeviceHints?", change("rootDeviceHints", "root_device_hints")},
		{27, "bmc.rootDeviceHints", "belongs directly in a host",
			change("      rootDeviceHints:\n", "        rootDeviceHints:\n  ")},
		{27, "hosts[0].wwn", "belongs under a host's rootDeviceHints", change("rootDeviceHints:\n        ", "")},
		{28, "rootDeviceHints.wnn", "did you mean wwn?", change("wwn:", "wnn:")},
		{28, "rootDeviceHints.wwn", "is empty", change("0x5000c500a1b2c3d4", "\n        rotational: false")},
		{29, "rootDeviceHints.wwn", "given twice, here and on line 28", change("c3d4", "c3d4\n        WWN: 0x1")},
		{28, "deviceName", "use wwn or serialNumber", change("wwn: 0x", "deviceName: /dev/disk/by-id/wwn-0x")},
		{28, "minSizeGigabytes", "whole number", change("wwn: 0x5000c500a1b2c3d4", "minSizeGigabytes: 500GB")},
		{28, "minSizeGigabytes", "leading zero", change("wwn: 0x5000c500a1b2c3d4", "minSizeGigabytes: 0500")},
		{50, "hosts[1].rootDeviceHints", "names no disk, while hardwareProfile",
			change("dell-raid", "dell-raid\n      rootDeviceHints: {}")},
		{49, "hardwareProfile", "did you mean dell-raid?", change("dell-raid", "dellraid")},
		{21, "hosts[0].role", "did you mean master?", change("role: master", "role: mastre")},
		{58, "hosts[3].role", "did you mean worker?", change("role: worker", "role: wroker")},
		{11, "controlPlane.replica", "did you mean replicas?", change("replicas: 3", "replica: 1")},
		{52, "hosts[2].bootMACAddress", "also the boot MAC of m0 on line 20",
			change("52:54:00:aa:00:03", "52-54-00-AA-00-01")},
		{50, "hosts[2].name", "also the name on line 20", change("name: m2", "name: m0")},
		{61, "hosts[3].bmc.address", "same server as the address of m2", change("ipmi://198.51.100.4", "198.51.100.3:623")},
		{61, "hosts[3].bmc.address", "same server as the address of m1",
			change("ipmi://198.51.100.4", "ipmi://BMC1.example.com.")},
		{46, "hosts[1].bmc.address", "same server", change(second, "redfish+https://198.51.100.1:443/redfish/v1/systems/1/")},
		{46, "hosts[1].bmc.address", "same server", change(second, "redfish://198.51.100.1")},
		{27, "", "no-break", change("      rootDeviceHints", "\u00a0\u00a0rootDeviceHints")},
		{40, "networkConfig.rootDeviceHints", "belongs directly in a host",
			change("length: 24", "length: 24\n        rootDeviceHints: {model: X}")},
		{65, "", "second YAML document", change("pullSecret", "---\npullSecret")},
	})
}

func TestMistakesInAHost(t *testing.T) {
	const network = "networkConfig: {interfaces: [{name: eno1, type: ethernet, mac-address: " +
		"'52:54:00:12:34:56', ipv4: {enabled: true, dhcp: true, address: [{ip: 192.0.2.10, prefix-length: 24}]}}]}"
	expectOnly(t, Error, []mistake{
		{20, "name", "lower-case letters", change("name: m0", `name: "m0'\nrm"`)},
		{20, "name", "UUID", change("name: m0", "name: 3f0b1c52-7d1e-4c0a-9d55-0a1b2c3d4e5f")},
		{20, "hosts[0].bootMACAddress", "missing", change("      bootMACAddress: 52:54:00:aa:00:01\n", "")},
		{22, "bootMACAddress", "not a MAC address", change("aa:00:01", "aa:00")},
		{24, "address", "removed from Metal3; use idrac-virtualmedia", change("redfish-virtualmedia:", "idrac:")},
		{24, "address", "two schemes", change("//198.51.100.1", "//https://198.51.100.1")},
		{38, "address[0].ip", "also the BMC address of m2", change("198.51.100.3", "192.0.2.10")},
		{26, "bmc.insecure", "unknown key", change("password: canary0", "insecure: true\n        password: canary0")},
		{33, "interfaces[0].dns-resolver", "belongs at the top", change("state: up", "dns-resolver: {}")},
		{23, "bmc.username", "missing", change("        username: admin\n", "")},
		{26, "password", "single quotes", change("canary0", "null")},
		{26, "password", "typographic", change("canary0", "“canary0”")},
		{26, "password", "line break", change("canary0", "|\n          canary0")},
		{56, "password", "20 bytes", change("canary2", strings.Repeat("k", 21))},
		{51, "bootMode", "IPMI cannot", change("name: m2", "name: m2\n      bootMode: UEFISecureBoot")},
		{51, "bootMode", "UEFI, UEFISecureBoot, legacy", change("name: m2", "name: m2\n      bootMode: BIOS")},
		{49, "hosts[1].networkConfig.interfaces[0].ipv4.address[0].ip", "also given by platform.baremetal.hosts[0]",
			change("hardwareProfile: dell-raid", network)},
		{38, "address[0].ip", "apiVIPs[0] on line 17", change("192.0.2.10", "192.0.2.5")},
		{33, "networkConfig.interfaces[0].mtu", "quote", change("state: up", `mtu: "9000"`)},
		{52, "bootMode", "over IPv6",
			append(platformLines("provisioningNetworkCIDR: fd00::/64"), "name: m2", "name: m2\n      bootMode: legacy")},
		{59, "hosts[3].bootMode", "arm64 servers have no BIOS",
			change("replicas: 1", "replicas: 1\n  architecture: arm64", "name: w0", "name: w0\n      bootMode: legacy")},
		{49, "networkConfig", "nmstate mapping", change("hardwareProfile: dell-raid", "networkConfig: dhcp")},
	})
}

func TestMistakesInTheNetworks(t *testing.T) {
	expectOnly(t, Error, []mistake{
		{18, "ingressVIPs[0]", "also given by", change("192.0.2.6", "192.0.2.5")},
		{18, "ingressVIPs[0]", "also given by", change("192.0.2.6", "127.0.0.1", "192.0.2.5", "127.0.0.1")},
		{17, "apiVIPs[0]", "outside the machine networks", change("192.0.2.5", "203.0.113.5")},
		{17, "apiVIPs[1]", "one IPv4 and one IPv6", change("192.0.2.5", "192.0.2.5, 192.0.2.7")},
		{18, "apiVIPs[0]", "same IP family as the first",
			change("0/24\n", "0/24\n  - cidr: 2001:db8::/64\n", "192.0.2.5", "'2001:db8::5', 192.0.2.5")},
		{17, "apiVIPs", "must be a list", change("[192.0.2.5]", "192.0.2.5")},
		{17, "apiVIP", "differs from", platformLines("apiVIP: 192.0.2.9")},
		{17, "dnsRecordsType", "UserManaged", platformLines("dnsRecordsType: External")},
		{17, "provisioningNetwork", "did you mean Disabled?", platformLines("provisioningNetwork: Disable")},
		{17, "provisioningNetworkCIDR", "the network is 172.22.0.0/24",
			platformLines("provisioningNetworkCIDR: 172.22.0.1/24")},
		{17, "provisioningNetworkCIDR", "overlaps", platformLines("provisioningNetworkCIDR: 192.0.2.128/25")},
		{17, "provisioningNetworkCIDR", "/64 or longer", platformLines("provisioningNetworkCIDR: fd00::/48")},
		{16, "provisioningDHCPRange", "not inside", platformLines("provisioningNetworkCIDR: 172.22.0.0/29")},
		{17, "bootstrapProvisioningIP", "outside the provisioning network",
			platformLines("bootstrapProvisioningIP: 172.23.0.2")},
		{17, "clusterProvisioningIP", "inside the DHCP range", platformLines("clusterProvisioningIP: 172.22.0.20")},
		{17, "clusterProvisioningIP", "also given by", platformLines("clusterProvisioningIP: 172.22.0.2")},
		{17, "provisioningHostIP", "differs from",
			platformLines("provisioningHostIP: 172.22.0.4", "clusterProvisioningIP: 172.22.0.5")},
		{17, "provisioningNetworkGateway", "broadcast", platformLines("provisioningNetworkGateway: 172.22.0.255")},
		{17, "provisioningDHCPRange", "two IP addresses", platformLines("provisioningDHCPRange: 172.22.0.10-172.22.0.20")},
		{17, "provisioningDHCPRange", "ends before it starts",
			platformLines("provisioningDHCPRange: 172.22.0.20,172.22.0.10")},
		{17, "provisioningDHCPRange", "too small for 3", platformLines("provisioningDHCPRange: 172.22.0.10,172.22.0.11")},
		{18, "provisioningMACAddress", "same as externalMACAddress",
			platformLines("externalMACAddress: 52:54:00:ff:00:01", "provisioningMACAddress: 52:54:00:FF:00:01")},
		{17, "additionalNTPServers[0]", "domain name", platformLines("additionalNTPServers: ['a b']")},
		{62, "hosts[3].bmc.address", "boots by PXE", append(platformLines("provisioningNetwork: Disabled"), "idrac-redfish",
			"idrac-virtualmedia", "ipmi", "redfish-uefihttp")},
	})
}

func TestMistakesElsewhere(t *testing.T) {
	expectOnly(t, Error, []mistake{
		{1, "apiVersion", "v1", change("v1\n", "v2\n")},
		{4, "metadata.name", "must begin with #", change("demo", "demo <== the cluster")},
		{10, "controlPlane.name", "must be master", change("name: master", "name: demo")},
		{11, "controlPlane.replicas", "at least 1",
			change("replicas: 3", "replicas: 0", "state: up", "identifier: mac-address", "role: master", "role: worker",
				"role: master", "role: worker", "role: master", "role: worker")},
		{11, "controlPlane.replicas", "wants 5 of role master", change("replicas: 3", "replicas: 5")},
		{14, "compute[0].replicas", "wants 2 of role worker", change("replicas: 1", "replicas: 2")},
		{12, "fencing.credentials", "2 control-plane replicas",
			change("replicas: 3", "replicas: 3\n  fencing: {credentials: [a, b]}")},
		{15, "compute[0].architecture", "only mix",
			change("replicas: 3", "architecture: arm64", "replicas: 1", "replicas: 1\n  architecture: amd64")},
		{65, "arbiter.replicas", "at least 1", topLines("arbiter: {name: arbiter}")},
		{15, "platform.baremetal", "installs no other", change("baremetal:", "none:")},
		{17, "bootstrapOSImage", "sha256", platformLines("bootstrapOSImage: http://mirror.example.com/os.qcow2.gz")},
		{17, "clusterOSImage", ".qcow2.gz or .qcow2.xz",
			platformLines("clusterOSImage: http://mirror.example.com/os.iso?sha256=" + strings.Repeat("0", 64))},
		{16, "platform.provisioningNetwork", "belongs under platform.baremetal",
			change("  baremetal:", "  provisioningNetwork: Unmanaged\n  baremetal:")},
		{65, "bmcVerifyCA", "belongs under platform.baremetal", topLines("bmcVerifyCA: x")},
		{16, "platform.sshKey", "belongs at the top level", change("  baremetal:", "  sshKey: x\n  baremetal:")},
		{16, "platform.proxy", "belongs at the top level",
			change("  baremetal:", "  proxy: {httpProxy: 'http://proxy'}\n  baremetal:")},
		{65, "replicas", "belongs in a pool", topLines("replicas: 1")},
		{17, "bmcVerifyCA", "PEM", platformLines("bmcVerifyCA: /etc/pki/ca.pem")},
		{17, "libvirtURI", "not a URI", platformLines("libvirtURI: localhost")},
		{64, "pullSecret", `"auths"`, change(`{"auths"`, `{auths`)},
		{65, "sshKey", "not an SSH public key", topLines("sshKey: ssh-rsa AAAA...")},
		{65, "httpProxy", "http URL", topLines("proxy: {httpProxy: 'proxy.example.com:3128'}")},
		{65, "noProxy", "entry 2", topLines("proxy: {httpProxy: 'http://proxy.example.com', noProxy: " +
			"'a.example.com, b.example.com'}")},
		{65, "source", "no scheme, tag or digest",
			topLines("imageDigestSources: [{source: 'registry.example.com/ocp:4.20'}]")},
		{65, "imageContentSources", "together",
			topLines("imageContentSources: [{source: a}]\nimageDigestSources: [{source: b}]")},
		{52, "", "not valid YAML", change("      bootMACAddress: 52:54:00:aa:00:03",
			"     bootMACAddress: 52:54:00:aa:00:03")},
		{26, "", "begins with *", change("canary0", "*canary0")},
		{64, "", "never closed", change("}}}'", "}}}\n\n\n\nfips: false")},
		{55, "", "tabs", change("3\n        username", "3\n\tusername")},
		{1, "", "Markdown", change("apiVersion", "```yaml\napiVersion")},
		{4, "", "no-break", change("name: demo", "name:\u00a0demo")},
		{56, "password", "no-break", change("canary2", "canary2\u00a0")},
		{56, "", "UTF-8", change("canary2", "caf\xe9s")},
	})
}

func TestWarnings(t *testing.T) {
	oneSubjectTwice := stock.NewCertificates(time.Now())["root-ca.crt"] + stock.NewCertificates(time.Now())["root-ca.crt"]
	expectOnly(t, Warning, []mistake{
		{17, "bmcVerifyCA", "1 and 2 have the same subject", platformLines(fmt.Sprintf("bmcVerifyCA: %q", oneSubjectTwice))},
		{20, "hosts[0].role", "will be overwritten as master 2", change("      role: master\n", "")},
		{51, "hosts[2].role", "left to the cluster", change("replicas: 3", "replicas: 2")},
		{27, "rootDeviceHints", "must have only one", change("wwn:", "# wwn:")},
		{49, "rootDeviceHints", "were they copied?",
			change("hardwareProfile: dell-raid", "rootDeviceHints: {wwn: 0x5000c500a1b2c3d4}")},
		{16, "apiVIPs", "api.demo.example.com", change("    apiVIPs: [192.0.2.5]\n", "")},
		{17, "dnsVIP", "no longer needed", platformLines("dnsVIP: 192.0.2.7")},
		{29, "networkConfig", "same IP family as the API VIP",
			change("ipv4:", "ipv6:", "192.0.2.10", "2001:db8::10", "0.0.0.0/0", "'::/0'", "198.51.100.53", "2001:db8::53")},
		{29, "hosts[0].networkConfig", "has no DNS server, so", change("dns-resolver:", "#")},
		{29, "hosts[0].networkConfig", "no DNS server and no default route", change("dns-resolver:", "#", "routes:", "#")},
		{33, "interfaces[0].ethtool", "nor 1 more in this config, so `metalstrap serve` will need nmstatectl",
			change("state: up", "ethtool: {ring: {rx: 4096}}", "hardwareProfile: dell-raid",
				"networkConfig: {interfaces: [{name: d, type: dummy, ipv4: {enabled: true, dhcp: true}}]}")},
		{64, "hosts[3].networkConfig.interfaces[0].mac-address", "add identifier: mac-address",
			change("canary3", "canary3\n      networkConfig: {interfaces: [{name: eno1, mac-address: "+
				"'52:54:00:aa:00:04', ipv4: {enabled: true, dhcp: true}}]}")},
		{38, "address[0].ip", "outside the machine networks", change("192.0.2.10", "192.0.3.10")},
		{16, "provisioningNetwork", "no host boots by PXE",
			change("idrac-redfish", "idrac-virtualmedia", "ipmi", "redfish-virtualmedia", "ipmi", "redfish-virtualmedia")},
	})
}

func TestWhatLooksOddButIsRight(t *testing.T) {
	withoutPXE := change("idrac-redfish", "idrac-virtualmedia", "ipmi", "redfish-virtualmedia", "ipmi",
		"redfish-virtualmedia")
	for name, edits := range map[string][]string{
		"the bootstrap VM's one address, given twice": append(withoutPXE, platformLines("provisioningNetwork: Disabled",
			"bootstrapProvisioningIP: 192.0.2.7", "bootstrapExternalStaticIP: 192.0.2.7",
			"bootstrapExternalStaticGateway: 192.0.2.1")...),
		"an anchor kept at the top level": topLines("bmc: &bmc {username: admin}"),
		"a BIOS on virtual media beside IPv6 PXE": append(platformLines("provisioningNetworkCIDR: fd00::/64"), "name: m0",
			"name: m0\n      bootMode: legacy"),
		"a second address on another network": change("length: 24",
			"length: 24\n            - {ip: 203.0.113.9, prefix-length: 24}"),
		"a worker's NIC that nmstate finds by MAC": change("canary3",
			"canary3\n      networkConfig: {interfaces: [{name: eno1, identifier: mac-address, "+
				"mac-address: '52:54:00:aa:00:04', ipv4: {enabled: true, dhcp: true}}]}"),
		"what the cluster translates for a worker": change("canary3", "canary3\n      networkConfig: {interfaces: "+
			"[{name: d, type: dummy, ipv4: {enabled: true, dhcp: true}}]}"),
	} {
		if _, problems := Parse([]byte(edited(t, edits...))); len(problems) > 0 {
			t.Errorf("%s: %q", name, problems)
		}
	}
}

func TestEveryProblemIsReportedAtOnceInLineOrder(t *testing.T) {
	_, problems := Parse([]byte(edited(t,
		"role: worker", "role: wroker", "example.com", "Example_com", "192.0.2.6", "192.0.2.256")))
	var lines []int
	for _, p := range problems {
		lines = append(lines, p.Line)
	}
	if fmt.Sprint(lines) != "[2 18 58]" {
		t.Error(problems)
	}
}

func TestNoMessageQuotesASecret(t *testing.T) {
	var cases [][]string
	for _, typed := range []string{
		"*canary", "!canary", "!canary canary", "&canary", "#canary", "@canary", "%canary",
		"`canary", "'canary", `"canary\q"`,
		"canary: canary", "[canary]", "{canary}", "{canary", "!canary!canary", "|canary", "- canary", "a\n        canary",
	} {
		cases = append(cases, change("canary0", typed))
	}
	cases = append(cases,
		change("password: canary0", "password:canary0"),
		change("username: admin\n        password: canary0", "  password:canary0"),
		change("bmc:\n        address: ipmi://198.51.100.3\n        username: admin\n        password: canary2",
			"bmc: {address: 198.51.100.3, username: a, password: x,canary}"),
		change("bmc:\n        address: ipmi://198.51.100.3\n        username: admin\n        password: canary2",
			"bmc: {address: 198.51.100.3, username: a, password: x,canary: y}"),
		change("role: master", "role: master\n        password:canary"),
		change("state: up", "state: up\n            password:canary"),
		change("type: ethernet", "type: ethernet\n            password:canary"),
		change("192.0.2.10", "192.0.2.10\n                password:canary"),
		change("ipmi://", "ipmi://admin:canary@"),
		change(`canary4"}}}`, `canary4`),
		change("pullSecret: '", "pullSecret: ", "}}}'", "}}}"),
		topLines("proxy: {httpProxy: 'http://user:canary%zz@proxy'}"),
		topLines("sshKey: |\n  -----BEGIN OPENSSH PRIVATE KEY-----\n  canary"),
		topLines("additionalTrustBundle: |\n  -----BEGIN PRIVATE KEY-----\n  canary00\n  -----END PRIVATE KEY-----"),
		platformLines("bootstrapOSImage: http://user:canary@mirror/os"),
	)
	for _, edits := range cases {
		_, problems := Parse([]byte(edited(t, edits...)))
		if !problems.HasErrors() || strings.Contains(fmt.Sprint(problems), "canary") {
			t.Errorf("%q: %q", edits, problems)
		}
	}
}
