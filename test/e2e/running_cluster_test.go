package e2e

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// liveCluster is a finished install whose state folder is not the default one, and whose cluster has its Node.
type liveCluster struct {
	*rig.Test
	stateDir string
}

// All the cases share one install. None of them may write to its BMC or its disk.
func TestPromise2ARunningClusterIsNotOverwrittenWithoutReinstall(t *testing.T) {
	t.Parallel()
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 0)})
	api := cluster.ForTest(t, cluster.Options{}, r.Kubeconfig())
	live := liveCluster{r, filepath.Join(r.Root, "first state")}
	r.Run("serve", "--exit-when-done", "--state-dir", live.stateDir).Expect(t, 0)
	r.ExpectInstalled()
	r.Must(api.AddNode(t.Context(), "m0"))
	journal := must.Read(t, live.journal())

	for _, test := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"predictions", live.predictions},
		{"forget", live.forgetTooLate},
		{"regenerated directory", live.regeneratedDirectory},
		{"another state folder", live.anotherStateFolder},
		{"a copy of the directory", live.copiedDirectory},
		{"variable", live.reinstallVariable},
		{"port taken", live.reinstallWithThePortTaken},
	} {
		t.Run(test.name, func(t *testing.T) {
			bmcWrites, diskWrites := r.BMCWrites(), len(r.Hosts[0].History().Writes)
			t.Cleanup(func() {
				if now := len(r.Hosts[0].History().Writes); r.BMCWrites() != bmcWrites || now != diskWrites {
					t.Errorf("the running host got %d BMC writes and %d disk writes", r.BMCWrites()-bmcWrites, now-diskWrites)
				}
				if must.Read(t, live.journal()) != journal {
					t.Error("the journal has changed")
					must.Write(t, live.journal(), journal)
				}
			})
			test.run(t)
		})
	}

	r.Must(api.Reset(t.Context()))
	r.Must(api.AddNode(t.Context(), "m0"))
	r.Run("serve", "--exit-when-done", "--reinstall").Expect(t, 0)
	if installs := len(r.Hosts[0].History().FinishedInstalls()); installs != 2 {
		t.Errorf("after --reinstall, the host has had %d installs", installs)
	}
	live.serve().Expect(t, 2, "was replaced by a later one")
}

func (l liveCluster) journal() string { return filepath.Join(l.stateDir, "journal.json") }

// serve runs the daemon to its end with the install's own state folder.
func (l liveCluster) serve(flags ...string) rig.Result {
	return l.Run(append([]string{"serve", "--exit-when-done", "--state-dir", l.stateDir}, flags...)...)
}

func (l liveCluster) predictions(t *testing.T) {
	l.Run("preflight", "--state-dir", l.stateDir, "--skip-check", "free-space").Expect(t, 0, "installed already")
	l.Run("validate", "--state-dir", l.stateDir).Expect(t, 0, "0 to install, 1 installed already")
	l.Run("validate").Expect(t, 2, "knows of an install of m0")
	l.Run("preflight", "--json").Expect(t, 1, `"cause": "journal-refused"`)
	l.Run("preflight", "--reinstall", "--wipe-all-disks", "--skip-check", "free-space").Expect(t, 0, "WIPE EVERY DISK")
}

func (l liveCluster) forgetTooLate(t *testing.T) {
	m0 := l.Hosts[0]
	defer func() {
		m0.MAC = ""
		l.Must(l.WriteConfig())
		l.serve().Expect(t, 0)
	}()
	m0.MAC = m0.Spec.NICs[1].MAC
	l.Must(l.WriteConfig())
	l.serve("--forget", m0.BootMAC()).Expect(t, 2, "under another of its NICs")
	m0.MAC = "02:00:00:00:00:77"
	l.Must(l.WriteConfig())
	l.serve("--forget", m0.BootMAC()).Expect(t, 2, "too late")
}

func (l liveCluster) regeneratedDirectory(t *testing.T) {
	metadata := must.Read(t, filepath.Join(l.Dir, "metadata.json"))
	defer func() { l.Must(l.WriteFile("metadata.json", metadata)) }()
	l.Must(l.WriteFile("metadata.json", strings.ReplaceAll(metadata, rig.InfraID, "lab-again")))
	if result := l.Run("status", "--state-dir", l.stateDir); strings.Contains(result.Stdout, "done") {
		t.Errorf("status speaks of the old cluster: %s", result)
	}
	if result := l.serve().Expect(t, 2, "another cluster", "--reinstall"); strings.Contains(result.Stderr, "--state-dir") {
		t.Errorf("the advice leads to the same error: %s", result)
	}
}

func (l liveCluster) anotherStateFolder(t *testing.T) {
	l.Run("serve", "--exit-when-done").Expect(t, 2, "knows of an install of m0", "--state-dir '"+l.stateDir+"'")
}

func (l liveCluster) copiedDirectory(t *testing.T) {
	copied := t.TempDir()
	must.Run(t, "sh", "-c", `cp -r "$0"/* "$1"`, l.Dir, copied)
	l.Run("serve", "--exit-when-done", "--dir", copied).Expect(t, 2, "knows of an install of m0")

	// With no trace of a journal, only the cluster can tell.
	l.Must(os.Remove(filepath.Join(copied, "metalstrap-state.json")))
	l.Run("serve", "--exit-when-done", "--dir", copied, "--take-over", "all").Expect(t, 2, "is running, and has m0")
	l.Run("preflight", "--dir", copied, "--take-over", "all", "--json").Expect(t, 1, `"cause": "cluster-running"`)
	l.Run("ignition", "--dir", copied, "--output", copied+"/out.ign", "--binary", rig.EmptyBinary(t)).
		Expect(t, 2, "is running, and has m0")
}

func (l liveCluster) reinstallVariable(t *testing.T) {
	defer func(before []string) { l.Env = before }(l.Env)
	l.Env = append(l.Env, "METALSTRAP_REINSTALL=true")
	l.serve().Expect(t, 2, "METALSTRAP_REINSTALL is set")
}

func (l liveCluster) reinstallWithThePortTaken(t *testing.T) {
	taken, err := net.Listen("tcp", strings.TrimPrefix(l.StatusURL(), "http://"))
	must.Succeed(t, err)
	for range 2 {
		l.serve("--reinstall").Expect(t, 1, "address already in use")
	}
	must.Succeed(t, taken.Close())
	l.serve().Expect(t, 0)
}
