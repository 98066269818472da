// Package daemon wires the parts together, and orders the six steps of serve.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/provision"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/status"
)

// Daemon is one run of serve.
type Daemon struct {
	Options
	journal  *journal.Journal
	fleet    *provision.Fleet
	redactor *secret.Redactor
	// key derives the hosts' URLs.
	key       secret.String
	ignitions map[host.Role]secret.String
	progress  progress
	logins    bmc.Logins

	mu sync.Mutex
	// config has the planned hosts. A retry replaces it with a corrected copy.
	config *installconfig.Config
	// site is nil unless hosts are being provisioned.
	site *site
}

// Run does the work. Unless ExitWhenDone is set, it then goes on answering until ctx ends.
func (d *Daemon) Run(ctx context.Context, listening func()) error {
	credentials, err := status.OpenCredentials(d.CredentialsDir)
	if err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	group, running := errgroup.WithContext(running)
	if err := d.serveStatus(running, group, credentials); err != nil {
		return err
	}
	if err := d.journal.Commit(); err != nil {
		return err
	}
	listening()
	group.Go(func() error {
		defer stop()
		return d.work(running)
	})
	err = group.Wait()
	if ctx.Err() == nil {
		d.saveLastStatus(err)
		return err
	}
	d.saveLastStatus(nil)
	if d.ExitWhenDone && d.Status().Phase != status.Done {
		return errors.New("stopped before the work was done; run it again to go on")
	}
	d.Log.Info("stopped")
	return nil
}

func (d *Daemon) work(ctx context.Context) error {
	if !d.fleet.Finished() {
		if err := d.provisionHosts(ctx); err != nil {
			return err
		}
	}
	if !d.fleet.Finished() {
		return d.blockedError()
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

func (d *Daemon) blockedError() error {
	problems := []error{errors.New("every unfinished host is blocked:")}
	for _, view := range d.fleet.Views() {
		if view.Blocked != "" {
			problems = append(problems, fmt.Errorf("%s: %s", view.Name, view.Blocked))
		}
	}
	return errors.Join(problems...)
}

func (d *Daemon) currentConfig() *installconfig.Config {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.config
}

func (d *Daemon) statePath(name string) string { return d.journal.Folder().Path(name) }
