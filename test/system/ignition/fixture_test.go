//go:build system

// Package ignition_test gives what 'metalstrap ignition' writes to real Ignition and systemd's tools.
package ignition_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/firstboot"
	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/lab/stock"
)

// stockRig is an install directory with a master, a worker and a stock bootstrap.ign.
func stockRig(t *testing.T) *rig.Test {
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 1)})
	r.Must(r.WriteFile("bootstrap.ign", stock.Ignition(stock.Options{
		ReleaseImage: r.Depot.ReleaseImage,
		Masters:      map[string]string{"m0": "52:54:00:00:00:01"},
		Workers:      map[string]string{"w0": "52:54:00:00:00:02"},
	})))
	return r
}

// newRoot is as much of a machine as Ignition and systemd-analyze need.
func newRoot(t *testing.T) string {
	root := t.TempDir()
	write(t, root+"/etc/selinux/config", "SELINUXTYPE=targeted\n")
	write(t, root+"/usr/lib/systemd/system/sysinit.target", "[Unit]\n")
	write(t, root+"/usr/bin/systemctl", "")
	return root
}

func applied(t *testing.T, config string) (root string) {
	t.Helper()
	root = newRoot(t)
	must(t, firstboot.Apply(t, config, root, true))
	return root
}

func verify(t *testing.T, root string, units ...string) {
	t.Helper()
	if output := run(t, "systemd-analyze", append([]string{"verify", "--recursive-errors=no", "--root", root}, units...)...); output != "" {
		t.Errorf("systemd complains:\n%s", output)
	}
}

// sourced starts a script with the VM's settings. A shell reads that quoting as systemd does.
func sourced(root, script string) []string {
	return []string{"-c", `set -a; . "$0/etc/metalstrap/serve.env"; ` + script, root}
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, output)
	}
	return string(output)
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func write(t *testing.T, path, text string) {
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o755))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	if info.Mode().Perm() != want {
		t.Errorf("%s has the mode %o, want %o", path, info.Mode().Perm(), want)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
