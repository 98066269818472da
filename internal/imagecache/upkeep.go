package imagecache

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Verify reads every file, and returns how many are sound, with an error for each that is
// damaged or missing. It changes nothing.
func (c *Cache) Verify(ctx context.Context) (sound int, err error) {
	entries, entriesErr := c.Entries()
	names, listErr := c.list(blobsFolder)
	problems := []error{entriesErr, listErr}

	sums := slices.DeleteFunc(names, func(name string) bool { return !ValidSum(name) })
	owners := map[string]string{}
	for _, entry := range entries {
		for _, sum := range entry.blobs() {
			sums = append(sums, sum)
			owners[sum] = entry.Name + ": "
		}
	}
	slices.Sort(sums)
	for _, sum := range slices.Compact(sums) {
		switch _, err := c.Blob(ctx, sum); {
		case ctx.Err() != nil:
			return sound, ctx.Err()
		case err != nil:
			problems = append(problems, fmt.Errorf("%s%w", owners[sum], err))
		default:
			sound++
		}
	}
	return sound, errors.Join(problems...)
}

// Prune removes unfinished downloads, and all files that the entries in keep don't need.
// It returns the bytes that this frees, and refuses while another process has the cache open.
func (c *Cache) Prune(keep []Entry, dryRun bool) (freed int64, err error) {
	if !dryRun {
		// A lock that can't be made exclusive is lost, so it is taken again either way.
		defer func() { _ = unix.Flock(c.inUse, unix.LOCK_SH) }()
		if err := unix.Flock(c.inUse, unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
			return 0, fmt.Errorf("another metalstrap is using the image cache %s; prune when it has ended", c.dir)
		} else if err != nil {
			return 0, fmt.Errorf("lock the image cache %s: %w", c.dir, err)
		}
	}
	needed := Paths(keep)
	// Entries go first, so that an interruption leaves none without its blobs.
	for _, folder := range []string{entriesFolder, blobsFolder, partialFolder} {
		names, err := c.list(folder)
		if err != nil {
			return freed, err
		}
		for _, name := range names {
			if !isOurs(name) || slices.Contains(needed, filepath.Join(folder, name)) {
				continue
			}
			info, err := os.Lstat(c.path(folder, name))
			if err == nil && !dryRun {
				err = os.Remove(c.path(folder, name))
			}
			if err != nil {
				return freed, err
			}
			freed += info.Size()
		}
	}
	return freed, nil
}

// isOurs spares the files of a user who gave the cache a folder that had other uses.
func isOurs(name string) bool {
	name = strings.TrimPrefix(name, ".")
	return len(name) >= idLength && isHex(name[:idLength], idLength)
}
