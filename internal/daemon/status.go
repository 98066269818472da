package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/provision"
	"github.com/metalstrap/metalstrap/internal/site"
	"github.com/metalstrap/metalstrap/internal/status"
)

// serveStatus binds the endpoint's ports, and answers on them until ctx ends.
func (d *Daemon) serveStatus(ctx context.Context, group *errgroup.Group) error {
	credentials, err := status.OpenCredentials(d.CredentialsDir)
	if err != nil {
		return err
	}
	handler := status.NewHandler(d, credentials.Token)
	local, err := net.Listen("tcp", d.StatusListen)
	if err != nil {
		return site.ExplainListen(err)
	}
	group.Go(func() error { return site.ServeAPI(ctx, local, handler, nil, status.ShutdownGrace) })
	d.Log.Info("status is at http://" + local.Addr().String() + "/")
	if d.RemoteStatusListen == "" {
		return nil
	}
	remote, err := net.Listen("tcp", d.RemoteStatusListen)
	if err != nil {
		return site.ExplainListen(err)
	}
	guarded, config := status.RequireToken(credentials.Token, handler), credentials.CA.ServerConfig()
	group.Go(func() error { return site.ServeAPI(ctx, remote, guarded, config, status.ShutdownGrace) })
	return nil
}

// Status is the daemon and its hosts as they stand. It waits for no I/O.
func (d *Daemon) Status() status.Status {
	current, config, state := d.progress.snapshot(), d.fleet.Config(), d.journal.State()
	current.Cluster, current.InfraID = config.ClusterName+"."+config.BaseDomain, d.Directory.InfraID
	current.InstallID, current.IronicStopped, current.Invocation = state.InstallID, state.IronicStopped, d.Invocation
	current.Now = time.Now().UTC()
	for _, snapshot := range d.fleet.Snapshots() {
		switch {
		case snapshot.Host.Install:
			current.Hosts = append(current.Hosts, d.hostStatus(snapshot, current))
		case snapshot.IsWithheld():
			current.Warnings = append(current.Warnings, snapshot.WithheldWarning())
		default:
			current.Workers++
		}
		if snapshot.IsWithheld() {
			current.Withheld = append(current.Withheld, snapshot.Host.Name)
		}
	}
	if s := d.services.Load(); s != nil && current.WaitingFor == "" && s.Site.Lacking() != "" {
		current.WaitingFor, current.WaitingSince = s.Site.Lacking(), current.Since
	}
	if current.Phase == status.Done && d.Kubeconfig == "" && !state.HandedOff {
		current.RecordsToApply = d.statePath(journal.HandoffDir)
	}
	// The API comes up when the first masters have booted, and its CRDs some minutes later.
	waited := current.Now.Sub(current.Since)
	waitsForCluster := current.Phase == status.HandingOff && current.IronicStopped && current.WaitingFor != ""
	if waitsForCluster && waited > d.Policy.BootTimeout/2 {
		current.Cause = cmp.Or(current.Cause, CauseClusterLate)
		current.Diagnosis = fmt.Sprintf("The hosts are installed, but the hand-off has waited %s for %s. "+
			"Look at 'journalctl -u bootkube' on the bootstrap machine, and at the control-plane hosts' consoles.",
			waited.Round(time.Second), current.WaitingFor)
	}
	return current
}

func (d *Daemon) hostStatus(s *provision.Snapshot, daemon status.Status) status.Host {
	record, diagnosis := s.Record, s.Diagnosis
	h := status.Host{
		Name:         s.Host.Name,
		Role:         s.Host.Role,
		BootMAC:      s.Host.BootMAC,
		Phase:        s.Phase,
		Since:        s.Since,
		WaitingFor:   s.WaitingFor,
		WaitingSince: s.WaitingSince,
		Attempt:      min(record.Failures+1, d.Policy.Attempts),
		Attempts:     d.Policy.Attempts,
		Survey:       s.BMC.Survey,
		Findings:     s.Warnings(),
		Timeline:     s.Signs.Timeline,
		Inventory:    record.Inventory,
	}
	if s.WantsBootProgress() {
		h.BootProgress = s.Signs.BootProgress
	}
	if record.Target != nil {
		h.Disk = record.Target.Disk.Name
	}
	if !record.Finished() {
		h.LastFailure = record.LastFailure
	}
	if waitingFor := d.restingWait(s, daemon); waitingFor != "" {
		h.WaitingFor, h.WaitingSince = waitingFor, s.Since
	}
	if s.Phase == host.PhaseHandedOff && h.WaitingFor != "" {
		diagnosis = host.MissingNode(record, daemon.Now.Sub(s.Since), d.Policy)
	}
	h.Diagnosis, h.Cause, h.NextTry = diagnosis.Message, diagnosis.Cause, diagnosis.NextTry.UTC()
	if s.Phase == host.PhaseBlocked || s.Phase == host.PhaseLeft {
		h.Error, h.Cause, h.Remedies = cmp.Or(record.Blocked, record.Left), record.Cause, record.Remedies()
	}
	if s.Phase == host.PhaseBlocked && record.Cause == host.CauseDiskChoice {
		h.DiskChoices = diskChoices(record.Inventory.Disks)
	}
	return h
}

// restingWait names what a host waits for that its own goroutine has nothing to say about.
func (d *Daemon) restingWait(s *provision.Snapshot, daemon status.Status) string {
	awaitsNode := s.Phase == host.PhaseHandedOff && !s.Signs.Timeline.Has(host.NodeJoined) && !d.ExitWhenDone
	switch {
	case s.WaitingFor != "", s.Phase == host.PhaseLeft:
		return ""
	case s.Phase == host.PhaseBlocked:
		return "you to correct it, and retry"
	case s.Phase == host.PhaseDeployed && !s.Host.IsControlPlane():
		return "the control plane to serve its config"
	case s.Phase == host.PhaseDeployed && daemon.Phase == status.HandingOff:
		return "the hand-off"
	case s.Phase == host.PhaseDeployed && daemon.Phase != status.Done:
		return "the other hosts"
	case awaitsNode && !s.Host.IsControlPlane():
		return "the control plane to serve its config, and then its Node to join"
	case awaitsNode:
		return "its Node to join the cluster"
	case !s.Record.Finished():
		return "its turn in Ironic"
	default:
		return ""
	}
}

func diskChoices(disks []host.Disk) (choices []status.DiskChoice) {
	for _, disk := range host.DistinctDisks(disks) {
		hints := host.IdentifyDisk(disk, disks)
		disk.Name = disk.Paths(disks)
		choices = append(choices, status.NewDiskChoice(disk, hints))
	}
	return choices
}

// Journal is the journal's file as it stands.
func (d *Daemon) Journal() ([]byte, error) { return d.journal.State().Encode() }

// Healthy fails when a host's goroutine has stopped turning.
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
	s := d.services.Load()
	if s == nil {
		return errors.New("waiting for the checks of this machine")
	}
	if lacking := s.Site.Lacking(); lacking != "" {
		return errors.New("waiting for " + lacking)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if s.Ironic.Ready(ctx) != nil {
		return errors.New("waiting for Ironic to answer")
	}
	return nil
}
