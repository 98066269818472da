package ignition

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/stock"
)

func TestTheStockStackGoesAndAllElseStays(t *testing.T) {
	for _, version := range []string{"3.0.0", "3.2.0", "3.5.0"} {
		t.Run(version, func(t *testing.T) {
			input := stockIgnition(stock.Options{Version: version})
			result, output := build(t, options(t, input))

			gone := slices.Concat(slices.Collect(maps.Keys(stock.StackFiles())), slices.Collect(maps.Keys(stock.StackUnits())))
			want := append(slices.Clone(gone), stock.HostManifest(0)+" (BareMetalHost m0)")
			if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(result.Removed))); diff != "" {
				t.Errorf("what it says it removed:\n%s", diff)
			}
			kept := decode(t, []byte(input))
			gone = append(gone, stock.HostManifest(0))
			kept.section("storage").remove("files", func(file object) bool { return slices.Contains(gone, file.path()) })
			kept.section("systemd").remove("units", func(unit object) bool { return slices.Contains(gone, unit.text("name")) })

			output.removeOurs()
			output.section("storage").remove("files", func(file object) bool { return file.path() == BinaryPath })
			delete(output.section("storage"), "directories")
			delete(output.unit(progressUnit), "dropins")
			delete(output.unit("release-image.service"), "dropins")
			if diff := cmp.Diff(kept.root, output.root); diff != "" {
				t.Errorf("but for our own additions:\n%s", diff)
			}
		})
	}
}

func TestItsOwnOutputChangesNothing(t *testing.T) {
	usersDropIn := `{"ignition":{"version":"3.3.0"},"systemd":{"units":[{"name":"metalstrap.service",
		"dropins":[{"name":"50-mine.conf","contents":"[Unit]"}]}]}}`
	for name, input := range map[string]string{
		"stock": stockIgnition(stock.Options{}), "no bootstrap.ign": "{}", "a drop-in": usersDropIn,
	} {
		for _, disk := range []*Disk{nil, {Device: "/dev/vdb"}} {
			o := options(t, input, "bootstrapExternalStaticIP: 127.1.0.9", "bootstrapExternalStaticGateway: 127.1.0.1")
			path := o.Directory.BootstrapIgnition
			o.Disk = disk
			if input == "{}" {
				o.Directory.BootstrapIgnition = ""
			}
			first, _ := build(t, o)
			write(t, path, string(first.Config))
			o.Directory.BootstrapIgnition = path
			second, _ := build(t, o)
			if !bytes.Equal(first.Config, second.Config) || len(second.Removed) > 0 || first.Network != second.Network {
				changes := cmp.Diff(string(first.Config), string(second.Config))
				t.Errorf("%s: removed %v, and changed:\n%s", name, second.Removed, changes)
			}
			if input == usersDropIn {
				must.Contain(t, string(second.Config), "50-mine.conf")
			}
		}
	}
}

func TestTheManifestsLabelsSurviveASecondRun(t *testing.T) {
	const summary = InstallDir + "/" + installconfig.SummaryFile
	first, output := build(t, options(t, stockIgnition(stock.Options{OSStream: "rhel-10"})))
	again := options(t, string(first.Config))
	if got := again.Directory.Config.HostMetadata["m0"].Labels[installconfig.OSStreamLabel]; got != "rhel-10" {
		t.Errorf("the master's OS stream is %q", got)
	}
	if _, second := build(t, again); second.read(t, summary) != output.read(t, summary) {
		t.Error("the second run changed the summary")
	}
}

func TestASecondManagerIsRefused(t *testing.T) {
	const mine = "/opt/openshift/manifests/mine.yaml"
	file := func(path, text string) string {
		return stockIgnition(stock.Options{Files: map[string]string{path: text}})
	}
	unit := func(name, text string) string {
		return stockIgnition(stock.Options{Units: map[string]string{name: text}})
	}
	const (
		pod     = "containers:\n- image: localhost/baremetal-operator"
		raid    = "  raid: {hardwareRAIDVolumes: [{level: '1'}]}\n"
		fetched = `{"path":"` + mine + `","contents":{"source":"http://127.0.0.1:1/"}}`
	)
	for want, input := range map[string]string{
		"ironic-next.container":  file("/etc/containers/systemd/ironic-next.container", "[Container]"),
		"deployer.container":     file("/etc/containers/systemd/deployer.container", "[Container]\nExec=/bin/runironic"),
		"pod.yaml":               file("/etc/kubernetes/manifests/pod.yaml", pod),
		"startironic.sh":         file("/usr/local/bin/startironic.sh", ""),
		"bootkube.sh":            file("/usr/local/bin/bootkube.sh", "podman run \\\n  localhost/ironic"),
		"metal3-next.service":    unit("metal3-next.service", "[Service]"),
		"waiter.service":         unit("waiter.service", "[Unit]\nRequires=ironic.service"),
		"no progress.service":    strings.ReplaceAll(stockIgnition(stock.Options{}), "progress.service", "report.service"),
		"points to another":      `{"ignition":{"version":"3.2.0","config":{"merge":[{"source":"http://127.0.0.1:1/"}]}}}`,
		"fetched at boot":        `{"ignition":{"version":"3.2.0"},"storage":{"files":[` + fetched + `]}}`,
		"a file of its own":      file(mine, stock.Master("m0", masterMAC)+"---\nkind: Secret\n"),
		"not valid YAML":         file(mine, "[kind: BareMetalHost"),
		"RAID or firmware":       file(stock.HostManifest(0), stock.Master("m0", masterMAC)+raid),
		"not JSON at byte":       `{"ignition": s3cret}`,
		"not an Ignition config": `[]`,
		"Ignition of spec 3":     `{"ignition":{"version":"2.2.0"}}`,
	} {
		_, err := Build(options(t, input))
		wantError(t, err, want)
	}
}

func TestAControlPlaneManifestIsFoundInAnyForm(t *testing.T) {
	const mine = "/opt/openshift/manifests/mine.yaml"
	for name, manifest := range map[string]string{
		"by its label":     stock.Master("renamed", "52:54:00:00:00:09"),
		"by its name":      stock.Worker("m0", "52:54:00:00:00:09"),
		"by its MAC":       stock.Worker("renamed", strings.ToUpper(masterMAC)),
		"saved by Notepad": "\ufeff" + strings.ReplaceAll("---\n"+stock.Master("m0", masterMAC), "\n", "\r\n"),
		"in a JSON list":   `{"kind":"List","items":[{"kind":"BareMetalHost","metadata":{"name":"m0"}}]}`,
	} {
		_, output := build(t, options(t, "\ufeff"+stockIgnition(stock.Options{Files: map[string]string{mine: manifest}})))
		if output.file(mine) != nil || output.file(stock.HostManifest(1)) == nil {
			t.Errorf("%s: want the master's manifest gone, and the worker's kept", name)
		}
	}
}

func FuzzBootstrapIgnition(f *testing.F) {
	f.Add([]byte(stockIgnition(stock.Options{StaticAddress: "127.1.0.9/20"})))
	f.Add([]byte(`{"ignition":{"version":"3.0.0"},"storage":null,
		"systemd":{"units":[{"name":"metalstrap.service","dropins":null}]}}`))
	config, _ := installconfig.Parse([]byte(installConfig))
	f.Fuzz(func(t *testing.T, text []byte) {
		doc, err := parse(text)
		if err != nil {
			return
		}
		_, _ = doc.network()
		doc.removeOurs()
		if _, err := doc.removeStock(config); err != nil {
			return
		}
		doc.addUnits()
		doc.removeOurs()
		if doc.unit(firewallUnit).text("contents") != "" {
			t.Error("our unit is still there")
		}
		if removed, err := doc.removeStock(config); len(removed) > 0 || err != nil {
			t.Errorf("a second pass removed %v: %v", removed, err)
		}
	})
}
