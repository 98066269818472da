package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm"
	"github.com/metalstrap/metalstrap/internal/bootstrapvm/ignition"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/release"
)

// slowIgnitionSize is where the time to read fw_cfg, which is quadratic, begins to tell.
const slowIgnitionSize = 2 << 20

// prepare fetches the images, and builds the VM's Ignition and read-only disk.
func (c *vmCreateCommand) prepare(cmd *cobra.Command, options ignition.Options) (contents bootstrapvm.Contents, err error) {
	// A bootstrap.ign that can't be used is refused before any download.
	if _, err := ignition.Build(options); err != nil {
		return contents, badInputUnlessMachine(err)
	}
	cacheDir, err := c.images.cacheDir()
	if err != nil {
		return contents, err
	}
	// The cache stays open until the process ends, which keeps a prune away from the upload.
	cache, err := imagecache.Open(cacheDir)
	if err != nil {
		return contents, err
	}
	var entries []imagecache.Entry
	if contents.Image, entries, err = fetchForVM(cmd, cache, c.images.sources(options.Directory)); err != nil {
		return contents, err
	}
	if contents.Payload, err = bootstrapvm.NewPayload(options.Binary, cacheDir, entries); err != nil {
		return contents, err
	}
	options.Disk = &contents.Payload.Disk
	result, err := ignition.Build(options)
	if err != nil {
		return contents, err
	}
	reportIgnition(cmd.ErrOrStderr(), result)
	if contents.Ignition = result.Packed(); len(contents.Ignition) > slowIgnitionSize {
		sayer(cmd)(fmt.Sprintf("warning: the Ignition is %s even when packed, and the VM may take many minutes to read it; move large files out of bootstrap.ign",
			imagecache.FormatSize(int64(len(contents.Ignition)))))
	}
	return contents, nil
}

// fetchForVM returns the VM's own image, and the cache's entries that its daemon needs.
func fetchForVM(cmd *cobra.Command, cache *imagecache.Cache, sources release.Sources) (image imagecache.File, entries []imagecache.Entry, err error) {
	progress := newProgress(cmd.ErrOrStderr())
	defer progress.close()
	fetcher, err := release.NewFetcher(cache, sources, progress.log, progress.report)
	if err != nil {
		return image, nil, badInput(err)
	}
	group, ctx := errgroup.WithContext(cmd.Context())
	group.Go(func() (err error) { image, err = fetcher.BootstrapImage(ctx); return err })
	group.Go(func() error { return fetchOnly(ctx, fetcher.LiveISO) })
	group.Go(func() error { return fetchOnly(ctx, fetcher.AgentImage) })
	group.Go(func() error {
		if _, err := sources.Release(); err != nil {
			return nil
		}
		// The VM may reach a registry that this machine doesn't.
		if err := fetchOnly(ctx, fetcher.FetchIronicImage); err != nil && ctx.Err() == nil {
			progress.log.Warn("the VM will have to pull Ironic's image itself", zap.Error(err))
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return image, nil, err
	}
	entries, err = fetcher.Entries(cmd.Context())
	return image, slices.DeleteFunc(entries, func(entry imagecache.Entry) bool { return entry.SHA256 == image.SHA256 }), err
}

func fetchOnly[T any](ctx context.Context, fetch func(context.Context) (T, error)) error {
	_, err := fetch(ctx)
	return err
}
