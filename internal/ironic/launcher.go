package ironic

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/process"
)

// Launcher is how Ironic's programs are started on this machine.
type Launcher struct {
	// Program is the ironic on PATH. It is empty when Ironic comes from an image.
	Program string
	// HasIPMITool says whether hosts with IPMI can be managed.
	HasIPMITool bool
	// Image must be set where Program is empty, to what Image.Pull returns.
	Image string
}

// FindLauncher prefers Ironic on PATH to the release's image under podman.
func FindLauncher() (Launcher, error) {
	if program, err := exec.LookPath("ironic"); err == nil && onPath("ironic-dbsync") {
		return Launcher{Program: program, HasIPMITool: onPath("ipmitool")}, nil
	}
	if onPath("podman") {
		return Launcher{HasIPMITool: true}, nil
	}
	return Launcher{}, errors.New("Ironic can't be started: put ironic and ironic-dbsync on PATH, " +
		"install podman to run the release's image, or name a running Ironic with --ironic-url")
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// NeedsImage reports whether Ironic comes from the release's image.
func (l Launcher) NeedsImage() bool { return l.Program == "" }

func (l Launcher) String() string {
	if l.NeedsImage() {
		return "the release's Ironic image, under podman"
	}
	return l.Program
}

func (l Launcher) spec(folders []string, command ...string) process.Spec {
	spec := process.Spec{Path: command[0], Args: command[1:]}
	if l.NeedsImage() {
		spec = process.Container{Name: "ironic", Image: l.Image, Mounts: folders, Command: command}.Spec()
	}
	spec.Name, spec.Env = command[0], environment()
	return spec
}

// environment leaves out what would send Ironic through a proxy, override its config,
// or let it speak for us to systemd.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		return strings.HasSuffix(name, "_PROXY") || strings.HasPrefix(name, "OS_") ||
			strings.HasPrefix(name, "METALSTRAP_") || name == "NOTIFY_SOCKET"
	})
}
