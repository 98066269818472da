package daemon

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/clock"
	"github.com/metalstrap/metalstrap/internal/dhcp"
	"github.com/metalstrap/metalstrap/internal/handoff"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/status"
)

// handOff lets go of the hosts, and only then gives them to the cluster.
func (d *Daemon) handOff(ctx context.Context) error {
	d.progress.enter(status.HandingOff)
	if d.journal.State().HandedOff {
		d.Log.Info("every host is installed and handed off already")
		return nil
	}
	records, err := handoff.Build(d.configWithIDs(), d.Directory.InfraID, d.inventories())
	if err != nil {
		return err
	}
	if err := d.letGo(ctx, records); err != nil {
		return err
	}
	if d.Kubeconfig == "" {
		d.Log.Info(fmt.Sprintf("there is no kubeconfig, so the records are only on disk. When the cluster's API is up: kubectl apply -f %s",
			d.statePath(journal.HandoffDir)))
		return nil
	}
	if err := d.applyRecords(ctx, records); err != nil {
		return err
	}
	d.Log.Info("the cluster has the hosts")
	return d.journal.Update(func(state *journal.State) { state.HandedOff = true })
}

func (d *Daemon) letGo(ctx context.Context, records *handoff.Records) error {
	if !d.journal.State().LetGo {
		if err := d.leaveIronic(ctx); err != nil {
			return err
		}
		if err := dhcp.EndLeftover(d.statePath(journal.DHCPDir)); err != nil {
			return err
		}
		if err := d.journal.Update(func(state *journal.State) { state.LetGo = true }); err != nil {
			return err
		}
		d.Log.Info("every host is deployed, and Ironic has let go")
	}
	// The files come after, as whoever sees them may apply them.
	return records.WriteFiles(d.statePath(journal.HandoffDir))
}

// applyRecords goes on trying what needs a person, who may then put it right without a restart.
func (d *Daemon) applyRecords(ctx context.Context, records *handoff.Records) error {
	defer d.progress.fail(nil)
	for {
		err := records.Apply(ctx, d.Kubeconfig, handoff.Progress{
			Waiting: func(what string) {
				if d.progress.wait(what) && what != "" {
					d.Log.Info("waiting for " + what)
				}
			},
			HandedOff: func(id host.ID) { d.reached(string(id), host.HandedOff) },
		})
		if err == nil || d.ExitWhenDone || ctx.Err() != nil {
			return err
		}
		if d.progress.fail(err) {
			d.Log.Error("the hand-off has stopped: " + err.Error())
		}
		if err := clock.Sleep(ctx, 10*time.Second); err != nil {
			return err
		}
	}
}

// watchNodes notes each host's Node as it joins. That a host was powered on doesn't mean that it booted.
func (d *Daemon) watchNodes(ctx context.Context) {
	if d.Kubeconfig == "" {
		return
	}
	joined := func(id host.ID) { d.reached(string(id), host.NodeJoined) }
	if err := handoff.WatchNodes(ctx, d.Kubeconfig, d.configWithIDs().ControlPlane(), d.inventories(), joined); err != nil && ctx.Err() == nil {
		d.Log.Warn("can't watch for the hosts' Nodes", zap.Error(err))
	}
}

func (d *Daemon) reached(bootMAC string, milestone host.Milestone) {
	if err := d.fleet.Reached(bootMAC, milestone); err != nil {
		d.Log.Warn("can't record a milestone", zap.Error(err))
	}
}

// configWithIDs returns the present config, with each host's boot MAC as its ID.
func (d *Daemon) configWithIDs() *installconfig.Config {
	cfg := *d.currentConfig()
	cfg.Hosts = slices.Clone(cfg.Hosts)
	for i, h := range cfg.Hosts {
		cfg.Hosts[i].ID = host.ID(h.BootMAC)
	}
	return &cfg
}

func (d *Daemon) inventories() map[host.ID]*host.Inventory {
	inventories := map[host.ID]*host.Inventory{}
	for _, view := range d.fleet.Views() {
		inventories[host.ID(view.BootMAC)] = view.Inventory
	}
	return inventories
}
