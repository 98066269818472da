package rig

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

var buildOnce = sync.OnceValues(build)

// Binary returns the metalstrap under test: the one that METALSTRAP_LAB_BINARY
// names, or else one built from this module into bin/lab.
func Binary() (string, error) {
	if path := os.Getenv("METALSTRAP_LAB_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	return buildOnce()
}

func build() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	module := filepath.Dir(strings.TrimSpace(string(goMod)))
	dependOnSources(module)

	binary := filepath.Join(module, "bin", "lab", "metalstrap")
	if err := os.MkdirAll(filepath.Dir(binary), 0o755); err != nil {
		return "", err
	}
	lock, err := os.Create(binary + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return "", err
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", binary, "./cmd/metalstrap")
	cmd.Dir = module
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build metalstrap: %w\n%s", err, output)
	}
	return binary, nil
}

// dependOnSources looks at the product's folders, so that `go test` doesn't
// reuse a result after they have changed.
func dependOnSources(module string) {
	for _, folder := range []string{"cmd", "internal", "images", "systemd"} {
		_ = filepath.WalkDir(filepath.Join(module, folder), func(string, fs.DirEntry, error) error { return nil })
	}
}
