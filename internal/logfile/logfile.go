// Package logfile keeps a private log on disk, and rotates it so that it can't fill the disk.
package logfile

import (
	"os"
	"sync"
)

// limit is the size at which a log is rotated. Only one older part is kept.
const limit = 8 << 20

// File is a log that is opened for each write, so that it needs no closing and may be deleted at any time.
type File struct {
	path string
	mu   sync.Mutex
}

// New returns the log at path. Nothing is created before the first write.
func New(path string) *File { return &File{path: path} }

// Older is where the part before the present one is kept.
func Older(path string) string { return path + ".1" }

// Write never fails: a full disk must not stop the program whose log this is.
func (f *File) Write(entry []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if info, err := os.Stat(f.path); err == nil && info.Size()+int64(len(entry)) > limit {
		_ = os.Rename(f.path, Older(f.path))
	}
	if file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_, _ = file.Write(entry)
		_ = file.Close()
	}
	return len(entry), nil
}
