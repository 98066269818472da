// Package lockfile keeps a second process away from a folder, with a lock that ends with its holder.
package lockfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// Busy says in the caller's words that another process has a lock. It is a syscall.EWOULDBLOCK.
type Busy string

func (b Busy) Error() string { return string(b) }
func (Busy) Unwrap() error   { return syscall.EWOULDBLOCK }

// Take locks the file at path until it is closed, and makes it and its folder if need be.
// If another has it, the error is Busy(busy).
func Take(path, busy string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, Busy(busy)
		}
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return file, nil
}
