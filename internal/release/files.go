package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

// ErrNoBootstrapImage says that the stream has no image for the bootstrap VM.
var ErrNoBootstrapImage = errors.New("the stream has no qemu image for the bootstrap VM; " +
	"set platform.baremetal.bootstrapOSImage")

var errNoLiveISO = errors.New("the release holds no CoreOS stream; pass --stream")

// LiveISO returns the hosts' image.
func (f *Fetcher) LiveISO(ctx context.Context) (imagecache.File, error) {
	found, err := f.resolveStream(ctx, false)
	if err != nil {
		return imagecache.File{}, err
	}
	shipped, hasShipped := f.shippedISO(found)
	if hasShipped {
		if file, err := f.lookup(ctx, shipped); !imagecache.IsMiss(err) {
			return file, err
		}
	}
	pickISO := func(c *catalog) (*artifact, error) { return required(c.LiveISO, errNoLiveISO) }
	file, err := f.streamFile(ctx, LiveISOName, pickISO)
	if err != nil && hasShipped && ctx.Err() == nil && !imagecache.IsLocal(err) {
		f.log.Warn("taking the live ISO from the release's machine-os-images", zap.NamedError("because", err))
		streamErr := err
		if file, err = f.extractISO(ctx, shipped, found.LiveISO); err != nil {
			err = allFailed(streamErr, err)
		}
	}
	if err != nil {
		return file, fmt.Errorf("the live ISO: %w", err)
	}
	return file, nil
}

// BootstrapImage returns the bootstrap VM's disk, unpacked.
func (f *Fetcher) BootstrapImage(ctx context.Context) (imagecache.File, error) {
	file, err := f.bootstrapImage(ctx)
	if err != nil {
		return file, fmt.Errorf("the bootstrap VM's image: %w", err)
	}
	return file, nil
}

func (f *Fetcher) bootstrapImage(ctx context.Context) (imagecache.File, error) {
	override, err := parseOSImage(f.sources.config().Bootstrap.OSImage)
	if err != nil {
		return imagecache.File{}, err
	}
	if override != nil {
		return f.fetch(ctx, f.download(BootstrapImageName, override))
	}
	return f.streamFile(ctx, BootstrapImageName, func(c *catalog) (*artifact, error) {
		return required(c.Bootstrap, ErrNoBootstrapImage)
	})
}

func required(a *artifact, missing error) (*artifact, error) {
	if a == nil {
		return nil, imagecache.Permanent(missing)
	}
	return a, nil
}

// parseOSImage reads bootstrapOSImage. The server never sees its sha256, and gets the rest of the query unchanged.
func parseOSImage(address string) (*artifact, error) {
	if address == "" {
		return nil, nil
	}
	parsed, err := parseURL(address)
	if err != nil {
		return nil, imagecache.Permanent(fmt.Errorf("bootstrapOSImage: %w", err))
	}
	sum := strings.ToLower(parsed.Query().Get("sha256"))
	if !imagecache.ValidSum(sum) {
		return nil, imagecache.Permanent(errors.New("bootstrapOSImage needs ?sha256= with the 64 hex digits of the " +
			"unpacked image"))
	}
	isSum := func(pair string) bool { return strings.HasPrefix(pair, "sha256=") }
	parsed.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(parsed.RawQuery, "&"), isSum), "&")
	return &artifact{URL: parsed.String(), UnpackedSHA256: sum}, nil
}

func (f *Fetcher) streamFile(
	ctx context.Context, name string, choose func(*catalog) (*artifact, error),
) (imagecache.File, error) {
	found, err := f.resolveStream(ctx, false)
	if err != nil {
		return imagecache.File{}, err
	}
	chosen, err := choose(found)
	if err == nil {
		if file, err := f.lookup(ctx, f.download(name, chosen)); !imagecache.IsMiss(err) {
			return file, err
		}
	}
	if f.worthRereading(found, chosen) {
		if found, rereadErr := f.resolveStream(ctx, true); rereadErr == nil {
			chosen, err = choose(found)
		} else if err == nil && chosen.Redacted {
			err = rereadErr
		}
	}
	if err != nil {
		return imagecache.File{}, err
	}
	return f.fetch(ctx, f.download(name, chosen))
}

// worthRereading reports whether to ask again before a download. A stream may have been
// corrected or have moved on, while a release stays what it was, so that its images go together.
func (f *Fetcher) worthRereading(found *catalog, chosen *artifact) bool {
	return found.remembered && (f.stream != f.release || chosen != nil && chosen.Redacted)
}

func (f *Fetcher) download(name string, a *artifact) imagecache.Download {
	source := imagecache.Redact(a.URL)
	mayBePacked := a.UnpackedSHA256 != "" || !strings.HasSuffix(source, ".iso")
	return imagecache.Download{
		Want:   imagecache.Want{SHA256: a.SHA256, UnpackedSHA256: a.UnpackedSHA256, Unpack: mayBePacked},
		URL:    a.URL,
		Entry:  imagecache.Entry{ID: imagecache.FileID(cmp.Or(a.SHA256, a.UnpackedSHA256)), Name: name, Source: source},
		Client: f.client,
	}
}

func (f *Fetcher) lookup(ctx context.Context, d imagecache.Download) (imagecache.File, error) {
	file, err := f.cache.Lookup(ctx, d)
	if err == nil {
		f.reportDone(d.Entry.Name, d.Entry.Source, file.SHA256, file.Size)
	}
	return file, err
}

func (f *Fetcher) fetch(ctx context.Context, d imagecache.Download) (imagecache.File, error) {
	d.Log = f.log.With(zap.String("image", d.Entry.Name))
	d.Report = func(bytes, total int64) {
		f.report(imagecache.Progress{
			Name: d.Entry.Name, URL: d.Entry.Source, SHA256: cmp.Or(d.UnpackedSHA256, d.SHA256),
			Bytes: bytes, TotalBytes: total,
		})
	}
	d.Report(0, d.Size)
	file, err := f.cache.Fetch(ctx, d)
	if err == nil {
		f.reportDone(d.Entry.Name, d.Entry.Source, file.SHA256, file.Size)
	}
	return file, err
}
