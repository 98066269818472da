package dhcp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/process"
)

// systemDnsmasq is where distributions and Ironic's image keep it. A user's PATH often lacks sbin.
const systemDnsmasq = "/usr/sbin/dnsmasq"

// startLimit leaves podman time to start a container on a very busy machine.
const startLimit = 5 * time.Minute

// startDnsmasq returns once dnsmasq has bound its sockets.
func (o Options) startDnsmasq(ctx context.Context, nic NIC) (*process.Child, error) {
	assigned, err := o.writeFiles(ctx, nic)
	if err != nil {
		return nil, err
	}
	spec, err := o.dnsmasqSpec(ctx)
	if err != nil {
		return nil, err
	}
	ready := make(chan struct{})
	markReady := sync.OnceFunc(func() { close(ready) })
	reader := logReader{Observer: o.Observer, leases: assigned}
	output := &process.Lines{Each: func(line string) {
		fmt.Fprintln(o.Output, line)
		if saysReady(line) {
			markReady()
		}
		reader.read(line)
	}}
	spec.Output, spec.PIDFile = output, pidFile(o.Dir)
	child, err := process.Start(spec)
	if err != nil {
		return nil, err
	}
	select {
	case <-ready:
		return child, nil
	case <-child.Done():
		return nil, fmt.Errorf("%w: %s%s", child.Err(), output.Last(), advice(output.Last()))
	case <-time.After(startLimit):
		child.Stop()
		return nil, fmt.Errorf("dnsmasq has not started after %s; its last words were %q", startLimit, output.Last())
	case <-ctx.Done():
		child.Stop()
		return nil, ctx.Err()
	}
}

func pidFile(dir string) string { return filepath.Join(dir, "dnsmasq.pid") }

// EndLeftover ends a dnsmasq that outlived a daemon which used this folder.
func EndLeftover(dir string) error { return process.EndLeftover(pidFile(dir)) }

func advice(complaint string) string {
	switch {
	case strings.Contains(complaint, "in use"):
		return ". Another DHCP or TFTP server runs on this machine: stop it, or keep it off the provisioning NIC"
	case strings.Contains(complaint, "capability"), strings.Contains(complaint, "denied"),
		strings.Contains(complaint, "not permitted"):
		return ". It takes root, or CAP_NET_ADMIN, CAP_NET_RAW and CAP_NET_BIND_SERVICE"
	}
	return ""
}

func (o Options) configPath() string { return filepath.Join(o.Dir, "dnsmasq.conf") }

func (o Options) writeFiles(ctx context.Context, nic NIC) (assigned leases, err error) {
	if o.Network.Mode == installconfig.Managed {
		var macs []string
		for _, h := range o.Hosts {
			macs = append(macs, h.BootMAC)
		}
		if assigned, err = assign(macs, o.Network.DHCPStart, o.Network.DHCPEnd); err != nil {
			return nil, err
		}
	}
	if err := o.gatherLoaders(ctx); err != nil {
		return nil, err
	}
	return assigned, os.WriteFile(o.configPath(), []byte(o.dnsmasqConfig(nic, assigned)), 0o644)
}

func (o Options) dnsmasqSpec(ctx context.Context) (process.Spec, error) {
	// Only with --no-daemon does dnsmasq keep its user. A change of user would cancel the signal
	// that ends it together with the daemon, and leave a DHCP server running.
	arguments := []string{"--no-daemon", "--conf-file=" + o.configPath()}
	if path := localDnsmasq(); path != "" {
		// Its log is read, so it must not be translated.
		return process.Spec{Name: "dnsmasq", Path: path, Args: arguments, Env: []string{"LC_ALL=C"}}, nil
	}
	spec, err := o.inImage(ctx, dnsmasqContainer(arguments...))
	if err != nil {
		return spec, fmt.Errorf("this machine lacks dnsmasq: install it. Ironic's image can't stand in: %w", err)
	}
	return spec, nil
}

func localDnsmasq() string {
	for _, name := range []string{"dnsmasq", systemDnsmasq} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

func dnsmasqContainer(arguments ...string) process.Container {
	return process.Container{
		Name:         "dnsmasq",
		Capabilities: []string{"NET_ADMIN", "NET_RAW"},
		Command:      append([]string{systemDnsmasq}, arguments...),
	}
}

// inImage returns the child that runs a command in Ironic's image, with our folder mounted.
func (o Options) inImage(ctx context.Context, container process.Container) (process.Spec, error) {
	if _, err := exec.LookPath("podman"); err != nil {
		return process.Spec{}, errors.New("podman is not installed")
	}
	image, err := o.Image(ctx)
	if err != nil {
		return process.Spec{}, err
	}
	container.Image, container.Mounts = image, []string{o.Dir}
	return container.Spec(), nil
}
