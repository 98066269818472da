package installer

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/secret"
	standin "github.com/metalstrap/metalstrap/test/lab/installer"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func TestMain(m *testing.M) { standin.Main(m) }

const testConfig = "metadata: {name: lab}\n"

// directory is an install directory in which the user has run 'create manifests'.
type directory struct {
	t       *testing.T
	path    string
	program Program
}

func newDirectory(t *testing.T) directory {
	stand := standin.New(t, standin.Settings{ReleaseImage: "127.0.0.1:1/release:1"})
	d := directory{t, t.TempDir(), Program{Path: stand.Path, Say: func(string) {}}}
	d.write(configFile, testConfig)
	must.Run(t, stand.Path, "create", "manifests", "--dir", d.path)
	return d
}

func (d directory) write(name, text string) { must.Write(d.t, filepath.Join(d.path, name), text) }

func (d directory) create(config string) error {
	manifests, err := ReadManifests(d.path)
	if err != nil {
		return err
	}
	work := filepath.Join(d.t.TempDir(), "work")
	if err := d.program.CreateIgnition(d.t.Context(), work, secret.New(config), manifests); err != nil {
		return err
	}
	_, err = SetAside(d.path, d.t.TempDir())
	return errors.Join(err, Publish(work, d.path))
}

func TestTheUsersChangesToTheManifestsReachEachNewCluster(t *testing.T) {
	d := newDirectory(t)
	first, err := readState(d.path)
	must.Succeed(t, err)
	d.write("openshift/99_infra.yaml", "name: "+first.InfraID+"-infra\n")
	d.write(standin.MachineSetManifest, "name: "+first.InfraID+"-worker-0\nreplicas: 0\n")
	must.Succeed(t, os.Remove(filepath.Join(d.path, standin.SchedulerManifest)))
	before, err := readFolders(d.path, manifestFolders()...)
	must.Succeed(t, err)
	seenCAs := map[string]bool{string(before[standin.CAManifest]): true}

	for _, config := range []string{testConfig, testConfig + "fips: true\n"} {
		must.Succeed(t, d.create(config))
		got, infraID := standin.Manifests(t, d.path), standin.InfraID(t, d.path)
		for name, want := range map[string]string{
			"openshift/99_infra.yaml":  "name: " + infraID + "-infra\n",
			standin.MachineSetManifest: "name: " + infraID + "-worker-0\nreplicas: 0\n",
			standin.SchedulerManifest:  "",
			standin.ConfigManifest:     config,
		} {
			if got[name] != want {
				t.Errorf("%s is %q, and not %q", name, got[name], want)
			}
		}
		if seenCAs[got[standin.CAManifest]] {
			t.Error("the cluster has an earlier one's CA")
		}
		seenCAs[got[standin.CAManifest]] = true
	}
	after, err := readFolders(d.path, manifestFolders()...)
	if err != nil || !maps.EqualFunc(before, after, func(a, b []byte) bool { return string(a) == string(b) }) {
		t.Errorf("the user's folders have changed: %v", err)
	}
}

func TestManifestsThatCannotBeCarriedOverAreRefused(t *testing.T) {
	for want, change := range map[string]func(directory){
		"you edited " + standin.CAManifest: func(d directory) { d.write(standin.CAManifest, "edited") },
		"Keep only your own files":         func(d directory) { d.write(stateFile, "{}") },
	} {
		d := newDirectory(t)
		change(d)
		if err := d.create(testConfig); !errors.Is(err, ErrInvalidInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestTheReleaseIsTheOneThatTheInstallerWillUse(t *testing.T) {
	program := newDirectory(t).program
	for override, want := range map[string]string{"": "127.0.0.1:1/release:1", "127.0.0.1:1/own:2": "127.0.0.1:1/own:2"} {
		t.Setenv(releaseOverride, override)
		if got, err := program.Release(t.Context()); got != want || err != nil {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
	program.Path = "/bin/true"
	t.Setenv(releaseOverride, "")
	if _, err := program.Release(t.Context()); err == nil {
		t.Error("a program that prints nothing passes for the installer")
	}
}

func TestLogLinesAreReadWithAndWithoutQuotes(t *testing.T) {
	for line, want := range map[string]string{
		`level=info msg=API v1.33 up`:          "info: API v1.33 up",
		`level=fatal msg="no \"ssh\" key"`:     `fatal: no "ssh" key`,
		`release image registry.test/ocp:4.20`: ": release image registry.test/ocp:4.20",
	} {
		if level, message := parseLine(line); level+": "+message != want {
			t.Errorf("%s gives %q and %q", line, level, message)
		}
	}
}

func TestASecretThatTheInstallerQuotesIsMasked(t *testing.T) {
	script := filepath.Join(t.TempDir(), "installer")
	must.Write(t, script, "#!/bin/sh\necho 'level=error msg=proxy: Invalid value: http://u:canary@10.128.0.1'\nexit 3\n")
	must.Succeed(t, os.Chmod(script, 0o700))
	var said string
	program := Program{Path: script, Secrets: []secret.String{secret.New("canary")}}
	program.Say = func(text string) { said += text }
	err := program.WaitForBootstrap(t.Context(), t.TempDir())
	said += err.Error()
	if strings.Contains(said, "canary") || strings.Count(said, "Invalid value") != 2 {
		t.Errorf("it said %s", said)
	}
}
