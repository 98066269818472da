package e2e

import (
	"context"
	"encoding/json"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/installer"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestMain(m *testing.M) { installer.Main(m) }

// noLibvirt is how each run of these tests ends, once it has its Ignition configs. test/system/vm tests the rest.
const noLibvirt = "connect to libvirt"

// newDirectory is an install directory that has only its config.
type newDirectory struct {
	*rig.Test
	t         *testing.T
	installer *installer.Program
	flags     []string
}

func makeNewDirectory(t *testing.T) *newDirectory {
	socket := filepath.Join(t.TempDir(), "absent")
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 1), Edit: func(config rig.Object) {
		rig.Platform(config)["libvirtURI"] = "qemu+unix:///system?socket=" + socket
	}})
	installer.Clear(t, r.Dir)
	program := installer.New(t, installer.Settings{ReleaseImage: r.Depot.ReleaseImage})
	return &newDirectory{r, t, program, []string{"install", "--installer", program.Path, "--binary", rig.EmptyBinary(t)}}
}

func (d *newDirectory) install(flags ...string) rig.Result {
	return d.Run(append(d.flags, flags...)...)
}

func (d *newDirectory) path(name string) string { return filepath.Join(d.Dir, name) }

func (d *newDirectory) expectIgnitionMade(times int) {
	d.t.Helper()
	if made := d.installer.Successes(installer.CreateIgnition); made != times {
		d.t.Fatalf("the Ignition configs were made %d times, and not %d", made, times)
	}
}

// answer runs install with a terminal as its input.
func (d *newDirectory) answer(text string) string {
	screen, terminal := d.OpenTerminal()
	defer terminal.Close()
	_, err := io.WriteString(screen, text+"\n")
	d.Must(err)
	ctx, cancel := context.WithTimeout(d.t.Context(), must.Timeout)
	defer cancel()
	cmd := d.Command(ctx, d.flags...)
	cmd.Stdin = terminal
	output, _ := cmd.CombinedOutput()
	return string(output)
}

func TestInstallChecksFirstAndAsksOnceForEachPlan(t *testing.T) {
	t.Parallel()
	d := makeNewDirectory(t)
	m0 := d.Host("m0")
	d.Run("validate").Expect(t, 0)
	preflight := d.Command(t.Context(), "preflight", "--stream=", "--agent-image=")
	preflight.Env = append(preflight.Env, "PATH="+filepath.Dir(d.installer.Path))
	must.Contain(t, must.Output(t, preflight), "can be fetched", "overwrite")
	d.Run("install", "--yes", "--installer", d.path("absent")).Expect(t, 2, "--installer")
	d.Run("install", "--dir", d.path("mistyped")).Expect(t, 2, "mistyped")

	m0.BMC.SetFaults(redfish.Faults{RefusesLogins: true})
	d.install("--yes").Expect(t, 1, "preflight failed: m0")
	m0.BMC.SetFaults(redfish.Faults{})
	d.Must(m0.BMC.PowerOn())
	d.install("--yes").Expect(t, 1, "--take-over m0")
	d.install("--take-over", "m0").Expect(t, 2, "RESTART it", "--yes")
	m0.BMC.PowerOff()

	d.install("--wipe", "m0:S7").Expect(t, 2, "serial number "+m0.BMC.Options().Serial, "WIPE S7, and overwrite",
		m0.Spec.Disks[rig.HintedDisk].Name, "left to the cluster", "--yes")
	must.Contain(t, d.answer(""), "Overwrite these disks? [y/N]", "you did not agree")
	d.expectIgnitionMade(0)

	must.Contain(t, d.answer("y"), noLibvirt)
	d.install().Expect(t, 1, "the one that you have agreed to", noLibvirt)
	d.install("--wipe-all-disks").Expect(t, 2, "WIPE EVERY DISK", "--yes")
	d.install("--workers").Expect(t, 2, "--yes")
	d.install("--reinstall").Expect(t, 2, "is destroyed", "--yes")
	d.expectIgnitionMade(1)
	if writes := d.BMCWrites(); writes > 0 {
		t.Errorf("%d writes to the BMCs", writes)
	}
}

func TestInstallNeverLosesTheConfigOrAManifest(t *testing.T) {
	t.Parallel()
	d := makeNewDirectory(t)
	own := map[string]string{"manifests/chrony.yaml": "kind: Chrony\n", "openshift/99_banner.yaml": "kind: Banner\n"}
	for name, text := range own {
		must.Write(t, d.path(name), text)
	}
	config := must.Read(t, d.path("install-config.yaml"))
	expectKept := func() {
		t.Helper()
		for name, text := range own {
			must.Contain(t, must.Read(t, d.path(name)), text)
		}
		must.Contain(t, must.Read(t, d.path("install-config.yaml")), config)
	}
	for _, command := range []string{installer.CreateManifests, installer.CreateIgnition} {
		d.installer.Hold(command)
		running := d.Start(append(d.flags, "--yes")...)
		d.installer.AwaitHeld(command)
		d.install("--yes").Expect(t, 1, "is at work")
		d.Run("destroy", "--yes").Expect(t, 1, "is at work")
		running.Kill()
		d.installer.Mend(command)
		expectKept()
	}
	d.installer.Fail(installer.CreateIgnition)
	d.install().Expect(t, 2, "sshKey: Invalid value", ".openshift_install.log")
	d.installer.Mend(installer.CreateIgnition)

	d.install().Expect(t, 1, noLibvirt)
	expectKept()
	for name, text := range own {
		must.Contain(t, installer.Manifests(t, d.Dir)[name], text)
	}
}

func TestInstallMakesOutdatedIgnitionConfigsAgainButNeverTheUsersOwn(t *testing.T) {
	t.Parallel()
	d := makeNewDirectory(t)
	old := installer.Settings{ReleaseImage: d.Depot.ReleaseImage, Age: 25 * time.Hour}
	d.installer.Set(old)
	d.install("--yes").Expect(t, 1, noLibvirt)
	d.installer.Set(installer.Settings{ReleaseImage: d.Depot.ReleaseImage})
	d.install().Expect(t, 1, "certificates have expired", noLibvirt)
	d.expectIgnitionMade(2)

	// The old bootstrap.ign would give the cluster a worker with the wrong disk.
	d.Host("w0").Hints = rig.Object{"serialNumber": "corrected"}
	d.Must(d.WriteConfig())
	d.install().Expect(t, 1, "has changed", noLibvirt)
	must.Contain(t, installer.Manifests(t, d.Dir)[installer.ConfigManifest], "corrected")
	d.Run("validate").Expect(t, 0)

	config := must.Read(t, d.path("install-config.yaml"))
	d.installer.Set(old)
	must.Run(t, d.installer.Path, "create", installer.CreateIgnition, "--dir", d.Dir)
	d.Must(d.WriteFile("install-config.yaml", config))
	d.install("--yes").Expect(t, 2, "expired at", "metalstrap destroy")
	d.expectIgnitionMade(4)
	d.Run("destroy", "--yes").Expect(t, 0)
	d.install("--yes").Expect(t, 1, noLibvirt)
	d.expectIgnitionMade(5)
}

func TestInstallPrintsOneEventALineHoweverItFails(t *testing.T) {
	t.Parallel()
	d := makeNewDirectory(t)
	for _, c := range []struct {
		flags []string
		kinds string
	}{
		{[]string{"--memory", "much"}, "error"},
		{[]string{"--max-booting", "0"}, "stage-began error"},
		{nil, "stage-began findings stage-ended plan error"},
		{[]string{"--yes"}, "stage-began findings stage-ended plan stage-began stage-ended stage-began error"},
	} {
		var kinds []string
		for line := range strings.Lines(d.install(append([]string{"--json"}, c.flags...)...).Stdout) {
			var event struct{ Event string }
			d.Must(json.Unmarshal([]byte(line), &event))
			if event.Event != "message" {
				kinds = append(kinds, event.Event)
			}
		}
		if got := strings.Join(kinds, " "); got != c.kinds {
			t.Errorf("%q: the events are %s, and not %s", c.flags, got, c.kinds)
		}
	}
}
