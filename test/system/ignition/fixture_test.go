//go:build system

// Package ignition_test gives what 'metalstrap ignition' writes to real Ignition and systemd's tools.
package ignition_test

import (
	"io/fs"
	"os"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/firstboot"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/lab/stock"
)

// stockRig is an install directory with a master, a worker and a stock bootstrap.ign.
func stockRig(t *testing.T) *rig.Test {
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 1)})
	r.Must(r.WriteFile("bootstrap.ign", stock.Ignition(stock.Options{
		ReleaseImage:  r.Depot.ReleaseImage,
		InstallConfig: must.Read(t, r.Dir+"/install-config.yaml"),
	})))
	return r
}

func applied(t *testing.T, config string) (root string) {
	t.Helper()
	root = firstboot.NewRoot(t)
	must.Succeed(t, firstboot.Apply(t, config, root, true))
	return root
}

// sourced starts a script with the VM's settings. A shell reads that quoting as systemd does.
func sourced(root, script string) []string {
	return []string{"-c", `set -a; . "$0/etc/metalstrap/serve.env"; ` + script, root}
}

func wantMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	info, err := os.Stat(path)
	must.Succeed(t, err)
	if info.Mode().Perm() != want {
		t.Errorf("%s has the mode %o, want %o", path, info.Mode().Perm(), want)
	}
}
