package release

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

// catalog is what a stream or a release says about one architecture. The cache stores it as JSON.
type catalog struct {
	images
	// Images are the references of the container images that a release gives, by their names in it.
	Images map[string]string `json:"images,omitempty"`
	// Streams are a release's OS streams, by name. ListsStreams is false for one that was cached without them.
	Streams      map[string]images `json:"streams,omitempty"`
	ListsStreams bool              `json:"listsStreams,omitempty"`
	// Major is the first number of a release's version, or 0.
	Major int `json:"major,omitempty"`

	// name is that of the OS stream whose images these are, once one has been chosen.
	name       string
	remembered bool
}

// images are the two files of one OS stream.
type images struct {
	LiveISO   *artifact `json:"liveISO,omitempty"`
	Bootstrap *artifact `json:"bootstrap,omitempty"`
	// OSMajor is the version of RHEL or CentOS, if the stream says.
	OSMajor string `json:"osMajor,omitempty"`
	// Unusable says why one of a release's streams has no images, which matters only if it is chosen.
	Unusable string `json:"unusable,omitempty"`
}

func (i images) withoutCredentials() images {
	i.LiveISO, i.Bootstrap = i.LiveISO.withoutCredentials(), i.Bootstrap.withoutCredentials()
	return i
}

type artifact struct {
	URL string `json:"url"`
	// Redacted says that URL has lost its credentials, and so can't be fetched.
	Redacted       bool   `json:"redacted,omitempty"`
	SHA256         string `json:"sha256"`
	UnpackedSHA256 string `json:"unpackedSHA256,omitempty"`
}

func (a *artifact) withoutCredentials() *artifact {
	if a == nil {
		return nil
	}
	stored := *a
	stored.URL = imagecache.Redact(a.URL)
	stored.Redacted = stored.URL != a.URL
	return &stored
}

// origin is a stream or a release. It is read once, and not at all if the cache remembers it.
type origin struct {
	// entry has no ID for a file, which is read anew in every run.
	entry imagecache.Entry
	read  func(context.Context) (*catalog, error)

	mutex sync.Mutex
	known *catalog
	// failure is shared with the callers who waited for it, so that each doesn't sit out the same timeouts.
	failure  error
	failedAt time.Time
}

var errNotRemembered = errors.New("the cache doesn't know it")

func (f *Fetcher) newStreamOrigin() *origin {
	address, err := url.Parse(f.sources.streamURL())
	if err != nil || address.Host == "" {
		return &origin{read: func(context.Context) (*catalog, error) { return f.sources.readStreamFile() }}
	}
	address.User = nil
	id := imagecache.ID("stream", address.String(), f.sources.architecture())
	entry := imagecache.Entry{ID: id, Name: "stream", Source: imagecache.Redact(address.String())}
	return &origin{entry: entry, read: f.downloadStream}
}

func (f *Fetcher) newReleaseOrigin() *origin {
	text, err := f.sources.Release()
	if err != nil {
		return &origin{read: func(context.Context) (*catalog, error) { return nil, imagecache.Permanent(err) }}
	}
	read := func(ctx context.Context) (*catalog, error) { return f.readRelease(ctx, text) }
	return &origin{entry: f.imageEntry("release", text), read: read}
}

// resolve returns what o says. With again, the cache's memory of that isn't enough.
func (f *Fetcher) resolve(ctx context.Context, o *origin, again bool) (*catalog, error) {
	asked := time.Now()
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.known == nil && !f.sources.Refresh {
		o.known, _ = f.recall(ctx, o)
	}
	if o.known != nil && !again {
		return o.known, nil
	}
	if o.failedAt.After(asked) {
		return nil, o.failure
	}
	found, err := o.read(ctx)
	if err != nil {
		if ctx.Err() == nil {
			o.failure, o.failedAt = err, time.Now()
		}
		return nil, err
	}
	o.known = found
	return found, f.remember(ctx, o.entry, found)
}

func (f *Fetcher) recall(ctx context.Context, o *origin) (*catalog, error) {
	if o.entry.ID == "" {
		return o.read(ctx)
	}
	entry, found := f.cache.Recall(o.entry.ID)
	text, err := f.cache.ReadBlob(ctx, entry.SHA256)
	recalled := &catalog{remembered: true}
	if !found || err != nil || json.Unmarshal(text, recalled) != nil {
		return nil, errNotRemembered
	}
	f.logRemembered(entry)
	return recalled, nil
}

func (f *Fetcher) logRemembered(entry imagecache.Entry) {
	f.log.Info("using what the cache remembers; 'images fetch --refresh' asks again",
		zap.String("source", entry.Source), zap.Time("since", entry.Stored))
}

func (f *Fetcher) remember(ctx context.Context, entry imagecache.Entry, found *catalog) error {
	if entry.ID == "" {
		return nil
	}
	stored := *found
	stored.images, stored.Streams = found.withoutCredentials(), map[string]images{}
	for name, stream := range found.Streams {
		stored.Streams[name] = stream.withoutCredentials()
	}
	text, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	file, err := f.cache.WriteBlob(ctx, text)
	if err != nil {
		return err
	}
	entry.SHA256, entry.Size = file.SHA256, file.Size
	return f.cache.Remember(entry)
}
