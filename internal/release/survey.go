package release

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

// Reachable reports whether the live ISO and the agent image are cached or can be had. It downloads neither.
func (f *Fetcher) Reachable(ctx context.Context) error {
	found, err := f.resolveStream(ctx, false)
	if err != nil {
		return err
	}
	return errors.Join(f.isoReachable(ctx, found), f.agentReachable(ctx))
}

func (f *Fetcher) isoReachable(ctx context.Context, found *catalog) error {
	shipped, hasShipped := f.shippedISO(found)
	if _, err := f.cache.Lookup(ctx, shipped); err == nil {
		return nil
	}
	err := f.streamISOReachable(ctx, found)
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
	found, err := f.resolveStream(ctx, f.worthRereading(found, found.LiveISO))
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
	if err := f.containerReachable(ctx, AgentImageName, reference); err != nil {
		return fmt.Errorf("the agent image: %w", err)
	}
	return nil
}

func (f *Fetcher) containerReachable(ctx context.Context, name, reference string) error {
	_, err := f.cachedImage(ctx, f.imageEntry(name, reference))
	if imagecache.IsMiss(err) {
		return f.registries.withImage(ctx, reference, func(*remoteImage) error { return nil })
	}
	return err
}
