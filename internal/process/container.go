package process

import (
	_ "embed"
	"os"
	"slices"
	"strings"
)

//go:embed relay.sh
var relayScript string

// Container is a program from a container image, run by podman on the host's network.
type Container struct {
	Name  string
	Image string
	// AuthFile holds the registry credentials. It is optional.
	AuthFile string
	// Mounts are folders that appear at the same path inside. To be run, it needs at least one.
	Mounts []string
	// Capabilities are added to podman's default ones, as "NET_ADMIN".
	Capabilities []string
	Command      []string
}

// Spec returns the child that runs the container.
func (c Container) Spec() Spec {
	if os.Getenv("INVOCATION_ID") != "" && os.Geteuid() == 0 {
		return c.inOwnUnit()
	}
	podman := c.podman()
	return Spec{Name: c.Name, Path: podman[0], Args: podman[1:], Cleanup: []string{"podman", "rm", "--force", "--ignore", c.name()}}
}

func (c Container) name() string { return "metalstrap-" + c.Name }

func (c Container) podman(options ...string) []string {
	podman := []string{
		"podman", "run", "--rm", "--replace", "--name", c.name(), "--network", "host", "--user", "0",
		// Relabelling the mounts instead would lock the daemon's own unit out of them.
		"--security-opt", "label=disable",
		"--http-proxy=false", "--log-driver", "none", "--entrypoint", c.Command[0],
	}
	if c.AuthFile != "" {
		podman = append(podman, "--authfile", c.AuthFile)
	}
	for _, capability := range c.Capabilities {
		podman = append(podman, "--cap-add", capability)
	}
	for _, folder := range c.Mounts {
		podman = append(podman, "--volume", folder+":"+folder)
	}
	return slices.Concat(podman, options, []string{"--", c.Image}, c.Command[1:])
}

// inOwnUnit is for rootful podman, which can't run inside our unit's sandbox. Its output comes back through
// a named pipe: SELinux refuses the descriptors that systemd-run --pipe sends, and the journal would get it unredacted.
func (c Container) inOwnUnit() Spec {
	unit := "metalstrap-podman-" + c.Name + ".service"
	spec := Spec{Name: c.Name, Path: "sh", Cleanup: []string{"systemctl", "stop", unit}}
	if len(c.Mounts) == 0 {
		return spec
	}
	pipe := c.Mounts[0] + ".pipe"
	spec.Args = []string{
		"-c", relayScript, "relay", pipe,
		"systemd-run", "--unit", unit, "--collect", "--quiet", "--wait",
		"--property", "Delegate=yes", "--property", "KillMode=mixed", "--property", "TimeoutStopSec=10", "--",
	}
	// With split, the container stays in the unit's cgroup, and so can't outlive it.
	podman := c.podman("--cgroups", "split")
	for _, word := range slices.Concat([]string{"/bin/sh", "-c", `exec "$@" 1<>"$0" 2>&1`, pipe}, podman) {
		// systemd would expand variables.
		spec.Args = append(spec.Args, strings.ReplaceAll(word, "$", "$$"))
	}
	return spec
}
