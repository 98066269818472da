package readiness_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/probe"
	"github.com/metalstrap/metalstrap/internal/readiness"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

type facts = readiness.Facts

const (
	ownMAC, gatewayMAC, otherMAC = "52:54:00:00:00:01", "52:54:00:00:00:fe", "52:54:00:00:00:99"

	networkConfig = `
interfaces:
- name: eno1
  type: ethernet
  state: up
  ipv4: {enabled: true, address: [{ip: 192.0.2.20, prefix-length: 24}, {ip: 169.254.0.2, prefix-length: 17}]}
  ipv6: {enabled: true, address: [{ip: "2001:db8::20", prefix-length: 64}]}
`
)

func at(text string) netip.Addr { return netip.MustParseAddr(text) }

func only(text string) []netip.Addr { return []netip.Addr{at(text)} }

// ready is a master that just meets every rule.
func ready() *facts {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	return &facts{
		Config: &installconfig.Config{
			ClusterName: "c", BaseDomain: "test", APIVIPs: only("192.0.2.5"), IngressVIPs: only("192.0.2.6"),
			MachineNetworks: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")},
		},
		ReleaseImage: "registry.test/ocp/release@sha256:0",
		Host:         host.Host{Name: "m0", Role: host.Master, Architecture: "x86_64", NetworkConfig: []byte(networkConfig)},
		Inventory:    &host.Inventory{Hostname: "m0", RAMMebibytes: 16300, CPU: host.CPU{Architecture: "x86_64", Count: 4}},
		Target:       host.Disk{Name: "/dev/sda", SizeBytes: 100e9},
		Hostnames:    map[string]string{"m0": "m0", "m1": "m1"},
		Peers:        map[string][]netip.Addr{"m1": only("192.0.2.21")},
		ReportedAt:   now,
		Report: &probe.Report{
			Time: now,
			Disks: []probe.Disk{
				{Name: "/dev/sda", SizeBytes: 100e9, WWNs: []string{"0x50"}},
				{Name: "/dev/sdb", SerialNumbers: []string{"S1"}, Holds: []string{"Ceph"}},
			},
			Links: []probe.Link{
				{Name: "eno1", MAC: ownMAC, HasCarrier: true, Addresses: []netip.Prefix{netip.MustParsePrefix("192.0.2.20/24")}},
				{Name: "eno2", PermanentMAC: "52:54:00:00:00:02"},
			},
			DefaultRoutes: []probe.Route{{Gateway: at("192.0.2.1")}},
			Claims:        []probe.Claim{{Address: at("192.0.2.20")}},
			Lookups: []probe.Lookup{
				{Name: "api.c.test", Addresses: only("192.0.2.5")},
				{Name: "console-openshift-console.apps.c.test", Addresses: only("192.0.2.6")},
			},
			Endpoints: []probe.Endpoint{{Address: "registry.test:443", Reachable: true}, {Address: "dead.test:5000"}},
			Pings: []probe.Ping{
				{Address: at("192.0.2.1"), Answers: true, MAC: gatewayMAC},
				{Address: at("192.0.2.21"), Answers: true},
				{Address: at("192.0.2.5")},
			},
		},
	}
}

func oldBoot(f *facts) { f.Report.Disks[1].HasBootLabel = true }

func TestEachRuleFindsItsFaultAndCanBeSkippedByName(t *testing.T) {
	blocks := []finding.Cause{readiness.OldBootLabel, readiness.WrongArchitecture, readiness.AddressInUse}
	seen := map[string]bool{}
	for _, c := range []struct {
		cause finding.Cause
		text  string
		spoil func(*facts)
	}{
		{readiness.OldBootLabel, "`metalstrap retry m0 --wipe S1`", oldBoot},
		{readiness.OldBootLabel, "on /dev/sdc (CoreOS). Take that out, or clear it and lose its data with " +
			"`metalstrap retry m0 --wipe S1 --wipe /dev/sdc`", func(f *facts) {
			oldBoot(f)
			f.Wipe = []string{"/dev/sdb"}
			third := probe.Disk{Name: "/dev/sdc", HasBootLabel: true, Holds: []string{"CoreOS"}}
			f.Report.Disks = append(f.Report.Disks, third)
		}},
		{readiness.OldBootLabel, "on /dev/sdb = /dev/sdc (Ceph).", func(f *facts) {
			f.Report.Disks[1].LUN = "one"
			oldBoot(f)
			f.Report.Disks = append(f.Report.Disks, probe.Disk{Name: "/dev/sdc", LUN: "one", HasBootLabel: true})
		}},
		{readiness.OldBootLabel, "`metalstrap install --wipe m0:S1`", func(f *facts) {
			oldBoot(f)
			f.Inspection = true
		}},
		{readiness.WrongArchitecture, `"aarch64"`, func(f *facts) { f.Inventory.CPU.Architecture = "aarch64" }},
		{readiness.AddressInUse, otherMAC, func(f *facts) { f.Report.Claims[0].MACs = []string{ownMAC, otherMAC} }},
		{readiness.AddressInUse, "2001:db8::20", func(f *facts) { f.Report.Links[0].Duplicates = only("2001:db8::20") }},
		{readiness.AddressInUse, "192.0.2.1", func(f *facts) {
			f.Report.Claims[0] = probe.Claim{Address: at("192.0.2.1"), MACs: []string{gatewayMAC}}
		}},
		{readiness.AddressProxied, "proxy ARP", func(f *facts) { f.Report.Claims[0].MACs = []string{gatewayMAC} }},
		{readiness.OldBootMirror, "--wipe S1", func(f *facts) { f.Report.Disks[1].HasBootMirror = true }},
		{readiness.InstallDiskInUse, "holds LVM", func(f *facts) { f.Report.Disks[0].Holds = []string{"LVM"} }},
		{readiness.InstallDiskInUse, "m0 --wipe 0x50", func(f *facts) { f.Report.Disks[0].Holds = []string{"Ceph"} }},
		{readiness.InstallDiskInUse, "no name that holds in another boot", func(f *facts) {
			disk := &f.Report.Disks[0]
			f.Inspection, disk.Holds, disk.SerialNumbers, disk.WWNs = true, []string{"Ceph"}, nil, nil
		}},
		{readiness.TooFewCPUs, "master is 4", func(f *facts) { f.Inventory.CPU.Count = 3 }},
		{readiness.TooLittleRAM, "is 16 GiB", func(f *facts) { f.Inventory.RAMMebibytes = 15 << 10 }},
		{readiness.SmallInstallDisk, "has 75 GiB", func(f *facts) { f.Target.SizeBytes = 75 << 30 }},
		{readiness.SpinningEtcdDisk, "/dev/sda", func(f *facts) { f.Target.Rotational = true }},
		{readiness.NotInMachineNetwork, "2001:db8::/64 (its addresses: 192.0.2.20)", func(f *facts) {
			f.Config.MachineNetworks = append(f.Config.MachineNetworks, netip.MustParsePrefix("2001:db8::/64"))
		}},
		{readiness.NoDefaultRoute, "networkConfig", func(f *facts) { f.Report.DefaultRoutes = nil }},
		{readiness.RegistryUnreachable, "registry.test:443", func(f *facts) { f.Report.Endpoints[0].Reachable = false }},
		{readiness.RegistryUnreachable, "dead.test:5000", func(f *facts) {
			f.Config.Mirrors = []installconfig.Mirror{{Source: "registry.test/ocp", Mirrors: []string{"dead.test:5000/a"}}}
		}},
		{readiness.ProxyUnreachable, "proxy dead.test:5000,", func(f *facts) {
			f.Config.Proxy.HTTPS = secret.New("http://user:password@dead.test:5000")
		}},
		{readiness.NameNotResolved, "*.apps.c.test", func(f *facts) { f.Report.Lookups[1].Addresses = nil }},
		{readiness.NameNotVIP, "api.c.test resolves to 192.0.2.9", func(f *facts) {
			f.Report.Lookups[0].Addresses = only("192.0.2.9")
		}},
		{readiness.LocalhostName, "DHCP", func(f *facts) { f.Inventory.Hostname = "localhost.localdomain" }},
		{readiness.DuplicateHostname, "as m1 does", func(f *facts) { f.Inventory.Hostname = "M1" }},
		{readiness.ClockSkew, "21 minutes behind", func(f *facts) { f.ReportedAt = f.ReportedAt.Add(21 * time.Minute) }},
		{readiness.ClockSkew, "2 hours ahead of", func(f *facts) { f.ReportedAt = f.ReportedAt.Add(-2 * time.Hour) }},
		{readiness.MTUTooLarge, "9000 bytes", func(f *facts) { f.Report.Pings[0].LostSize = 9000 }},
		{readiness.DeadBondPort, "eno2 (52:54:00:00:00:02)", func(f *facts) { f.Report.Links[1].Bond = "bond0" }},
		{readiness.PeerUnreachable, "m1 (192.0.2.21)", func(f *facts) { f.Report.Pings[1].Answers = false }},
		{readiness.VIPInUse, otherMAC, func(f *facts) { f.Report.Pings[2].MAC = otherMAC }},
		{readiness.NoProbeReport, "made: boot-label, address-conflict,", func(f *facts) { f.Report = nil }},
		{readiness.PartialProbeReport, "made: boot-label, disk-contents.", func(f *facts) { f.Report.Disks = nil }},
	} {
		t.Run(string(c.cause), func(t *testing.T) {
			f := ready()
			c.spoil(f)
			found := readiness.Check(*f)
			if len(found) != 1 || found[0].Cause != c.cause || found[0].Host != "m0" {
				t.Fatalf("got %+v", found)
			}
			must.Contain(t, found[0].Message, c.text)
			if (found[0].Severity == finding.Error) != slices.Contains(blocks, c.cause) {
				t.Errorf("the severity is %s", found[0].Severity)
			}
			seen[found[0].Check] = true
			f.Skip = []string{found[0].Check}
			skipped := len(readiness.Check(*f)) == 0
			if skipped != slices.Contains(readiness.Names(), found[0].Check) || skipped == (found[0].Check == "boot-label") {
				t.Errorf("%s was skipped: %t", found[0].Check, skipped)
			}
		})
	}
	for _, name := range readiness.Names() {
		if !seen[name] {
			t.Errorf("no case is about %s", name)
		}
	}
}

func TestWorkingSitesGetNoFinding(t *testing.T) {
	for name, change := range map[string]func(*facts){
		"as it is":                         func(*facts) {},
		"a boot label on the install disk": func(f *facts) { f.Report.Disks[0].HasBootLabel = true },
		"a boot label on another path to the install disk": func(f *facts) {
			oldBoot(f)
			f.Report.Disks[1].Holds = nil
			f.Report.Disks[0].LUN, f.Report.Disks[1].LUN = "one", "one"
		},
		"a boot label under the agent's multipath device": func(f *facts) {
			f.Report.Disks[0].HasBootLabel = true
			f.Target.Name, f.Target.WWN = "/dev/dm-0", "0x50"
		},
		"a boot label on a disk that will be wiped": func(f *facts) {
			oldBoot(f)
			f.Wipe = []string{"/dev/sdb"}
		},
		"used disks that will all be wiped": func(f *facts) {
			oldBoot(f)
			f.Report.Disks[0].Holds, f.WipeAll = []string{"LVM"}, true
		},
		"a boot label, and no install disk chosen yet": func(f *facts) {
			oldBoot(f)
			f.Target = host.Disk{}
		},
		"the host's second NIC answers for it": func(f *facts) { f.Report.Claims[0].MACs = []string{"52:54:00:00:00:02"} },
		"a duplicate that isn't static":        func(f *facts) { f.Report.Links[0].Duplicates = only("2001:db8::99") },
		"an inventory that tells nothing":      func(f *facts) { f.Inventory = nil },
		"a small worker on a spinning disk": func(f *facts) {
			f.Host.Role, f.Target.Rotational = host.Worker, true
			f.Inventory.CPU.Count, f.Inventory.RAMMebibytes = 2, 8<<10
		},
		"an arbiter's disk": func(f *facts) { f.Host.Role, f.Target.SizeBytes = host.Arbiter, 50e9 },
		"another subnet for other hosts": func(f *facts) {
			f.Config.MachineNetworks = append(f.Config.MachineNetworks, netip.MustParsePrefix("198.51.100.0/24"))
		},
		"one dead mirror of two": func(f *facts) {
			mirrors := []string{"dead.test:5000/a", "registry.test/b"}
			f.Config.Mirrors = []installconfig.Mirror{{Source: "registry.test/ocp/release", Mirrors: mirrors}}
		},
		"the site's own load balancer": func(f *facts) {
			f.Config.UserManagedLoadBalancer, f.Report.Pings[2].Answers = true, true
			f.Report.Lookups[0].Addresses = only("192.0.2.9")
		},
		"a wrong clock with a time server": func(f *facts) { f.Report.Time, f.Report.HasTimeServer = time.Unix(1, 0), true },
		"a gateway that ignores pings":     func(f *facts) { f.Report.Pings[0].Answers = false },
		"proxy ARP for the VIP":            func(f *facts) { f.Report.Pings[2].MAC = gatewayMAC },
	} {
		f := ready()
		change(f)
		if found := readiness.Check(*f); len(found) > 0 {
			t.Errorf("%s: got %+v", name, found)
		}
	}
}

func TestErrorsComeFirst(t *testing.T) {
	f := ready()
	f.Report.Disks[1].HasBootMirror, f.Inventory.CPU.Architecture = true, "aarch64"
	if found := readiness.Check(*f); len(found) != 2 || found[0].Cause != readiness.WrongArchitecture {
		t.Errorf("got %+v", found)
	}
}

func TestThePlanHasTheFirstHopToTheReleaseAndNoPassword(t *testing.T) {
	for _, c := range []struct{ proxy, noProxy, source, want string }{
		{want: "registry.test:443"},
		{source: "registry.test/ocp/rel", want: "registry.test:443"},
		{source: "registry.test/ocp/release", want: "mirror.test:8443"},
		{source: "*.test", want: "mirror.test:8443"},
		{proxy: "http://user:4242@proxy.test", want: "proxy.test:80"},
		{proxy: "http://[2001:db8::1]:3128/", want: "[2001:db8::1]:3128"},
		{proxy: "http://proxy.test", noProxy: "a.example, .test", want: "registry.test:443"},
		{proxy: "proxy.test:3128:user:4242"},
		{proxy: "http://user:4242/x@proxy.test"},
	} {
		f := ready()
		f.Config.Proxy = installconfig.Proxy{HTTPS: secret.New(c.proxy), NoProxy: c.noProxy}
		f.Config.Mirrors = []installconfig.Mirror{{Source: c.source, Mirrors: []string{"mirror.test:8443/ocp"}}}
		plan := readiness.Plan(f.Config, f.Host, f.ReleaseImage, false)
		if got := strings.Join(plan.Endpoints, " "); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
		if got := fmt.Sprint(plan.StaticAddresses, plan.Ping); got != "[192.0.2.20] []" {
			t.Errorf("the plan's addresses are %s", got)
		}
	}
}
