package imagecache

import (
	"bufio"
	"bytes"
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

// Import adds a file, unpacked if it is packed, or all that another cache holds, from its folder or a tar archive of
// that. It only reads path. What is sound is added even if the rest is not.
func (c *Cache) Import(ctx context.Context, path string) ([]Entry, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return c.importCache(ctx, &Cache{dir: path})
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is %w: it is neither a file nor a folder", path, ErrNotAnImage)
	default:
		return c.importFile(ctx, path)
	}
}

// importFile goes by how the file starts once it is unpacked.
func (c *Cache) importFile(ctx context.Context, path string) ([]Entry, error) {
	const sniffed = 512
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	packed := bufio.NewReaderSize(file, bufferSize)
	magic, _ := packed.Peek(magicLength)
	unpacked, err := packingOf(magic).open(packed)
	if err != nil {
		return nil, fmt.Errorf("%s can't be unpacked: %w", path, err)
	}
	defer unpacked.Close()
	content := bufio.NewReader(contextReader{ctx, unpacked})
	start, err := content.Peek(sniffed)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s can't be unpacked: %w", path, err)
	}
	if isTar(start) {
		return c.importTar(ctx, path, content)
	}
	if why := whyNoImage(start); why != "" {
		return nil, fmt.Errorf("%s is %w: %s", path, ErrNotAnImage, why)
	}
	return c.importImage(ctx, path)
}

// whyNoImage keeps out a saved error page, the config and its secrets that a wildcard caught, and other archives.
func whyNoImage(start []byte) string {
	if strings.HasPrefix(http.DetectContentType(start), "text/") {
		return "it is empty or holds text"
	}
	for kind, magic := range map[string]string{"zip": "PK\x03\x04", "7z": "7z\xbc\xaf", "rar": "Rar!", "bzip2": "BZh"} {
		if bytes.HasPrefix(start, []byte(magic)) {
			return "it is a " + kind + " archive. Unpack it, and import what is in it"
		}
	}
	return ""
}

func (c *Cache) importImage(ctx context.Context, path string) ([]Entry, error) {
	r := &reception{Want: Want{Unpack: true}}
	file, err := c.copyFileIn(ctx, path, r)
	if err != nil {
		return nil, err
	}
	entry := Entry{
		ID: FileID(r.arrivedSum), Name: filepath.Base(path), Source: "imported", SHA256: file.SHA256, Size: file.Size,
	}
	if err := c.Remember(entry); err != nil {
		return nil, err
	}
	return []Entry{entry}, nil
}

func (c *Cache) importCache(ctx context.Context, from *Cache) ([]Entry, error) {
	if err := from.checkFormat(); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is %w: it has no file %q", from.dir, ErrNotACache, formatFile)
	} else if err != nil {
		return nil, err
	}
	entries, damage := from.Entries()
	imported, err := c.importEntries(entries, func(sum string) error {
		if _, err := c.Blob(ctx, sum); err == nil {
			return nil
		}
		_, err := c.copyFileIn(ctx, from.path(blobsFolder, sum), &reception{Want: Want{SHA256: sum}})
		return err
	})
	return imported, errors.Join(damage, err)
}

// importEntries remembers each entry for all of whose blobs ensure succeeds.
func (c *Cache) importEntries(entries []Entry, ensure func(sum string) error) ([]Entry, error) {
	importEntry := func(entry Entry) error {
		for _, sum := range entry.blobs() {
			if err := ensure(sum); err != nil {
				return err
			}
		}
		return c.Remember(entry)
	}
	var imported []Entry
	var problems []error
	for _, entry := range entries {
		if err := importEntry(entry); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", entry.Name, err))
		} else {
			imported = append(imported, entry)
		}
	}
	return imported, errors.Join(problems...)
}

func (c *Cache) copyFileIn(ctx context.Context, path string, r *reception) (File, error) {
	source, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer source.Close()
	file, err := c.copyIn(ctx, filepath.Base(path), source, r)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

func (c *Cache) copyIn(ctx context.Context, sourceName string, source io.Reader, r *reception) (File, error) {
	name := ID("import", sourceName)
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
