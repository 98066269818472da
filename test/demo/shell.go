package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

const (
	labPassword = "lab-secret"

	welcome = `
Three simulated servers are racked, and powered off. In this shell, metalstrap uses the lab's images and ports.

  servers.csv  lists their BMCs. Every password is %s, but m1's row has it wrong.
  c/           is an install directory, whose config has no hosts yet.
  m2           has an old CoreOS on its data disk.

Start with: metalstrap discover servers.csv --dir c --disk smallest --trust-certificates --write
README.md has the rest. While 'metalstrap serve' runs, its page is at %s/
'exit' ends the lab, and deletes its files.

`

	// A daemon that was left in the background must not outlive its servers.
	shellSetup = `PS1='lab$ '
unset HISTFILE
trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT
`
)

// usedRack is the demo's rack with two faults for the user to mend.
func usedRack() []*rig.Host {
	hosts := rack()
	for _, h := range hosts {
		h.Spec.BMC.Password = labPassword
	}
	hosts[1].Password = "wrong-secret"
	hosts[2].Spec.Disks[0].OldCoreOS = true
	return hosts
}

// runShell racks the servers, and leaves the commands to the user.
func (d *demo) runShell(ctx context.Context) (err error) {
	defer os.RemoveAll(d.root)
	fmt.Fprintln(d.out, "Building metalstrap, and racking three simulated servers.")
	options := rig.Options{Hosts: usedRack(), Edit: rig.WithoutHosts, Root: d.root, ISO: coreos.RealProportions(50)}
	if d.rig, err = rig.New(options); err != nil {
		return err
	}
	defer d.rig.Close()

	shell, err := d.prepareShell(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(d.out, welcome, labPassword, d.rig.StatusURL())
	err = shell.Run()
	// The shell's exit code is only that of the user's last command.
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		return nil
	}
	return err
}

// prepareShell lays the files out as the manual has them, so that its commands work as they are printed.
func (d *demo) prepareShell(ctx context.Context) (*exec.Cmd, error) {
	dir, setup := filepath.Join(d.root, "c"), filepath.Join(d.root, ".bashrc")
	_, err := d.rig.WriteList(d.rig.Hosts...)
	if err := errors.Join(err, os.Rename(d.rig.Dir, dir), os.WriteFile(setup, []byte(shellSetup), 0o600)); err != nil {
		return nil, err
	}
	d.rig.Dir, d.rig.StateDir = dir, filepath.Join(dir, ".metalstrap")

	metalstrap := d.rig.Command(ctx)
	bin := filepath.Join(d.root, "bin")
	link := filepath.Join(bin, "metalstrap")
	if err := errors.Join(os.Mkdir(bin, 0o755), os.Symlink(metalstrap.Path, link)); err != nil {
		return nil, err
	}
	env := slices.DeleteFunc(metalstrap.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "METALSTRAP_DIR=")
	})
	for i, variable := range env {
		if path, found := strings.CutPrefix(variable, "PATH="); found {
			env[i] = "PATH=" + bin + ":" + path
		}
	}

	shell := exec.CommandContext(ctx, "bash", "--rcfile", setup, "-i")
	shell.Dir, shell.Env = d.root, env
	shell.Stdin, shell.Stdout, shell.Stderr = os.Stdin, os.Stdout, os.Stderr
	shell.Cancel = func() error { return shell.Process.Signal(syscall.SIGHUP) }
	return shell, nil
}
