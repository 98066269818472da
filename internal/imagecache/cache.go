package imagecache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cenkalti/backoff/v5"
	"github.com/dustin/go-humanize"
	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

const (
	formatFile = "format"
	format     = "metalstrap image cache 1"

	// blobsFolder holds each verified file, manifest and layer under its SHA-256, which it gets only once it is synced.
	blobsFolder = "blobs"
	// entriesFolder remembers what each release, tag or stream stood for, so that a warm cache makes no request.
	entriesFolder = "entries"
	// partialFolder holds unfinished downloads, and the locks that let processes share the cache.
	partialFolder = "partial"
)

// ErrNotACache says that a folder holds no cache that this version can read.
var ErrNotACache = errors.New("not an image cache that this metalstrap can read")

// Cache is a folder of verified files. Several processes may use one at a time.
type Cache struct {
	dir string
	// inUse holds a shared lock on dir, which keeps Prune from running. It is a bare
	// descriptor so that the lock lasts while files are served, whoever keeps the Cache.
	inUse int
	// viewOnly drops all that would be remembered.
	viewOnly bool
}

// Open opens the cache in dir, and makes it if there is none. A warm cache may be read-only.
func Open(dir string) (*Cache, error) {
	c := &Cache{dir: dir}
	if err := c.open(); err != nil {
		return nil, fmt.Errorf("open the image cache: %w", err)
	}
	return c, nil
}

// View opens the cache in dir for looking only. It makes and changes nothing, and where there is no cache it is empty.
func View(dir string) (*Cache, error) {
	c := &Cache{dir: dir, inUse: -1, viewOnly: true}
	if err := c.checkFormat(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("open the image cache: %w", err)
	}
	return c, nil
}

func (c *Cache) open() (err error) {
	if err = c.checkFormat(); errors.Is(err, fs.ErrNotExist) {
		err = c.writeFile(formatFile, []byte(format+"\n"))
	}
	if err != nil {
		return err
	}
	if c.inUse, err = unix.Open(c.dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err != nil {
		return err
	}
	return unix.Flock(c.inUse, unix.LOCK_SH)
}

// Close lets other processes prune the cache. Exiting does the same.
func (c *Cache) Close() error {
	if c.viewOnly {
		return nil
	}
	return unix.Close(c.inUse)
}

func (c *Cache) checkFormat() error {
	text, err := os.ReadFile(c.path(formatFile))
	if err != nil {
		return err
	}
	return checkFormat(c.dir, text)
}

func checkFormat(cacheName string, text []byte) error {
	if found := strings.TrimSpace(string(text)); found != format {
		return fmt.Errorf("%s is %w: its format is %.40q, not %q", cacheName, ErrNotACache, found, format)
	}
	return nil
}

func (c *Cache) path(parts ...string) string { return filepath.Join(c.dir, filepath.Join(parts...)) }

func (c *Cache) writeFile(name string, content []byte) error {
	if c.viewOnly {
		return nil
	}
	folder := filepath.Dir(c.path(name))
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(c.path(name), content, 0o644, renameio.WithTempDir(folder))
}

// lock gives the caller partial/NAME to itself. While another holds it, waiting is called now and then.
func (c *Cache) lock(ctx context.Context, name string, waiting func()) (unlock func() error, err error) {
	if err := os.MkdirAll(c.path(partialFolder), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(c.path(partialFolder, name+".lock"), os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return struct{}{}, backoff.Permanent(err)
		}
		waiting()
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(reportInterval)), backoff.WithMaxElapsedTime(0))
	if err != nil {
		file.Close()
		return nil, err
	}
	return file.Close, nil
}

var errNoRoom = fmt.Errorf("%w for the rest", unix.ENOSPC)

// checkRoom refuses at once what would fail only after a long download.
func (c *Cache) checkRoom(needed int64) error {
	var disk unix.Statfs_t
	if err := unix.Statfs(c.dir, &disk); err != nil {
		return err
	}
	// Some network filesystems report no size at all.
	if free := int64(disk.Bavail) * disk.Bsize; disk.Blocks > 0 && free < needed {
		return fmt.Errorf("%w: %s needed, %s free", errNoRoom,
			humanize.IBytes(uint64(needed)), humanize.IBytes(uint64(free)))
	}
	return nil
}

func isDiskFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

func isReadOnly(err error) bool {
	return errors.Is(err, unix.EROFS) || errors.Is(err, fs.ErrPermission)
}

// IsLocal reports whether err is the fault of the cache's disk, so that another source won't help.
func IsLocal(err error) bool {
	_, local := errors.AsType[*fs.PathError](err)
	return local || isDiskFull(err)
}
