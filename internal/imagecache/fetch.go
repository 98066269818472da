package imagecache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"

	"go.uber.org/zap"
)

// Download is a file to fetch. Its Want has at least one sum.
type Download struct {
	Want
	URL string
	// Size is the number of bytes to expect, if that is known.
	Size int64
	// Entry, if it has an ID, is completed and remembered.
	Entry Entry

	// Client should have a Transport from Watch.
	Client *http.Client
	Log    *zap.Logger
	// Report is told how many bytes have come. The total is 0 while it is unknown.
	Report func(bytes, total int64)
}

// Lookup returns the file if the cache has it. Its errors are those of Blob.
func (c *Cache) Lookup(ctx context.Context, d Download) (File, error) {
	file, err := c.Blob(ctx, c.keptSum(d))
	if err != nil {
		return File{}, err
	}
	return file, c.record(d.Entry, file)
}

// keptSum is the name under which the cache would hold the file.
func (c *Cache) keptSum(d Download) string {
	if d.UnpackedSHA256 != "" {
		return d.UnpackedSHA256
	}
	// Only an entry knows what was inside a packed file, and it is believed for nothing else.
	if entry, found := c.Recall(d.Entry.ID); found && (d.Unpack || d.Member != "") {
		return entry.SHA256
	}
	if d.Member != "" {
		return ""
	}
	return d.SHA256
}

func (c *Cache) record(entry Entry, file File) error {
	if entry.ID == "" {
		return nil
	}
	entry.SHA256, entry.Size = file.SHA256, file.Size
	return c.Remember(entry)
}

// Fetch returns the file from the cache, and downloads it if it is missing or damaged.
func (c *Cache) Fetch(ctx context.Context, d Download) (File, error) {
	if file, err := c.Lookup(ctx, d); !IsMiss(err) {
		return file, err
	}
	name := cmp.Or(d.SHA256, d.UnpackedSHA256)
	if !ValidSum(name) {
		return File{}, Permanent(fmt.Errorf("%s can't be verified: %.80q is not a SHA-256", Redact(d.URL), name))
	}
	unlock, err := c.lock(ctx, name, func() {
		if partial, err := os.Stat(c.path(partialFolder, name)); err == nil {
			d.Report(partial.Size(), d.Size)
		}
	})
	if err != nil {
		return File{}, c.explain(err)
	}
	defer func() { _ = unlock() }()

	// Another process may have fetched it while we waited.
	file, miss := c.Lookup(ctx, d)
	if !IsMiss(miss) {
		return file, miss
	}
	if errors.Is(miss, ErrDamaged) {
		d.Log.Warn("fetching a damaged file again", zap.Error(miss))
		_ = os.Remove(c.path(blobsFolder, c.keptSum(d)))
	}
	if file, err = c.download(ctx, name, d); err != nil {
		return File{}, AfterMiss(miss, fmt.Errorf("download %s: %w", Redact(d.URL), err))
	}
	return file, c.record(d.Entry, file)
}

func (c *Cache) download(ctx context.Context, name string, d Download) (File, error) {
	fill := func(ctx context.Context, to *growingFile) error {
		return (&transfer{Download: d, cache: c, to: to}).run(ctx)
	}
	first := &reception{Want: d.Want}
	file, err := c.receive(ctx, name, first, fill)
	if errors.Is(err, ErrMismatch) && first.arrived.resumed {
		d.Log.Warn("the resumed download is corrupt; starting it again", zap.Error(err))
		return c.receive(ctx, name, &reception{Want: d.Want}, fill)
	}
	return file, err
}

// IsMiss reports whether err only says that the cache lacks a sound copy.
func IsMiss(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrDamaged) }

// AfterMiss explains, where miss is damage, why a cache that seemed warm needed the download that failed.
func AfterMiss(miss, failure error) error {
	if failure != nil && errors.Is(miss, ErrDamaged) {
		return fmt.Errorf("%s, and it can't be replaced: %w", miss.Error(), failure)
	}
	return failure
}
