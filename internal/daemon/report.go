package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/provision"
	"github.com/metalstrap/metalstrap/internal/status"
)

// Status is the daemon and its hosts as they stand.
func (d *Daemon) Status() status.Status {
	current, config := d.progress.snapshot(), d.currentConfig()
	current.Cluster, current.LetGo = config.ClusterName+"."+config.BaseDomain, d.journal.State().LetGo
	current.Now = time.Now().UTC()
	for _, view := range d.fleet.Views() {
		current.Hosts = append(current.Hosts, d.hostStatus(view, current))
	}
	current.Workers = len(config.Hosts) - len(current.Hosts)
	if current.WaitingFor == "" {
		current.WaitingFor = d.lacking()
	}
	// The API comes up when the first masters have booted, and its CRDs some minutes later.
	if current.Phase == status.HandingOff && current.LetGo && current.WaitingFor != "" && time.Since(current.Since) > d.Policy.BootTimeout/2 {
		current.Diagnosis = fmt.Sprintf("The hosts are installed, but the hand-off has waited %s for %s. "+
			"Look at 'journalctl -u bootkube' on the bootstrap machine, and at the control-plane hosts' consoles.",
			time.Since(current.Since).Round(time.Second), current.WaitingFor)
	}
	return current
}

func (d *Daemon) hostStatus(view provision.View, daemon status.Status) status.Host {
	h := status.Host{
		Name: view.Name, Role: view.Role, BootMAC: view.BootMAC, Phase: view.Phase, Since: view.Since,
		WaitingFor: view.WaitingFor, Error: view.Blocked, Diagnosis: cmp.Or(view.Diagnosis, view.Trouble),
		Timeline: view.Timeline, Inventory: view.Inventory,
	}
	if view.Target != nil {
		h.Disk = view.Target.Disk.Name
	}
	switch {
	case view.Blocked != "":
		h.WaitingFor = "you to run: metalstrap retry " + view.Name
	case view.Stage == host.Deployed && daemon.Phase == status.HandingOff:
		h.WaitingFor = "the hand-off"
	case view.Stage == host.Deployed && daemon.Phase != status.Done:
		h.WaitingFor = "the other hosts"
	case view.Stage == host.Adopted && !view.Timeline.Has(host.NodeJoined) && !d.ExitWhenDone:
		h.WaitingFor = "its Node to join the cluster"
		h.Diagnosis = host.MissingNode(view.Name, time.Since(view.Since), d.Policy)
	case !view.Finished() && h.WaitingFor == "":
		h.WaitingFor = "its turn in Ironic"
	}
	return h
}

// Journal is the journal's file as it stands.
func (d *Daemon) Journal() ([]byte, error) { return d.journal.State().Encode() }

// Healthy fails when a host's loop has stopped turning.
func (d *Daemon) Healthy() error {
	if name := d.fleet.Stuck(); name != "" {
		return fmt.Errorf("the work loop of %s is stuck", name)
	}
	return nil
}

// Ready fails until hosts can be booted. It stays well once they no longer need to be.
func (d *Daemon) Ready() error {
	if d.fleet.Finished() {
		return nil
	}
	s := d.currentSite()
	if s == nil {
		return errors.New("waiting for the checks of this machine")
	}
	if lacking := d.lacking(); lacking != "" {
		return errors.New("waiting for " + lacking)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if s.ironic.Ready(ctx) != nil {
		return errors.New("waiting for Ironic to answer")
	}
	return nil
}

func (d *Daemon) lacking() string {
	s := d.currentSite()
	if s == nil {
		return ""
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lacking(s.addresses.Advertised[0])
}

func (d *Daemon) currentSite() *site {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.site
}
