// Package rig runs the shipped binary against simulated servers. Each rig has
// its own folder, VIP and ports, so that several can run side by side.
package rig

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/component"
	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/depot"
)

// Options say what a rig holds.
type Options struct {
	Hosts []*Host
	VIP   string // default: a random 127.x address
	ISO   coreos.Options
	// Root is the folder for all the rig's files. By default it is temporary, and Close removes it.
	Root string

	// Edit changes the install-config before it is written.
	Edit func(config Object)
	// Env holds more variables for every command, which win over the rig's.
	Env []string

	// StockIronic runs Ironic as Debian ships it, with its PATCH fault.
	StockIronic bool
	// IronicMiddleware, if set, sees each request on its way from the daemon to Ironic.
	IronicMiddleware func(http.Handler) http.Handler
}

// Rig is an install directory, the servers that it lists, and a mirror and registry.
type Rig struct {
	Options
	Dir, StateDir, CacheDir string
	Ports                   Ports
	Depot                   *depot.Depot

	binary  string
	path    string // what goes before PATH
	closers []func()

	mu     sync.Mutex
	daemon *Daemon // the latest
}

// New starts the servers and writes the install directory. It doesn't start the daemon.
func New(options Options) (*Rig, error) {
	r := &Rig{Options: options}
	r.VIP = cmp.Or(r.VIP, lab.LoopbackAddress())
	steps := []func() error{r.makeFolders, r.reservePorts, r.findPrograms, r.startDepot, r.startServers, r.writeDirectory}
	for _, step := range steps {
		if err := step(); err != nil {
			r.Close()
			return nil, err
		}
	}
	return r, nil
}

// Close ends every process and server of the rig.
func (r *Rig) Close() {
	if daemon := r.Daemon(); daemon != nil {
		daemon.Kill()
	}
	r.KillChildren()
	for _, closer := range slices.Backward(r.closers) {
		closer()
	}
}

func (r *Rig) onClose(f func()) { r.closers = append(r.closers, f) }

func (r *Rig) makeFolders() (err error) {
	if r.Root == "" {
		if r.Root, err = os.MkdirTemp("", "metalstrap-rig-"); err != nil {
			return err
		}
		r.onClose(func() { _ = os.RemoveAll(r.Root) })
	}
	r.Root, err = filepath.Abs(r.Root)
	r.Dir, r.CacheDir = filepath.Join(r.Root, "cluster"), filepath.Join(r.Root, "cache")
	r.StateDir = filepath.Join(r.Dir, ".metalstrap")
	return errors.Join(err, os.MkdirAll(filepath.Join(r.Dir, "auth"), 0o755))
}

func (r *Rig) findPrograms() (err error) {
	find := component.IronicBin
	if r.StockIronic {
		find = component.StockIronicBin
	}
	if r.path, err = find(); err != nil {
		return err
	}
	if r.IronicMiddleware != nil {
		if err := r.interceptIronic(); err != nil {
			return err
		}
	}
	r.binary, err = Binary()
	return err
}

func (r *Rig) startDepot() (err error) {
	iso := filepath.Join(r.Root, "live.iso")
	if err := coreos.BuildISO(iso, r.ISO); err != nil {
		return err
	}
	if r.Depot, err = depot.Start(depot.Options{ISO: iso, Architecture: r.ISO.Architecture}); err != nil {
		return err
	}
	r.onClose(r.Depot.Close)
	return nil
}

// Kubeconfig is where the install directory's kubeconfig belongs. The rig doesn't write one.
func (r *Rig) Kubeconfig() string { return filepath.Join(r.Dir, "auth", "kubeconfig") }

// IronicAddress is the daemon's Ironic port on loopback, which keepalived would watch.
func (r *Rig) IronicAddress() string { return hostPort("127.0.0.1", r.Ports.Ironic) }

// MediaURL is the base of the daemon's images.
func (r *Rig) MediaURL() string { return "http://" + hostPort(r.VIP, r.Ports.Media) }

// StatusURL is the base of the daemon's status endpoints.
func (r *Rig) StatusURL() string { return "http://" + hostPort("127.0.0.1", r.Ports.Status) }

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }
