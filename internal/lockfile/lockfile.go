// Package lockfile keeps a second process away from a folder, with a lock that ends with its holder.
package lockfile

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// Take locks the file at path until it is closed, and makes it and its folder if need be.
// If another has it, the error begins with busy and wraps syscall.EWOULDBLOCK.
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
		return nil, fmt.Errorf("%s: %w", busy, err)
	}
	return file, nil
}
