// Package daemon wires the parts together, and orders the six steps of serve: check, fetch, serve, provision,
// stop Ironic and DHCP, and hand off.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/metalstrap/metalstrap/internal/handoff"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/provision"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/status"
)

// Daemon is one run of serve. The fleet owns the config and the hosts, and the journal what is stored.
// The daemon's own state is only how far the six steps have come.
type Daemon struct {
	Options
	journal  *journal.Journal
	fleet    *provision.Fleet
	redactor *secret.Redactor
	progress progress
	// services is nil unless hosts are being provisioned.
	services atomic.Pointer[services]
	// corrected is signalled when a retry has changed what the step under way works from.
	corrected chan struct{}
}

// Open checks the input against the journal. It opens no socket, and stores nothing.
func Open(options Options) (*Daemon, error) {
	d := &Daemon{
		Options: options, journal: options.InstallJournal, redactor: &secret.Redactor{}, corrected: make(chan struct{}, 1),
	}
	d.progress.enter(status.Starting)
	if err := d.checkInput(); err != nil {
		return nil, err
	}
	if d.journal.Corrected() {
		d.Log.Info("using the config that came with the last retry, as its file has not been edited since")
	}
	var err error
	d.fleet, err = provision.NewFleet(d.configured(), provision.Options{
		Policy:      d.Policy,
		MaxBooting:  d.MaxBooting,
		WorkerGrace: d.WorkerGrace,
		// A person starts such a run, and has no daemon to send a retry to.
		RetryLogins:  d.ExitWhenDone,
		ReleaseImage: d.releaseImage(),
		Ignition:     d.Directory.Ignition,
		Journal:      d.journal,
		Log:          d.Log,
		Redactor:     d.redactor,
	})
	if err != nil {
		return nil, err
	}
	d.warnOfKeptPlaces()
	return d, nil
}

func (d *Daemon) checkInput() error {
	problems := []error{ironic.CheckStateDir(string(d.journal.Folder())), d.Sources.Check(), d.checkSameIronic()}
	if d.Kubeconfig != "" {
		problems = append(problems, handoff.CheckKubeconfig(d.Kubeconfig))
	}
	if d.configured().UserManagedLoadBalancer && len(d.Advertise) == 0 {
		problems = append(problems, errors.New("with a user-managed load balancer the API VIP is never this machine's: "+
			"pass --advertise-address with an address of its own"))
	}
	return errors.Join(problems...)
}

// configured is the config that the run starts with. An inspection's journal belongs to no directory, and has none.
func (d *Daemon) configured() *installconfig.Config {
	return cmp.Or(d.journal.Config(), d.Directory.Config)
}

// releaseImage is empty where both images are named directly.
func (d *Daemon) releaseImage() string {
	reference, err := d.Sources.Release()
	if err != nil {
		return ""
	}
	return reference
}

func (d *Daemon) warnOfKeptPlaces() {
	configured := map[string]host.Host{}
	for _, h := range d.configured().Hosts {
		configured[h.BootMAC] = h
	}
	for _, h := range d.fleet.Config().Hosts {
		if was, listed := configured[h.BootMAC]; listed && h.BootMAC != "" && (was.Name != h.Name || was.Role != h.Role) {
			d.Log.Warn(fmt.Sprintf("the config has %s as %s %s, but it is %s %s: installed hosts keep their names and places",
				h.BootMAC, was.Role, was.Name, h.Role, h.Name))
		}
	}
}

// Run does the work. Unless ExitWhenDone is set, it then goes on answering until ctx ends.
func (d *Daemon) Run(ctx context.Context, listening func()) error {
	// The endpoint outlasts the work, so that whoever is watching gets the last status.
	answering, stopAnswering := context.WithCancel(context.WithoutCancel(ctx))
	var endpoint errgroup.Group
	err := d.serveStatus(answering, &endpoint)
	if err == nil {
		listening()
		err = d.end(ctx, d.work(ctx))
	}
	stopAnswering()
	return errors.Join(err, endpoint.Wait())
}

func (d *Daemon) work(ctx context.Context) error {
	ctx, stopHosts := context.WithCancel(ctx)
	defer d.fleet.Wait()
	defer stopHosts()

	if err := d.provision(ctx, func() error { return d.start(ctx) }); err != nil {
		return err
	}
	if !d.fleet.Finished() {
		return d.blockedError()
	}
	d.progress.enter(status.HandingOff)
	if err := d.stopIronicAndDHCP(ctx); err != nil {
		return err
	}
	if err := d.handOff(ctx); err != nil {
		return err
	}
	d.progress.enter(status.Done)
	d.Log.Info("done")
	if !d.ExitWhenDone {
		d.watchNodes(ctx)
		<-ctx.Done()
	}
	return nil
}

// end saves the last status, and returns the error of the run as a whole.
func (d *Daemon) end(ctx context.Context, failure error) error {
	if ctx.Err() == nil {
		d.saveLastStatus(failure)
		return failure
	}
	d.saveLastStatus(nil)
	if d.ExitWhenDone && d.Status().Phase != status.Done {
		return errors.New("stopped before the work was done; run it again to resume")
	}
	d.Log.Info("stopped")
	return nil
}

func (d *Daemon) blockedError() error {
	problems := []error{errors.New("every unfinished host is blocked:")}
	for _, s := range d.fleet.Snapshots() {
		if s.Record.Blocked != "" {
			problems = append(problems, fmt.Errorf("%s: %s", s.Host.Name, s.Record.Blocked))
		}
	}
	return errors.Join(problems...)
}

func (d *Daemon) statePath(name string) string { return d.journal.Folder().Path(name) }

// untilCorrected returns a context that also ends, with errCorrected, when a retry changes the config.
func (d *Daemon) untilCorrected(parent context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	listening := make(chan struct{})
	go func() {
		defer close(listening)
		select {
		case <-d.corrected:
			cancel(errCorrected)
		case <-ctx.Done():
		}
	}()
	return ctx, func(cause error) {
		cancel(cause)
		<-listening
	}
}

var errCorrected = errors.New("the config has been corrected")
