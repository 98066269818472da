package installconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/stock"
)

var created = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// folder is an install directory as openshift-install leaves it, which a case then changes.
type folder struct {
	stock.Options
	// config is the present one. Options.InstallConfig is the one that the files were made from.
	config  string
	files   map[string]string
	options []Option
	check   CheckOptions
}

func newFolder(t *testing.T) *folder {
	config, certificates := fixture(t, "clean"), stock.NewCertificates(created)
	return &folder{
		Options: stock.Options{
			InstallConfig: config, Certificates: certificates, OSStream: "rhel-10",
			ReleaseImage: "registry.example.com/ocp/release:5",
		},
		config: config,
		files: map[string]string{
			"master.ign": certificates.Pointer("master", "192.0.2.5"),
			"worker.ign": certificates.Pointer("worker", "192.0.2.5"),
		},
		check: CheckOptions{Now: created.Add(time.Hour)},
	}
}

func (f *folder) load(t *testing.T) *Directory {
	t.Helper()
	dir := t.TempDir()
	must.Write(t, dir+"/install-config.yaml", f.config)
	must.Write(t, dir+"/bootstrap.ign", stock.Ignition(f.Options))
	for name, text := range f.files {
		must.Write(t, filepath.Join(dir, name), text)
		if text == "" {
			must.Succeed(t, os.Remove(filepath.Join(dir, name)))
		}
	}
	d, err := Load(dir, "", f.options...)
	must.Succeed(t, err)
	must.Succeed(t, d.Problems.Err())
	return d
}

func (f *folder) editConfig(edits ...string) {
	f.config = strings.NewReplacer(edits...).Replace(f.config)
}

func (f *folder) editManifest(name string, edits ...string) {
	f.EditManifest = func(of, manifest string) string {
		if of != name {
			return manifest
		}
		return strings.NewReplacer(edits...).Replace(manifest)
	}
}

// outcome is a change to a good folder, and the one problem that it must give: "" or "severity cause: text".
type outcome struct {
	name   string
	change func(f *folder)
	want   string
}

func expectOutcomes(t *testing.T, outcomes []outcome) {
	t.Helper()
	for _, o := range outcomes {
		t.Run(o.name, func(t *testing.T) {
			f := newFolder(t)
			o.change(f)
			problems := f.load(t).Check(f.check)
			var kinds []string
			for _, p := range problems {
				kinds = append(kinds, fmt.Sprintf("%s %s", p.Severity, p.Cause))
			}
			kind, text, _ := strings.Cut(o.want, ": ")
			if strings.Join(kinds, ", ") != kind || !strings.Contains(fmt.Sprint(problems), text) {
				t.Errorf("got %q %q, want %q", kinds, problems, o.want)
			}
			if strings.Contains(fmt.Sprint(problems), "canary") {
				t.Errorf("a secret is quoted: %q", problems)
			}
		})
	}
}

func TestCertificatesMustOutlastTheInstall(t *testing.T) {
	after := func(hours time.Duration, begun bool) func(*folder) {
		return func(f *folder) { f.check = CheckOptions{Now: created.Add(hours * time.Hour), Begun: begun} }
	}
	expectOutcomes(t, []outcome{
		{"fresh", after(19, false), ""},
		{"soon", after(21, false), "warning certificates-expiring: in 180 minutes"},
		{"expired", after(25, false), "error certificates-expired: kubelet-signer.crt expired at 2030-01-02T12:00:00Z"},
		{"how to make new ones", after(25, false), "error certificates-expired: new, empty directory"},
		{"a resume", after(25, true), "warning certificates-expired: resumes all the same"},
		{"the stock Ironic's", func(f *folder) {
			f.Certificates["ironic/tls.crt"] = stock.NewCertificates(created.AddDate(-1, 0, 0))["ironic/tls.crt"]
		}, ""},
		{"a damaged file", func(f *folder) { f.files["bootstrap.ign"] = `{"canary` },
			"error bootstrap-ignition-unreadable: not JSON"},
	})
}

func TestTheClusterMustHaveMachineAPI(t *testing.T) {
	with := func(capabilities string) func(*folder) {
		return func(f *folder) { f.config += "capabilities: {" + capabilities + "}\n" }
	}
	expectOutcomes(t, []outcome{
		{"none", with("baselineCapabilitySet: None, additionalEnabledCapabilities: [baremetal]"),
			"error no-machine-api: line 65: capabilities"},
		{"added", with("baselineCapabilitySet: None, additionalEnabledCapabilities: [MachineAPI]"), ""},
		{"a baseline", with("baselineCapabilitySet: v4.11"), ""},
	})
}

func TestAStaticVMMustReachItsRegistry(t *testing.T) {
	vm := func(dns, gateway, release, more string) func(*folder) {
		return func(f *folder) {
			f.editConfig("    apiVIPs", "    bootstrapExternalStaticIP: 192.0.2.9\n    apiVIPs")
			f.config += more
			f.StaticAddress, f.StaticDNS, f.StaticGateway, f.ReleaseImage = "192.0.2.9/24", dns, gateway, release
		}
	}
	configOnly := func(dns, release, more string) func(*folder) {
		return func(f *folder) {
			vm("", "", release, more)(f)
			f.editConfig("    apiVIPs", "    bootstrapExternalStaticDNS: "+dns+"\n    apiVIPs")
			f.StaticAddress = ""
		}
	}
	const named, router, resolver = "quay.io/ocp/release:5", "192.0.2.1", "192.0.2.53"
	const mirror = "imageDigestSources: [{source: quay.io/ocp, mirrors: ['192.0.2.8:5000/ocp']}]"
	expectOutcomes(t, []outcome{
		{"complete", vm(resolver, router, named, ""), ""},
		{"no DNS", vm("", router, named, ""), "error bootstrap-no-dns: from quay.io; set bootstrapExternalStaticDNS"},
		{"no known release", vm("", router, "", ""), "warning bootstrap-no-dns: no DNS server; set"},
		{"a registry by address", vm("", router, "[2001:db8::8]:5000/ocp:5", ""), "warning bootstrap-no-dns"},
		{"a mirror by address", vm("", router, named, mirror), "warning bootstrap-no-dns"},
		{"a proxy by address", vm("", router, named, "proxy: {httpsProxy: 'http://u:canary@192.0.2.8'}"),
			"warning bootstrap-no-dns"},
		{"a hosts file", func(f *folder) {
			vm("", router, named, "")(f)
			f.Files = map[string]string{"/etc/hosts": "192.0.2.8 quay.io\n"}
		}, "warning bootstrap-no-dns"},
		{"only the config and a flag", func(f *folder) {
			f.editConfig("    apiVIPs", "    bootstrapExternalStaticIP: 192.0.2.9\n"+
				"    bootstrapExternalStaticGateway: 192.0.2.1\n    apiVIPs")
			f.files["bootstrap.ign"], f.check.ReleaseImage = "", named
		}, "error bootstrap-no-dns: line 17"},
		{"an empty gateway", vm(resolver, "", named, mirror), "error bootstrap-no-gateway: NetworkManager refuses"},
		{"no gateway", configOnly(resolver, named, ""), "error bootstrap-no-gateway: set bootstrapExternalStaticGateway"},
		{"a distant resolver", configOnly("203.0.113.53", "mirror.test/ocp:5", ""), "error bootstrap-no-gateway"},
		{"a distant registry", configOnly(resolver, "203.0.113.8/ocp:5", ""), "error bootstrap-no-gateway"},
		{"all on one network", configOnly(resolver, named, mirror), "warning bootstrap-no-gateway"},
	})
}

func TestARolesIgnitionMustBeThisClustersAndThatRoles(t *testing.T) {
	master := func(role, server string) func(*folder) {
		return func(f *folder) { f.files["master.ign"] = f.Certificates.Pointer(role, server) }
	}
	worker := func(role string, options ...Option) func(*folder) {
		return func(f *folder) { f.files["worker.ign"], f.options = f.Certificates.Pointer(role, "192.0.2.5"), options }
	}
	storage := func(text string) func(*folder) {
		return func(f *folder) { f.files["master.ign"] = `{"storage":{` + text + "}," + f.files["master.ign"][1:] }
	}
	expectOutcomes(t, []outcome{
		{"by name", master("master", "api-int.demo.example.com"), ""},
		{"by an alias", master("master", "balancer.example.com"), ""},
		{"another VIP", master("master", "192.0.2.50"), "error ignition-of-another-cluster: master.ign: points"},
		{"another name", master("master", "api-int.prod.example.com"), "error ignition-of-another-cluster"},
		{"another run", func(f *folder) { f.Certificates = stock.NewCertificates(created) },
			"error ignition-of-another-cluster: different runs"},
		{"another role", master("worker", "192.0.2.5"), `error ignition-of-another-role: "worker"`},
		{"a worker that we leave", worker("master"), ""},
		{"a worker that we install", worker("master", InstallWorkers()), "error ignition-of-another-role: worker.ign"},
		{"a pool of the site's own", worker("infra", InstallWorkers()), ""},
		{"another disk", storage(`"disks":[{"device":"/dev/sdb","wipeTable":true}]`),
			`warning ignition-wipes-disks: ["/dev/sdb"] on every master`},
		{"another filesystem", storage(`"filesystems":[{"device":"/dev/sdc1","format":"xfs","wipeFilesystem":true}]`),
			"warning ignition-wipes-disks: /dev/sdc1"},
		{"its own disk", storage(`"filesystems":[{"device":"/dev/mapper/root","format":"xfs","wipeFilesystem":true}]`), ""},
	})
}

func TestAnEditedManifestIsNeverDroppedInSilence(t *testing.T) {
	edit := func(name string, edits ...string) func(*folder) {
		return func(f *folder) { f.editManifest(name, edits...) }
	}
	const hints = "  rootDeviceHints: {deviceName: /dev/sdb}\n  online:"
	expectOutcomes(t, []outcome{
		{"another disk", edit("m0", "c3d4", "ffff"),
			`error host-manifest-disagrees: rootDeviceHints is {wwn: "0x5000c500a1b2ffff"} there`},
		{"a disk that the config lacks", edit("m2", "  online:", hints), "error host-manifest-disagrees: not set in"},
		{"the same disk in capitals", edit("m0", "0x5000c500a1b2c3d4", "5000C500A1B2C3D4"), ""},
		{"the same disk in decimal", edit("m0", "0x5000c500a1b2c3d4", "5764824129537754068"), ""},
		{"another BMC", edit("m2", "100.3", "100.30"), "error host-manifest-disagrees: bmc.address"},
		{"another name", edit("m2", "name: m2\n", "name: m9\n"), "error host-manifest-disagrees: name is m9"},
		{"another host", edit("m2", "name: m2\n", "name: m9\n", "00:03", "00:09"),
			"error host-manifest-disagrees: control-plane host"},
		{"its own userData", edit("m1", "master-user-data-managed", "m1-data"), "error host-manifest-unsupported: userData"},
		{"RAID", edit("m1", "  online:", "  raid: {hardwareRAIDVolumes: []}\n  online:"), "error host-manifest-unsupported"},
		{"a corrected config", func(f *folder) { f.editConfig("c3d4", "ffff") },
			"warning host-manifest-outdated: rootDeviceHints of m0"},
		{"hints added to the config", func(f *folder) {
			f.editConfig("name: m2", "name: m2\n      rootDeviceHints: {model: X}")
		}, ""},
		{"a worker's own disk", edit("w0", "  online:", hints), ""},
		{"the same, where we install it", func(f *folder) {
			f.editManifest("w0", "  online:", hints)
			f.options = []Option{InstallWorkers()}
		}, "error host-manifest-disagrees"},
		{"a worker's old MAC", func(f *folder) { f.editConfig("00:04", "00:44") },
			"error host-manifest-disagrees: The cluster gets the manifest"},
		{"another OS stream", func(f *folder) { f.config += "osImageStream: rhel-9\n" }, "error os-stream-conflict"},
		{"a BMC CA that the cluster won't get", func(f *folder) {
			f.editConfig("    apiVIPs", fmt.Sprintf("    bmcVerifyCA: %q\n    apiVIPs", f.Certificates["root-ca.crt"]))
		}, "warning cluster-lacks-bmc-ca"},
	})
}

func TestNmstatectlIsLookedForOnlyWhereItWouldRun(t *testing.T) {
	programs := t.TempDir()
	t.Setenv("PATH", programs)
	needed := func(here bool) func(*folder) {
		return func(f *folder) {
			f.editConfig("state: up", "ethtool: {ring: {rx: 4096}}")
			f.check.ServesHere = here
		}
	}
	expectOutcomes(t, []outcome{
		{"elsewhere", needed(false), ""},
		{"here", needed(true), "error nmstatectl-missing: line 33"},
		{"not needed", func(f *folder) { f.check.ServesHere = true }, ""},
	})
	must.Succeed(t, os.WriteFile(programs+"/nmstatectl", nil, 0o700))
	expectOutcomes(t, []outcome{{"installed", needed(true), ""}})
}

func TestWhatOnlyTheManifestsSayReachesTheVMAndACorrectedConfig(t *testing.T) {
	f := newFolder(t)
	f.editManifest("m1", "  labels:\n", "  annotations: {owner: ops}\n  labels:\n    rack: 7\n")
	outside := f.load(t)
	summary, err := outside.Summary()
	must.Succeed(t, err)

	f.files["bootstrap.ign"], f.files[SummaryFile] = "", string(summary)
	inside := f.load(t)
	corrected, _ := inside.Parse([]byte(f.config))
	for where, config := range map[string]*Config{"outside": outside.Config, "inside": inside.Config, "retry": corrected} {
		m1 := config.HostMetadata["m1"]
		if m1.Labels["rack"] != "7" || m1.Annotations["owner"] != "ops" || config.OSImageStream != "rhel-10" {
			t.Errorf("%s: %+v, OS stream %q", where, m1, config.OSImageStream)
		}
	}
	problems := inside.Check(CheckOptions{Now: created.AddDate(0, 0, 2)})
	if len(problems) != 1 || problems[0].Cause != CertificatesExpired {
		t.Errorf("a VM that boots two days later finds %q", problems)
	}
}
