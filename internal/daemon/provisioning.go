package daemon

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/metalstrap/metalstrap/internal/bootmedia"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/status"
)

// provisionHosts checks, fetches, serves and provisions, all at once. When it returns, its ports are
// closed and its children have ended.
func (d *Daemon) provisionHosts(parent context.Context) error {
	// Records from before a --reinstall must not be there to be applied.
	if err := os.RemoveAll(d.statePath(journal.HandoffDir)); err != nil {
		return err
	}
	s, err := d.newSite(parent)
	if err != nil {
		return err
	}
	defer s.cache.Close()
	defer s.media.Close()
	ctx, stop := context.WithCancelCause(parent)
	group, ctx := errgroup.WithContext(ctx)
	if err := d.startServices(ctx, group, s); err != nil {
		stop(nil)
		return errors.Join(err, group.Wait())
	}
	d.setSite(s)
	defer d.setSite(nil)

	d.progress.enter(status.Fetching)
	group.Go(func() error { return d.fetchImages(ctx, s) })
	// Only the first run does this, so that restarts can't lock a worker's account with a wrong password.
	if len(d.journal.State().Hosts) == 0 {
		group.Go(func() error { s.checkWorkers(ctx); return nil })
	}
	d.fleet.Run(ctx, s.ironic, s, d.ExitWhenDone)

	failed := ctx.Err() != nil
	if d.fleet.Finished() {
		d.progress.enter(status.HandingOff)
		stop(ironic.ErrNoLongerNeeded)
	}
	stop(nil)
	if err := group.Wait(); failed {
		return errors.Join(err, parent.Err())
	}
	return nil
}

func (d *Daemon) setSite(s *site) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.site = s
}

// startServices binds every port before it starts anything that a server could see.
func (d *Daemon) startServices(ctx context.Context, group *errgroup.Group, s *site) error {
	ours := s.addresses.OfIronic()
	tlsConfig := s.authority.ServerConfig(ours...)
	gatewayPorts, err := listen(ctx, d.IronicPort, ours)
	if err != nil {
		return err
	}
	gateway := s.gateway.Handler(d.fleet, s.service != nil)
	for _, listener := range gatewayPorts {
		group.Go(func() error { return d.serveAPI(ctx, listener, gateway, tlsConfig) })
	}
	if err := d.serveMedia(ctx, group, s); err != nil {
		return err
	}
	group.Go(func() error { return s.network.run(ctx) })
	group.Go(func() error { return d.runIronic(ctx, s) })
	return nil
}

func (d *Daemon) serveMedia(ctx context.Context, group *errgroup.Group, s *site) error {
	images, ours := ironic.WithAttachedISOs(s.media), s.addresses.OfImages()
	plain, err := listen(ctx, d.MediaPort, ours)
	for _, listener := range plain {
		group.Go(func() error { return bootmedia.Serve(ctx, listener, images, nil, nil) })
	}
	if err != nil || !d.MediaHTTPS {
		return err
	}
	secure, err := listen(ctx, d.MediaTLSPort, ours)
	for _, listener := range secure {
		group.Go(func() error {
			return bootmedia.Serve(ctx, listener, images, s.authority.ServerConfig(ours...), s.handshakeFailed)
		})
	}
	return errors.Join(err, os.WriteFile(d.statePath(journal.CACertificateFile), []byte(s.authority.PEM()), 0o644))
}
