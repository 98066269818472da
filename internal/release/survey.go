package release

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

// Reachable reports whether the live ISO and the agent image are cached or can be had. It downloads neither.
func (f *Fetcher) Reachable(ctx context.Context) error {
	if _, err := f.resolve(ctx, f.stream, false); err != nil {
		return err
	}
	return errors.Join(f.isoReachable(ctx), f.agentReachable(ctx))
}

func (f *Fetcher) isoReachable(ctx context.Context) error {
	found, err := f.resolve(ctx, f.stream, false)
	if err != nil {
		return err
	}
	shipped, hasShipped := f.shippedISO(found)
	if _, err := f.cache.Lookup(ctx, shipped); err == nil {
		return nil
	}
	err = f.streamISOReachable(ctx, found)
	if err != nil && hasShipped {
		shippedErr := f.registries.withImage(ctx, shipped.Entry.Source, func(*remoteImage) error { return nil })
		if shippedErr == nil {
			return nil
		}
		err = allFailed(err, shippedErr)
	}
	if err != nil {
		return fmt.Errorf("the live ISO: %w", err)
	}
	return nil
}

func (f *Fetcher) streamISOReachable(ctx context.Context, found *catalog) error {
	if found.LiveISO != nil {
		if _, err := f.cache.Lookup(ctx, f.download(LiveISOName, found.LiveISO)); err == nil {
			return nil
		}
	}
	found, err := f.resolve(ctx, f.stream, f.worthRereading(found, found.LiveISO))
	if err != nil {
		return err
	}
	iso, err := required(found.LiveISO, errNoLiveISO)
	if err != nil {
		return err
	}
	response, err := f.get(ctx, iso.URL, http.Header{"Range": {"bytes=0-0"}})
	if err != nil {
		return fmt.Errorf("%s: %w", imagecache.Redact(iso.URL), err)
	}
	return response.Body.Close()
}

func (f *Fetcher) agentReachable(ctx context.Context) error {
	reference, err := f.agentReference(ctx)
	if err != nil {
		return err
	}
	if _, err = f.cachedImage(ctx, f.imageEntry(AgentImageName, reference)); imagecache.IsMiss(err) {
		err = f.registries.withImage(ctx, reference, func(*remoteImage) error { return nil })
	}
	if err != nil {
		return fmt.Errorf("the agent image: %w", err)
	}
	return nil
}

// Entries returns those of the cache's entries that this install uses. It needs no network,
// and fails if the cache has never seen the stream or the release.
func (f *Fetcher) Entries(ctx context.Context) ([]imagecache.Entry, error) {
	stream, err := f.recall(ctx, f.stream)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.stream.entry.Source, err)
	}
	agent := f.sources.AgentImage
	if agent == "" {
		release, err := f.recall(ctx, f.release)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.release.entry.Source, err)
		}
		agent = release.Images[agentTag]
	}
	bootstrap, err := parseOSImage(f.sources.config().Bootstrap.OSImage)
	if err != nil {
		return nil, err
	}
	if bootstrap == nil {
		bootstrap = stream.Bootstrap
	}
	shipped, _ := f.shippedISO(stream)
	ids := map[string]bool{f.stream.entry.ID: true, f.release.entry.ID: true, shipped.Entry.ID: true, f.imageEntry(AgentImageName, agent).ID: true}
	sums := map[string]bool{}
	for _, a := range []*artifact{stream.LiveISO, bootstrap} {
		if a != nil {
			ids[f.download("", a).Entry.ID], sums[a.SHA256], sums[a.UnpackedSHA256] = true, true, true
		}
	}
	if reference, err := parseReference(agent); err == nil {
		sums[pinnedSum(reference)] = true
	}
	// A damaged entry is of no use to anyone.
	all, _ := f.cache.Entries()
	return slices.DeleteFunc(all, func(e imagecache.Entry) bool { return !ids[e.ID] && !sums[e.SHA256] }), nil
}
