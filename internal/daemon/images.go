package daemon

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/release"
	"github.com/metalstrap/metalstrap/internal/status"
)

// CauseDownloadFailing is a mirror or registry that goes on failing.
const CauseDownloadFailing finding.Cause = "download-failing"

// downloadTimeout is how long a mirror or registry may go on failing before the daemon ends.
const downloadTimeout = 2 * time.Hour

func (d *Daemon) openImages(s *services, config *installconfig.Config) (err error) {
	if s.cache, err = imagecache.Open(d.CacheDir); err != nil {
		return err
	}
	sources := d.Sources
	sources.Config = config
	logProgress := imagecache.LogProgress(d.Log)
	s.fetcher, err = release.NewFetcher(s.cache, sources, d.Log, func(image imagecache.Progress) {
		d.progress.download(image)
		logProgress(image)
	})
	return err
}

func (d *Daemon) fetchImages(ctx context.Context, s *services) error {
	var iso imagecache.File
	var agent imagecache.Container
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		iso, err = keepFetching(ctx, d, forISO, s.fetcher.LiveISO)
		return err
	})
	group.Go(func() (err error) {
		agent, err = keepFetching(ctx, d, forAgent, s.fetcher.AgentImage)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	if err := s.Site.Publish(iso, agent); err != nil {
		return err
	}
	d.progress.enter(status.Provisioning)
	return nil
}

// keepFetching waits out a mirror or registry that is down. With ExitWhenDone nobody is watching, so it fails instead.
func keepFetching[T any](ctx context.Context, d *Daemon, of task, fetch func(context.Context) (T, error)) (T, error) {
	defer d.progress.wait(of, wait{})
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = time.Second, 30*time.Second
	return backoff.Retry(ctx, func() (T, error) {
		image, err := fetch(ctx)
		if err != nil && (imagecache.IsPermanent(err) || d.ExitWhenDone) {
			return image, backoff.Permanent(err)
		}
		return image, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(downloadTimeout),
		backoff.WithNotify(func(err error, _ time.Duration) {
			if d.progress.wait(of, wait{For: "the images to be fetched", Problem: err.Error(), Cause: CauseDownloadFailing}) {
				d.Log.Warn("trying the download again", zap.Error(err))
			}
		}))
}
