package imagecache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// ErrNotAnImage says that a file can't be an image.
var ErrNotAnImage = errors.New("not an image")

// Import adds a file, unpacked if it is packed, or all that the cache in another folder holds.
// It only reads path. What is sound is added even if the rest is not.
func (c *Cache) Import(ctx context.Context, path string) ([]Entry, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return c.importCache(ctx, &Cache{dir: path})
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is %w: it is neither a file nor a folder", path, ErrNotAnImage)
	}
	entry, err := c.importFile(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return []Entry{entry}, nil
}

func (c *Cache) importFile(ctx context.Context, path string) (Entry, error) {
	if err := refuseText(path); err != nil {
		return Entry{}, err
	}
	r := &reception{Want: Want{Unpack: true}}
	file, err := c.copyIn(ctx, path, r)
	if err != nil {
		return Entry{}, err
	}
	entry := Entry{ID: FileID(r.arrivedSum), Name: filepath.Base(path), Source: "imported", SHA256: file.SHA256, Size: file.Size}
	return entry, c.Remember(entry)
}

// refuseText keeps out a saved error page, and the config and its secrets that a wildcard caught.
func refuseText(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, 512))
	if err == nil && strings.HasPrefix(http.DetectContentType(start), "text/") {
		return fmt.Errorf("%w: it is empty or holds text", ErrNotAnImage)
	}
	return err
}

func (c *Cache) importCache(ctx context.Context, from *Cache) ([]Entry, error) {
	if err := from.checkFormat(); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is %w: it has no file %q", from.dir, ErrNotACache, formatFile)
	} else if err != nil {
		return nil, err
	}
	entries, err := from.Entries()
	problems := []error{err}
	var imported []Entry
	for _, entry := range entries {
		if err := c.importEntry(ctx, from, entry); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", entry.Name, err))
		} else {
			imported = append(imported, entry)
		}
	}
	return imported, errors.Join(problems...)
}

func (c *Cache) importEntry(ctx context.Context, from *Cache, entry Entry) error {
	for _, sum := range entry.blobs() {
		if _, err := c.Blob(ctx, sum); err == nil {
			continue
		}
		path := from.path(blobsFolder, sum)
		if _, err := c.copyIn(ctx, path, &reception{Want: Want{SHA256: sum}}); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return c.Remember(entry)
}

func (c *Cache) copyIn(ctx context.Context, path string, r *reception) (File, error) {
	source, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer source.Close()
	name := ID("import", filepath.Base(path))
	unlock, err := c.lock(ctx, name, func() {})
	if err != nil {
		return File{}, c.explain(err)
	}
	defer func() { _ = unlock() }()
	_ = os.Remove(c.path(partialFolder, name))
	return c.receive(ctx, name, r, func(ctx context.Context, to *growingFile) error {
		_, err := copyUntilDone(ctx, to, source)
		return err
	})
}
