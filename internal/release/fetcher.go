package release

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

// The images' names, in progress reports and in the cache.
const (
	LiveISOName        = "rhcos-live.iso"
	AgentImageName     = "ironic-agent"
	IronicImageName    = "ironic"
	BootstrapImageName = "bootstrap-vm.qcow2"
)

// Fetcher fetches the images of one install. Its methods may be called at the same time.
// Each checks all bytes of what it returns, and uses no network if the cache has them.
// imagecache.IsPermanent tells of their errors whether a later call could do better.
type Fetcher struct {
	cache   *imagecache.Cache
	sources Sources
	log     *zap.Logger
	report  func(imagecache.Progress)

	client     *http.Client
	registries *registries
	release    *origin
	// stream is release, unless a stream was given.
	stream *origin

	rereadOnce, logStreamOnce sync.Once
}

// NewFetcher checks the sources, and contacts none. report may be nil, and is called from several goroutines.
func NewFetcher(
	cache *imagecache.Cache, sources Sources, log *zap.Logger, report func(imagecache.Progress),
) (*Fetcher, error) {
	if err := sources.Check(); err != nil {
		return nil, err
	}
	transport, err := NewTransport(sources)
	if err != nil {
		return nil, err
	}
	if report == nil {
		report = func(imagecache.Progress) {}
	}
	f := &Fetcher{cache: cache, sources: sources, log: log, report: report, client: &http.Client{Transport: transport}}
	f.registries = &registries{sources.config(), platformOf(sources.architecture()), transport, log}
	f.release = f.newReleaseOrigin()
	f.stream = f.release
	if sources.Stream != "" {
		f.stream = f.newStreamOrigin()
	}
	return f, nil
}

func (f *Fetcher) releaseImage(ctx context.Context, tag string) (string, error) {
	found, err := f.resolve(ctx, f.release, false)
	if err != nil {
		return "", err
	}
	if found.Images[tag] == "" {
		return "", imagecache.Permanent(fmt.Errorf("the release %s has no image %q", f.release.entry.Source, tag))
	}
	return found.Images[tag], nil
}

// imageEntry is the cache's entry for a reference. One with a digest is the same at any registry.
func (f *Fetcher) imageEntry(name, text string) imagecache.Entry {
	identity := text
	if reference, err := parseReference(text); err == nil {
		text, identity = reference.String(), reference.String()
		if sum := pinnedSum(reference); sum != "" {
			identity = sum
		}
	}
	return imagecache.Entry{ID: imagecache.ID(name, identity, f.sources.architecture()), Name: name, Source: text}
}

func (f *Fetcher) reportDone(name, source, sum string, size int64) {
	f.report(imagecache.Progress{Name: name, URL: source, SHA256: sum, Bytes: size, TotalBytes: size})
}
