package imagecache

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
)

// largestNote bounds the format file and an entry, which are read into memory.
const largestNote = 1 << 20

func isTar(start []byte) bool {
	const magicOffset = 257
	return len(start) > magicOffset && strings.HasPrefix(string(start[magicOffset:]), "ustar")
}

// tarImport takes a cache's folder out of a tar archive in one pass, at whatever depth the folder lies.
type tarImport struct {
	cache    *Cache
	format   []byte
	entries  []Entry
	problems []error
}

func (c *Cache) importTar(ctx context.Context, name string, content io.Reader) ([]Entry, error) {
	t := tarImport{cache: c}
	if err := t.read(ctx, tar.NewReader(content)); err != nil {
		return nil, fmt.Errorf("%s: the archive can't be read to its end: %w", name, err)
	}
	if t.format == nil {
		return nil, fmt.Errorf("%s is %w: it is a tar archive with no cache's folder in it. "+
			"Unpack it, and import the images themselves", name, ErrNotACache)
	}
	if err := checkFormat(name, t.format); err != nil {
		return nil, err
	}
	imported, err := c.importEntries(t.entries, func(sum string) error {
		_, err := c.Blob(ctx, sum)
		if IsMiss(err) {
			return fmt.Errorf("%s has no sound copy of %s", name, sum)
		}
		return err
	})
	return imported, errors.Join(append(t.problems, err)...)
}

func (t *tarImport) read(ctx context.Context, archive *tar.Reader) error {
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		if err := t.take(ctx, header.Name, archive); err != nil {
			t.problems = append(t.problems, fmt.Errorf("%q: %w", header.Name, err))
		}
	}
}

// take uses a member's name only to tell what it is, and never as a path.
func (t *tarImport) take(ctx context.Context, member string, content io.Reader) (err error) {
	folder, name := path.Base(path.Dir(member)), path.Base(member)
	id, isEntry := entryID(name)
	switch {
	case name == formatFile:
		t.format, err = io.ReadAll(io.LimitReader(content, largestNote))
	case folder == blobsFolder && ValidSum(name):
		_, err = t.cache.copyIn(ctx, name, content, &reception{Want: Want{SHA256: name}})
	case folder == entriesFolder && isEntry:
		text, _ := io.ReadAll(io.LimitReader(content, largestNote))
		entry, sound := parseEntry(id, text)
		if !sound {
			return ErrDamaged
		}
		t.entries = append(t.entries, entry)
	}
	return err
}
