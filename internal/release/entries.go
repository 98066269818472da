package release

import (
	"context"
	"fmt"
	"slices"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

// Entries returns those of the cache's entries that this install uses. It needs no network,
// and fails if the cache has never seen the stream or the release.
func (f *Fetcher) Entries(ctx context.Context) ([]imagecache.Entry, error) {
	stream, err := f.recall(ctx, f.stream)
	if err == nil {
		stream, err = f.chooseStream(stream)
	}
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
	ids := map[string]bool{f.stream.entry.ID: true, f.release.entry.ID: true, shipped.Entry.ID: true}
	ids[f.imageEntry(AgentImageName, agent).ID] = true
	if release, err := f.recall(ctx, f.release); err == nil {
		ids[f.imageEntry(IronicImageName, release.Images[ironicTag]).ID] = true
	}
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
