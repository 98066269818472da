package usecase

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/release"
)

// ImportImages adds files and other caches to the cache. It returns what was added, even if the rest was not.
func ImportImages(ctx context.Context, cacheDir string, paths []string) ([]imagecache.Entry, error) {
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return nil, InputError{err}
		}
	}
	cache, err := imagecache.Open(cacheDir)
	if err != nil {
		return nil, err
	}
	defer cache.Close()
	var imported []imagecache.Entry
	var failures []error
	for _, path := range paths {
		entries, err := cache.Import(ctx, path)
		if errors.Is(err, imagecache.ErrNotAnImage) || errors.Is(err, imagecache.ErrNotACache) {
			err = InputError{err}
		}
		imported = append(imported, entries...)
		failures = append(failures, err)
	}
	return imported, errors.Join(failures...)
}

// ListImages returns the cache's readable entries, with an error for those that are damaged.
func ListImages(cacheDir string) ([]imagecache.Entry, error) {
	cache, err := imagecache.View(cacheDir)
	if err != nil {
		return nil, err
	}
	return cache.Entries()
}

// VerifyImages reads every cached file, and returns how many are sound.
func VerifyImages(ctx context.Context, cacheDir string) (sound int, err error) {
	// A mistyped folder must not pass for a sound cache.
	if _, err := os.Stat(cacheDir); err != nil {
		return 0, badInput("there is no image cache: %w", err)
	}
	cache, err := imagecache.View(cacheDir)
	if err != nil {
		return 0, err
	}
	sound, damage := cache.Verify(ctx)
	if damage != nil && ctx.Err() == nil {
		return sound, fmt.Errorf("%w\n'images fetch' or 'images import' replaces what is damaged", damage)
	}
	return sound, damage
}

// PruneOptions say what PruneImages keeps.
type PruneOptions struct {
	CacheDir string
	// Sources name the install whose images stay. If they name none, every complete image stays.
	Sources release.Sources
	// All keeps nothing. DryRun removes nothing, and reports what would go.
	All, DryRun bool
}

// PruneImages removes unfinished downloads, and the images that the install doesn't need.
func PruneImages(ctx context.Context, o PruneOptions) (removed []imagecache.Entry, freedBytes int64, err error) {
	cache, err := imagecache.Open(o.CacheDir)
	if err != nil {
		return nil, 0, err
	}
	defer cache.Close()
	var keep []imagecache.Entry
	if !o.All {
		if keep, err = neededImages(ctx, cache, o.Sources); err != nil {
			return nil, 0, err
		}
	}
	before, _ := cache.Entries()
	if freedBytes, err = cache.Prune(keep, o.DryRun); err != nil {
		return nil, 0, err
	}
	removed = slices.DeleteFunc(before, func(entry imagecache.Entry) bool {
		return slices.ContainsFunc(keep, func(kept imagecache.Entry) bool { return kept.ID == entry.ID })
	})
	return removed, freedBytes, nil
}

func neededImages(ctx context.Context, cache *imagecache.Cache, sources release.Sources) ([]imagecache.Entry, error) {
	fetcher, err := release.NewFetcher(cache, sources, zap.NewNop(), nil)
	if errors.Is(err, release.ErrNoSource) && sources.Stream == "" && sources.AgentImage == "" {
		readable, _ := cache.Entries()
		return readable, nil
	} else if err != nil {
		return nil, InputError{err}
	}
	needed, err := fetcher.Entries(ctx)
	if err != nil {
		return nil, fmt.Errorf("nothing was removed, as it isn't known what this install needs: %w; "+
			"run 'images fetch' first, or pass --all", err)
	}
	return needed, nil
}
