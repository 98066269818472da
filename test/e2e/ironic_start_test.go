package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/component"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// withAlteredIronic runs the shell commands in prepare before the real Ironic. Its config file is "$2".
func withAlteredIronic(t *testing.T, hosts []*rig.Host, prepare string) *rig.Test {
	bin, err := component.IronicBin()
	must.Succeed(t, err)
	wrappers := t.TempDir()
	must.Write(t, filepath.Join(wrappers, "ironic"), fmt.Sprintf("#!/bin/sh\n%s\nexec '%s/ironic' \"$@\"\n", prepare, bin))
	path := strings.Join([]string{wrappers, bin, os.Getenv("PATH")}, ":")
	return rig.ForTest(t, rig.Options{Hosts: hosts, Env: []string{"PATH=" + path}})
}

// Debian 13's Ironic ends at this fault. One that forks stays, and starts its worker again without end.
func TestAnIronicThatCannotStartIsReportedWithItsLastException(t *testing.T) {
	t.Parallel()
	r := withAlteredIronic(t, rig.Hosts(1, 0), `sed -i 's/^enabled_boot_interfaces = /&missing,/' "$2"`)
	if code := r.ServeToEnd(); code != 1 {
		t.Errorf("the exit code is %d", code)
	}
	must.Contain(t, r.Log(), "Ironic won't start", "its last exception was ironic.common.exception.DriverNotFound",
		"entrypoint: missing")
	if left := r.Children(); len(left) > 0 {
		t.Errorf("these still run: %v", left)
	}
	r.Must(r.Host("m0").CheckUntouched())
}

func TestAnIronicThatStartsSlowlyIsReportedAndWaitedFor(t *testing.T) {
	t.Parallel()
	gate := filepath.Join(t.TempDir(), "gate")
	must.Succeed(t, syscall.Mkfifo(gate, 0o600))
	r := withAlteredIronic(t, rig.Hosts(1, 0), fmt.Sprintf("read -r _ <'%s'", gate))
	r.Serve()
	r.AwaitStatus("the slow start to be named", func(status rig.Status) bool {
		return strings.Contains(status.JSON, `"ironic-start-slow"`)
	})
	must.Write(t, gate, "\n")
	r.Await("Ironic to be ready", func() bool { return strings.Contains(r.Log(), "Ironic is ready") })
	if strings.Contains(r.Log(), "starting Ironic again") {
		t.Error("the slow start was given up")
	}
}
