package daemon

import (
	"context"
	"errors"
	"slices"
	"time"

	"al.essio.dev/pkg/shellescape"
	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/handoff"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/journal"
)

// The causes of a hand-off that doesn't end.
const (
	// CauseHandoffStopped is a hand-off that needs a person.
	CauseHandoffStopped finding.Cause = "handoff-stopped"
	// CauseClusterLate is a cluster whose API or CRDs are long in coming.
	CauseClusterLate finding.Cause = "cluster-late"
)

// handoffPause is how often a hand-off that needs a person looks whether they have put it right.
const handoffPause = 10 * time.Second

// handOff is step 6. It keeps trying even when a person is needed, who may then correct the cluster, or correct the
// config with a retry.
func (d *Daemon) handOff(parent context.Context) error {
	if d.journal.State().HandedOff {
		d.Log.Info("every host is installed and handed off already")
		return nil
	}
	defer d.progress.fail(nil)
	for {
		ctx, stop := d.untilCorrected(parent)
		err := d.giveRecords(ctx)
		if err != nil && ctx.Err() == nil && !d.ExitWhenDone {
			if d.progress.fail(err) {
				d.Log.Error("the hand-off has stopped: " + err.Error())
			}
			select {
			case <-time.After(handoffPause):
			case <-ctx.Done():
			}
		}
		stop(nil)
		wasCorrected := errors.Is(context.Cause(ctx), errCorrected)
		if err == nil || parent.Err() != nil || d.ExitWhenDone && !wasCorrected {
			return err
		}
	}
}

// giveRecords reads the spares' BMCs as late as it can, since the wait for the cluster may take hours.
func (d *Daemon) giveRecords(ctx context.Context) error {
	defer d.progress.wait(forCluster, wait{})
	progress := handoff.Progress{
		Waiting: func(what string) {
			if d.progress.wait(forCluster, wait{For: what}) && what != "" {
				d.Log.Info("waiting for " + what)
			}
		},
		HandedOff: func(id host.ID) { d.fleet.Reached(id, host.HandedOff) },
	}
	if d.Kubeconfig != "" {
		records, _, err := d.writeRecords(d.fleet.Config())
		if err != nil {
			return err
		}
		if err := records.AwaitCluster(ctx, d.Kubeconfig, progress); err != nil {
			return err
		}
	}
	surveyed, err := d.surveySpares(ctx)
	if err != nil {
		return err
	}
	records, hosts, err := d.writeRecords(surveyed)
	if err != nil {
		return err
	}
	progress.Releasing = func() error { return d.journal.Update(func(state *journal.State) { state.AddSpares(hosts) }) }
	if d.Kubeconfig == "" {
		d.Log.Info("there is no kubeconfig, so the records are only on disk. When the cluster's API is up, " +
			"apply them once: kubectl apply -f " + shellescape.Quote(d.statePath(journal.HandoffDir)))
		return progress.Releasing()
	}
	if err := records.Apply(ctx, d.Kubeconfig, progress); err != nil {
		return err
	}
	d.Log.Info("the cluster has the hosts")
	return d.journal.Update(func(state *journal.State) { state.HandedOff = true })
}

func (d *Daemon) surveySpares(ctx context.Context) (*installconfig.Config, error) {
	d.progress.wait(forSpares, wait{For: "the BMCs of the hosts that are left to the cluster"})
	defer d.progress.wait(forSpares, wait{})
	return d.fleet.SurveySpares(ctx, d.journal.State().Spares)
}

// writeRecords makes the records and their files, and returns the hosts that are in them.
func (d *Daemon) writeRecords(planned *installconfig.Config) (*handoff.Records, []host.Host, error) {
	config, inventories := d.installed(planned)
	records, err := handoff.Build(config, d.Directory.InfraID, inventories)
	if err != nil {
		return nil, nil, err
	}
	for _, warning := range d.progress.warn(records.Warnings()) {
		d.Log.Warn(warning.Message)
	}
	return records, config.Hosts, records.WriteFiles(d.statePath(journal.HandoffDir))
}

// installed returns the config without the withheld hosts, and with only those that did finish counted as installed.
// It also returns the inventories of those.
func (d *Daemon) installed(planned *installconfig.Config) (*installconfig.Config, map[host.ID]*host.Inventory) {
	config := new(*planned)
	config.Hosts = slices.Clone(config.Hosts)
	state, inventories := d.journal.State(), map[host.ID]*host.Inventory{}
	for i, h := range config.Hosts {
		entry := state.Hosts[h.ID]
		config.Hosts[i].Install = entry.Finished()
		if entry.Finished() {
			inventories[h.ID] = entry.Inventory
		}
	}
	config.Hosts = slices.DeleteFunc(config.Hosts, func(h host.Host) bool {
		return !h.Install && state.Hosts[h.ID].Withheld
	})
	return config, inventories
}

// watchNodes notes each host's Node as it joins. That a host was powered on doesn't mean that it booted.
func (d *Daemon) watchNodes(ctx context.Context) {
	if d.Kubeconfig == "" {
		return
	}
	config, inventories := d.installed(d.fleet.Config())
	hosts := slices.DeleteFunc(config.Hosts, func(h host.Host) bool { return !h.Install })
	joined := func(id host.ID) { d.fleet.Reached(id, host.NodeJoined) }
	if err := handoff.WatchNodes(ctx, d.Kubeconfig, hosts, inventories, joined); err != nil && ctx.Err() == nil {
		d.Log.Warn("can't watch for the hosts' Nodes", zap.Error(err))
	}
}
