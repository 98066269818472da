// Package firstboot has Debian's Ignition apply a config to a folder, and systemd judge the units there.
package firstboot

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/must"
)

// Apply gives Ignition the root for everything that it writes, and never runs its disks stage.
// The root needs etc/selinux/config. Unless online, a config that needs the network is an error.
func Apply(t testing.TB, config, root string, online bool) error {
	if !filepath.IsAbs(root) || filepath.Clean(root) == "/" {
		return fmt.Errorf("%q is no folder of the test's own", root)
	}
	scratch := t.TempDir()
	fetch := "fetch-offline"
	if online {
		fetch = "fetch"
	}
	// There is no SELinux to relabel for.
	if err := os.WriteFile(scratch+"/setfiles", []byte("#!/bin/sh\ncat >/dev/null\n"), 0o755); err != nil {
		return err
	}
	for _, stage := range []string{fetch, "files"} {
		command := exec.CommandContext(t.Context(), "/usr/lib/dracut/modules.d/30ignition/ignition",
			"-root", root, "-platform", "file", "-stage", stage, "-log-to-stdout",
			"-config-cache", scratch+"/cache", "-state-file", scratch+"/state", "-neednet", scratch+"/neednet")
		command.Env = []string{"IGNITION_CONFIG_FILE=" + config, "PATH=" + scratch + ":/usr/sbin:/usr/bin"}
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("Ignition's %s stage: %w\n%.20000s", stage, err, output)
		}
		if _, err := os.Stat(scratch + "/neednet"); err == nil {
			return fmt.Errorf("%s needs the network", config)
		}
	}
	return nil
}

// NewRoot is as much of a machine as Ignition and systemd-analyze need.
func NewRoot(t testing.TB) string {
	root := t.TempDir()
	must.Write(t, root+"/etc/selinux/config", "SELINUXTYPE=targeted\n")
	must.Write(t, root+"/usr/bin/systemctl", "")
	return root
}
