package process

import (
	"os"
	"slices"
)

// Container is a program from a container image, run by podman on the host's network.
type Container struct {
	Name  string
	Image string
	// AuthFile holds the registry credentials. It is optional.
	AuthFile string
	// Mounts are folders that appear at the same path inside.
	Mounts []string
	// Capabilities are added to podman's default ones, as "NET_ADMIN".
	Capabilities []string
	Command      []string
}

// Spec returns the child that runs the container.
func (c Container) Spec() Spec {
	name := "metalstrap-" + c.Name
	podman := []string{
		"podman", "run", "--rm", "--replace", "--name", name, "--network", "host", "--user", "0",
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
	podman = slices.Concat(podman, []string{"--", c.Image}, c.Command[1:])

	if os.Getenv("INVOCATION_ID") == "" || os.Geteuid() != 0 {
		return Spec{Name: c.Name, Path: podman[0], Args: podman[1:], Cleanup: []string{"podman", "rm", "--force", "--ignore", name}}
	}
	// Rootful podman can't run inside our unit's sandbox, so it gets a unit of its own.
	return Spec{
		Name: c.Name,
		Path: "systemd-run",
		Args: slices.Concat([]string{
			"--unit", name, "--collect", "--quiet", "--pipe", "--wait",
			"--property", "Delegate=yes", "--property", "KillMode=mixed", "--",
		}, podman),
		Cleanup: []string{"systemctl", "stop", name + ".service"},
	}
}
