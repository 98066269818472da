package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/metalstrap/metalstrap/internal/bootstrapign"
	"github.com/metalstrap/metalstrap/internal/certs"
	"github.com/metalstrap/metalstrap/internal/dhcp"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/preflight"
	"github.com/metalstrap/metalstrap/internal/provision"
	"github.com/metalstrap/metalstrap/internal/release"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/site"
	"github.com/metalstrap/metalstrap/internal/status"
)

// services is all that runs while hosts are provisioned.
type services struct {
	provision.Services
	// config is what they were made from.
	config  *installconfig.Config
	cache   *imagecache.Cache
	fetcher *release.Fetcher
	ca      *certs.CA
	image   *ironic.Image
	// ownIronic is nil when the user named a running one.
	ownIronic *ironic.Service
	launcher  ironic.Launcher
}

// provision is steps 1 to 4, which overlap. It calls start once nothing can refuse the run any more.
// When it returns, its ports are closed and its children have ended.
func (d *Daemon) provision(ctx context.Context, start func() error) error {
	if d.fleet.Finished() {
		if err := start(); err != nil {
			return err
		}
		d.fleet.Stop()
		return nil
	}
	for isFirst := true; ; isFirst = false {
		s, err := d.openServices(ctx)
		if err == nil && isFirst {
			err = start()
		}
		if err == nil {
			err = d.runServices(ctx, s)
		}
		s.close()
		if !errors.Is(err, errCorrected) {
			return err
		}
		d.Log.Info("starting Ironic and the image server again, with the corrected settings")
	}
}

// start stores the journal, and starts the hosts' goroutines. Only now does a --reinstall take effect.
func (d *Daemon) start(ctx context.Context) error {
	if err := d.journal.Commit(); err != nil {
		return err
	}
	if !d.journal.State().IronicStopped {
		// Records from before a --reinstall must not be there to be applied.
		if err := os.RemoveAll(d.statePath(journal.HandoffDir)); err != nil {
			return err
		}
	}
	d.fleet.Start(ctx)
	return nil
}

// openServices binds every port and checks this machine. It starts nothing that a server could see.
// It returns what is to be closed even when it fails.
func (d *Daemon) openServices(ctx context.Context) (s *services, err error) {
	config := d.fleet.Config()
	s = &services{config: config}
	addresses, err := d.addresses(ctx, config)
	if err != nil {
		return s, err
	}
	if s.ca, err = certs.Open(d.statePath(journal.CAFile)); err != nil {
		return s, err
	}
	if err := d.openImages(s, config); err != nil {
		return s, err
	}
	if err := d.connectIronic(s, config, addresses); err != nil {
		return s, err
	}
	if s.Site, err = d.openSite(ctx, s, config, addresses); err != nil {
		return s, err
	}
	return s, d.checkMachine(ctx, config)
}

func (s *services) close() {
	if s.Site != nil {
		_ = s.Site.Close()
	}
	if s.cache != nil {
		_ = s.cache.Close()
	}
}

func (d *Daemon) addresses(ctx context.Context, config *installconfig.Config) (site.Addresses, error) {
	resolved := new(*config)
	if len(d.Advertise) == 0 {
		// Only the API VIP matters here, so a missing record for the ingress is no reason to stop.
		if err := (preflight.Checker{Config: resolved}).ResolveVIPs(ctx); len(resolved.APIVIPs) == 0 {
			return site.Addresses{}, err
		}
	}
	return site.NewAddresses(resolved, d.Advertise, d.MediaAddress), nil
}

func (d *Daemon) openSite(
	ctx context.Context, s *services, config *installconfig.Config, addresses site.Addresses,
) (*site.Site, error) {
	mac, err := d.provisioningMAC(config)
	if err != nil {
		return nil, err
	}
	ports := site.Ports{Ironic: d.IronicPort, Media: d.MediaPort}
	if d.MediaHTTPS {
		ports.MediaTLS = d.MediaTLSPort
	}
	return site.Open(ctx, site.Options{
		Addresses:    addresses,
		Ports:        ports,
		Config:       config,
		Key:          secret.New(d.journal.Key().Derive("URLs", d.journal.State().InstallID)),
		CA:           s.ca,
		FullISO:      d.FullISO,
		ReleaseImage: d.releaseImage(),
		Inspection:   d.Policy.InspectOnly,
		Ironic:       s.Ironic,
		DHCP: dhcp.Options{
			MAC: mac, Dir: d.statePath(journal.DHCPDir), Image: s.image.Pull, Output: d.childLog(journal.DnsmasqLog),
		},
		Report:  d.fleet.Report,
		Changed: d.fleet.Wake,
		Log:     d.Log,
	})
}

func (d *Daemon) provisioningMAC(config *installconfig.Config) (string, error) {
	mac := cmp.Or(d.ProvisioningMAC, config.Bootstrap.ProvisioningMAC)
	if mac != "" || d.Directory.BootstrapIgnition == "" || config.Provisioning.Mode == installconfig.Disabled {
		return mac, nil
	}
	return bootstrapign.ProvisioningMAC(d.Directory.BootstrapIgnition)
}

// checkMachine leaves out the images and the ports: fetching and binding them say more.
func (d *Daemon) checkMachine(ctx context.Context, config *installconfig.Config) error {
	checker := preflight.Checker{Config: config, Skip: d.Policy.SkipChecks}
	machine := preflight.Site{
		CacheDir: d.CacheDir, StateDir: string(d.journal.Folder()), StartsIronic: d.SiteIronic == nil,
	}
	var problems []error
	for _, found := range checker.Site(ctx, machine) {
		switch found.Severity {
		case finding.Error:
			problems = append(problems, fmt.Errorf("%s (check %s)", found.Message, found.Check))
		case finding.Warning:
			d.Log.Warn(found.Message)
		case finding.OK:
		}
	}
	return errors.Join(problems...)
}

// runServices returns nil once the hosts have settled, and errCorrected if the services must be made anew.
func (d *Daemon) runServices(parent context.Context, s *services) error {
	if d.MediaHTTPS {
		if err := os.WriteFile(d.statePath(journal.CACertificateFile), []byte(s.ca.PEM()), 0o644); err != nil {
			return err
		}
	}
	if err := d.removeReplacedNodes(parent); err != nil {
		return err
	}
	ctx, stop := d.untilCorrected(parent)
	group, running := errgroup.WithContext(ctx)
	d.services.Store(s)
	defer d.services.Store(nil)
	d.fleet.Use(running, s.Services)
	if changesServices(s.config, d.fleet.Config()) {
		// This retry came while the services were being made, when there were none for it to stop.
		stop(errCorrected)
	}

	d.progress.enter(status.Fetching)
	group.Go(func() error { return s.Site.Serve(running) })
	group.Go(func() error { return d.runIronic(running, s) })
	group.Go(func() error { return d.fetchImages(running, s) })
	if d.fleet.AwaitSettled(running, d.ExitWhenDone) {
		if d.fleet.Finished() || d.Policy.InspectOnly {
			stop(ironic.ErrNoLongerNeeded)
		}
		stop(nil)
		_ = group.Wait() // Whatever fails now, its work is no longer needed.
		return nil
	}
	d.fleet.Release()
	interruption := context.Cause(ctx)
	stop(nil)
	failure := group.Wait()
	return cmp.Or(interruption, failure)
}
