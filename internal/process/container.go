package process

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"slices"
	"strings"
)

//go:embed relay.sh
var relayScript string

// Container is a program from a container image, run by podman on the host's network.
type Container struct {
	Name string
	// Image must be in podman's storage already.
	Image string
	// Mounts are folders that appear at the same path inside. There is at least one, and the first is
	// this container's alone.
	Mounts []string
	// Capabilities are added to podman's default ones, as "NET_ADMIN".
	Capabilities []string
	Command      []string
}

// Spec returns the child that runs the container.
func (c Container) Spec() Spec {
	if inSandbox() {
		return c.inOwnUnit()
	}
	return c.asOurChild()
}

// Podman returns the child for a podman command that starts no container. The folder is one of the
// install's own, beside which a named pipe may be made.
func Podman(folder string, arguments ...string) Spec {
	spec := Spec{Path: "podman", Args: arguments}
	if inSandbox() {
		spec = podmanInOwnUnit(arguments[0], folder, arguments)
	}
	spec.Name = "podman " + arguments[0]
	return spec
}

// inSandbox reports whether we are a system service, whose sandbox rootful podman can't run in.
func inSandbox() bool { return os.Getenv("INVOCATION_ID") != "" && os.Geteuid() == 0 }

func (c Container) asOurChild() Spec {
	return Spec{Name: c.Name, Path: "podman", Args: c.arguments(), detached: detached{podmanContainer, c.fullName()}}
}

func (c Container) inOwnUnit() Spec {
	// With split, the container stays in the unit's cgroup, and so can't outlive it.
	return podmanInOwnUnit(c.Name, c.Mounts[0], c.arguments("--cgroups", "split"))
}

func (c Container) fullName() string { return "metalstrap-" + uniqueName(c.Name, c.Mounts[0]) }

// uniqueName keeps two installs on one machine from replacing each other's containers.
func uniqueName(name, folder string) string {
	sum := sha256.Sum256([]byte(folder))
	return fmt.Sprintf("%s-%x", name, sum[:4])
}

func (c Container) arguments(options ...string) []string {
	arguments := []string{
		"run", "--rm", "--replace", "--pull", "never", "--name", c.fullName(), "--network", "host", "--user", "0",
		// Relabelling the mounts instead would lock the daemon's own unit out of them.
		"--security-opt", "label=disable",
		"--http-proxy=false", "--log-driver", "none", "--entrypoint", c.Command[0],
	}
	for _, capability := range c.Capabilities {
		arguments = append(arguments, "--cap-add", capability)
	}
	for _, folder := range c.Mounts {
		arguments = append(arguments, "--volume", folder+":"+folder)
	}
	return slices.Concat(arguments, options, []string{"--", c.Image}, c.Command[1:])
}

// podmanInOwnUnit has systemd run podman. Its output comes back through a named pipe: SELinux refuses the
// descriptors that systemd-run --pipe sends, and the system log would get it with its secrets.
func podmanInOwnUnit(name, folder string, arguments []string) Spec {
	unit := "metalstrap-podman-" + uniqueName(name, folder) + ".service"
	pipe := folder + ".pipe"
	spec := Spec{Name: name, Path: "sh", detached: detached{systemdUnit, unit}}
	spec.Args = []string{
		"-c", relayScript, "relay", pipe,
		"systemd-run", "--unit", unit, "--collect", "--quiet", "--wait",
		"--property", "Delegate=yes", "--property", "KillMode=mixed", "--property", "TimeoutStopSec=10", "--",
	}
	for _, word := range slices.Concat([]string{"/bin/sh", "-c", `exec podman "$@" 1<>"$0" 2>&1`, pipe}, arguments) {
		// systemd would expand variables.
		spec.Args = append(spec.Args, strings.ReplaceAll(word, "$", "$$"))
	}
	return spec
}
