package daemon

import (
	"context"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/metalstrap/metalstrap/internal/clock"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/reach"
	"github.com/metalstrap/metalstrap/internal/release"
	"github.com/metalstrap/metalstrap/internal/status"
)

func (d *Daemon) openImages(s *site) (err error) {
	if s.cache, err = imagecache.Open(d.CacheDir); err != nil {
		return err
	}
	logProgress := imagecache.LogProgress(d.Log)
	s.fetcher, err = release.NewFetcher(s.cache, d.Sources, d.Log, func(image imagecache.Progress) {
		d.progress.download(image)
		logProgress(image)
	})
	return err
}

func (d *Daemon) fetchImages(ctx context.Context, s *site) error {
	var iso imagecache.File
	var agent imagecache.Container
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { iso, err = persist(ctx, d, s.fetcher.LiveISO); return err })
	group.Go(func() (err error) { agent, err = persist(ctx, d, s.fetcher.AgentImage); return err })
	if err := group.Wait(); err != nil {
		return err
	}
	if err := s.publish(iso, agent); err != nil {
		return err
	}
	d.Log.Info("serving the images at " + reach.URL("http", s.addresses.Advertised[0], d.MediaPort))
	d.progress.enter(status.Provisioning)
	d.fleet.Wake()
	return nil
}

// persist waits out a mirror or registry that is away. With ExitWhenDone nobody is watching, so it fails instead.
func persist[T any](ctx context.Context, d *Daemon, fetch func(context.Context) (T, error)) (T, error) {
	defer d.progress.diagnose("")
	for pause := time.Second; ; pause = min(2*pause, 30*time.Second) {
		image, err := fetch(ctx)
		if err == nil || imagecache.IsLasting(err) || d.ExitWhenDone || ctx.Err() != nil {
			return image, err
		}
		if d.progress.diagnose(err.Error()) {
			d.Log.Warn("trying the download again", zap.Error(err))
		}
		if err := clock.Sleep(ctx, pause); err != nil {
			return image, err
		}
	}
}
