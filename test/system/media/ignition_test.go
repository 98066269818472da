//go:build system

package media_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/test/lab/firstboot"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

// liveRoot is as much of a live system as Ignition needs.
func liveRoot(t *testing.T) string {
	root := t.TempDir()
	for name, content := range map[string]string{
		"etc/selinux/config": "SELINUXTYPE=targeted\n",
		"etc/passwd":         "core:x:1000:1000::/home/core:/bin/sh\n",
		"etc/group":          "core:x:1000:\n",
		"etc/chrony.conf":    "makestep 1.0 3",
		"etc/hosts":          "::1 localhost",
		"home/core/.profile": "",
		"usr/bin/podman":     "",
		"bin/sh":             "",
		"bin/bash":           "",
		"usr/bin/curl":       "",
	} {
		must.Write(t, filepath.Join(root, name), content)
	}
	// Ignition writes the SSH keys as that user.
	must.Succeed(t, os.Chmod(filepath.Dir(root), 0o755))
	must.Succeed(t, os.Chown(root+"/home/core", 1000, 1000))
	return root
}

func applyIgnition(t *testing.T, config, root string) {
	t.Helper()
	must.Succeed(t, firstboot.Apply(t, config, root, false))
}

func TestRealIgnitionAppliesAHostsConfig(t *testing.T) {
	const key = `ssh-ed25519 AAAA "a $comment" with %odd\ text`
	// Some sites paste in every public CA along with their own.
	bundle := must.Read(t, "/etc/ssl/certs/ca-certificates.crt")
	config := installconfig.Config{SSHKeys: []string{key}, NTPServers: []string{"::1"}, TrustBundle: bundle}
	iso := hostISO(t, labISO(t), false, config)
	root := liveRoot(t)
	applyIgnition(t, unpackArchive(t, iso)+"/config.ign", root)

	wantFile(t, root+"/etc/ironic-python-agent.conf", 0o644, "\napi_url = https://[::1]:6385\n")
	wantFile(t, root+"/etc/ironic-ca.crt", 0o644, "our CA\n")
	wantFile(t, root+"/etc/pki/ca-trust/source/anchors/ca.crt", 0o644, bundle)
	wantFile(t, root+"/etc/NetworkManager/system-connections/eno1.nmconnection", 0o600, "192.0.2.10/24")
	wantFile(t, root+"/etc/chrony.conf", 0o755, "makestep 1.0 3\nserver ::1 iburst\n")
	wantFile(t, root+"/etc/hosts", 0o755, "::1 localhost\n::1 metalstrap.internal\n")
	wantFile(t, root+"/home/core/.ssh/authorized_keys.d/ignition", 0o600, key+"\n")
	wantFile(t, root+"/etc/systemd/system-preset/20-ignition.preset", 0o644, "enable ironic-agent.service\n")

	wantFile(t, root+"/etc/mdadm.conf", 0o644, "\nAUTO -all\n")
	if target, err := os.Readlink(root + "/etc/systemd/system/coreos-populate-lvmdevices.service"); target != os.DevNull {
		t.Errorf("the unit that activates LVM is not masked: %v", err)
	}

	must.Run(t, "shellcheck", root+"/etc/NetworkManager/dispatcher.d/01-hostname", root+"/etc/catch-up-clock.sh")
	firstboot.ExpectSoundUnits(t, root, "ironic-agent.service", "root-on-cd.service",
		"metalstrap-probe.service", "metalstrap-requests.service")
}
