package imagecache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ErrDamaged says that a cached file no longer has the bytes that it is named for.
var ErrDamaged = errors.New("damaged")

// ValidSum reports whether text is a SHA-256 in lower-case hex, and so safe as a file's name.
func ValidSum(text string) bool { return isHex(text, 2*sha256.Size) }

func isHex(text string, length int) bool {
	return len(text) == length && strings.Trim(text, "0123456789abcdef") == ""
}

// Blob returns the file with the given SHA-256, having read all of it to check that.
// The error is fs.ErrNotExist or ErrDamaged if it has to be fetched.
func (c *Cache) Blob(ctx context.Context, sum string) (File, error) {
	if !ValidSum(sum) {
		return File{}, fs.ErrNotExist
	}
	path := c.path(blobsFolder, sum)
	file, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	found, size, err := sumOf(ctx, file)
	switch {
	case ctx.Err() != nil:
		return File{}, ctx.Err()
	case err != nil:
		return File{}, fmt.Errorf("%s is %w: %w", path, ErrDamaged, err)
	case found != sum:
		return File{}, fmt.Errorf("%s is %w: its SHA-256 is %s", path, ErrDamaged, found)
	}
	return File{Path: path, SHA256: sum, Size: size}, nil
}

// ReadBlob returns the checked content of a small file.
func (c *Cache) ReadBlob(ctx context.Context, sum string) ([]byte, error) {
	file, err := c.Blob(ctx, sum)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(file.Path)
}

// WriteBlob stores a small file.
func (c *Cache) WriteBlob(ctx context.Context, content []byte) (File, error) {
	sum := fmt.Sprintf("%x", sha256.Sum256(content))
	if file, err := c.Blob(ctx, sum); err == nil {
		return file, nil
	}
	name := filepath.Join(blobsFolder, sum)
	return File{Path: c.path(name), SHA256: sum, Size: int64(len(content))}, c.explain(c.writeFile(name, content))
}

// publish moves a complete, checked file to its name, so that a crash leaves all of it or none.
func (c *Cache) publish(complete *growingFile, sum string) (File, error) {
	if err := complete.file.Sync(); err != nil {
		return File{}, err
	}
	path := c.path(blobsFolder, sum)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return File{}, err
	}
	if err := os.Rename(complete.file.Name(), path); err != nil {
		return File{}, err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return File{}, err
	}
	defer folder.Close()
	return File{Path: path, SHA256: sum, Size: complete.length()}, folder.Sync()
}

func (c *Cache) explain(err error) error {
	if isDiskFull(err) {
		return fmt.Errorf("the disk of the image cache %s is full; free some space, "+
			"run 'metalstrap images prune', or pass another --cache-dir: %w", c.dir, err)
	}
	return err
}

func sumOf(ctx context.Context, content io.Reader) (sum string, size int64, err error) {
	hash := sha256.New()
	size, err = copyUntilDone(ctx, hash, content)
	return hex.EncodeToString(hash.Sum(nil)), size, err
}
