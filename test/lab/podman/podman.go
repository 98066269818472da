// Package podman gives a test a real podman with a storage of its own, and the lab's Ironic image. It takes root.
package podman

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/component"
	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

// In these, %[1]s is the folder with the programs, and %[2]s the test's own.
const (
	wrapper = `#!/bin/sh
export CONTAINERS_CONF='%[2]s/containers.conf' CONTAINERS_STORAGE_CONF='%[2]s/storage.conf'
export CONTAINERS_REGISTRIES_CONF=/dev/null PATH="%[1]s:$PATH"
exec podman "$@"
`
	// crun refuses a machine that has both kinds of cgroups, and the machine may have no systemd.
	engineConfig = `[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
conmon_path = ["%[1]s/conmon"]
tmp_dir = "%[2]s/tmp"
image_copy_tmp_dir = "%[2]s"
[engine.runtimes]
runc = ["%[1]s/runc"]
[network]
network_config_dir = "%[2]s/networks"
`
	storageConfig = `[storage]
driver = "overlay"
graphroot = "%[2]s/storage"
runroot = "%[2]s/run"
[storage.options.overlay]
skip_mount_home = "true"
`
)

// Podman is a podman that shares no image or container with the machine's.
type Podman struct {
	bin string
	t   testing.TB
}

// New returns a podman whose containers and images are removed when the test ends.
func New(t testing.TB) *Podman {
	t.Helper()
	programs, err := component.PodmanBin()
	must.Succeed(t, err)
	// The path of a test's own folder is too long for podman's sockets.
	dir, err := os.MkdirTemp("", "lab-podman-")
	must.Succeed(t, err)
	p := &Podman{bin: filepath.Join(dir, "bin"), t: t}
	for name, format := range map[string]string{
		"bin/podman": wrapper, "containers.conf": engineConfig, "storage.conf": storageConfig,
	} {
		must.Write(t, filepath.Join(dir, name), fmt.Sprintf(format, programs, dir))
	}
	t.Cleanup(func() {
		p.Run("rm", "--all", "--force", "--time", "0")
		must.Succeed(t, os.RemoveAll(dir))
	})
	return p
}

// Env returns the variables with which the daemon finds this podman and no Ironic, and starts it directly.
func (p *Podman) Env() []string {
	return []string{"PATH=" + p.bin + ":/usr/sbin:/usr/bin", "INVOCATION_ID="}
}

// Run runs a podman command, and returns its standard output.
func (p *Podman) Run(arguments ...string) string {
	p.t.Helper()
	var complaints strings.Builder
	cmd := exec.Command(filepath.Join(p.bin, "podman"), arguments...)
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		p.t.Fatalf("podman %q: %v\n%s", arguments, err, &complaints)
	}
	return string(output)
}

// Containers returns the names of all containers, whether or not they run.
func (p *Podman) Containers() []string {
	p.t.Helper()
	return strings.Fields(p.Run("ps", "--all", "--format", "{{.Names}}"))
}

// Running returns the ID of the running container whose name starts with prefix, or "".
func (p *Podman) Running(prefix string) string {
	p.t.Helper()
	return strings.TrimSpace(p.Run("ps", "--quiet", "--filter", "name=^"+prefix))
}

// IronicImage returns an image of Debian's Ironic, dnsmasq and iPXE, at the paths that OpenShift's has them.
func IronicImage(t testing.TB) depot.Image {
	t.Helper()
	programs, err := component.PodmanBin()
	must.Succeed(t, err)
	var layers []depot.Layer
	for _, number := range []string{"1", "2"} {
		base := filepath.Join(programs, "..", "image", number)
		packed, err := os.ReadFile(base + ".tar.gz")
		must.Succeed(t, err)
		layers = append(layers, depot.Layer{Packed: packed, PlainSum: strings.TrimSpace(must.Read(t, base+".sha256"))})
	}
	return depot.NewImageOfLayers("x86_64", layers...)
}
