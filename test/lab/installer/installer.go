// Package installer stands in for openshift-install, which needs a real release and a real cluster.
//
// It has the real one's commands, files, messages and exit codes, and its dangers too. It deletes the config and the
// manifests that it reads, discards manifests that lie beside a config, reuses the certificates in its state file,
// and prints kubeadmin's password. The program is the test binary under another name, so TestMain must call Main.
package installer

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

// The commands, as Successes, Hold and Fail name them.
const (
	CreateManifests   = "manifests"
	CreateIgnition    = "ignition-configs"
	BootstrapComplete = "bootstrap-complete"
	InstallComplete   = "install-complete"
)

const (
	// Password is kubeadmin's.
	Password = "kubeadmin-canary-8c2e"
	// ConsoleURL is what a finished install prints.
	ConsoleURL = "https://console-openshift-console.apps.lab.test"

	programName  = "openshift-install"
	settingsFile = "settings.json"
	callsFile    = "calls"
)

// Settings say what the stand-in makes.
type Settings struct {
	ReleaseImage string
	// Kubeconfig is the file that becomes auth/kubeconfig. By default that leads to a closed loopback port.
	Kubeconfig string
	// Age dates the certificates back.
	Age time.Duration
	// Files and Units are added to bootstrap.ign. The units are in Ignition's own form.
	Files map[string]string
	Units []map[string]any
}

// Program is one stand-in, with a folder of its own.
type Program struct {
	Path string
	t    testing.TB
}

// New makes a stand-in that lasts until the test ends.
func New(t testing.TB, settings Settings) *Program {
	t.Helper()
	p := &Program{Path: filepath.Join(t.TempDir(), programName), t: t}
	self, err := os.Executable()
	must.Succeed(t, err)
	must.Succeed(t, os.Symlink(self, p.Path))
	p.Set(settings)
	return p
}

func (p *Program) file(name string) string { return filepath.Join(filepath.Dir(p.Path), name) }

// Set replaces the settings.
func (p *Program) Set(settings Settings) {
	text, err := json.Marshal(settings)
	must.Succeed(p.t, err)
	must.Write(p.t, p.file(settingsFile), string(text))
}

// Hold makes a command stop halfway until Mend: a create once it has consumed its input, and before it has written all.
func (p *Program) Hold(command string) {
	must.Succeed(p.t, os.RemoveAll(p.file(command+".held")))
	must.Write(p.t, p.file(command+".hold"), "")
}

// AwaitHeld waits until the command has stopped there.
func (p *Program) AwaitHeld(command string) {
	p.t.Helper()
	must.Await(p.t, "the installer to be halfway through "+command, func() bool {
		return os.Remove(p.file(command+".held")) == nil
	})
}

// Fail makes a command fail until Mend: a create refuses the config, and a wait times out.
func (p *Program) Fail(command string) { must.Write(p.t, p.file(command+".fail"), "") }

// Mend undoes Hold and Fail.
func (p *Program) Mend(command string) {
	for _, suffix := range []string{".hold", ".fail"} {
		must.Succeed(p.t, os.RemoveAll(p.file(command+suffix)))
	}
}

// Successes counts the runs of a command that have ended well.
func (p *Program) Successes(command string) int {
	text, _ := os.ReadFile(p.file(callsFile))
	return strings.Count(string(text), command+"\n")
}
