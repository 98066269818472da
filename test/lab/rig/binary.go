package rig

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/metalstrap/metalstrap/test/lab/component"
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
	module, err := component.Module()
	if err != nil {
		return "", err
	}
	dependOnSources(module)

	binary := filepath.Join(module, "bin", "lab", "metalstrap")
	if err := os.MkdirAll(filepath.Dir(binary), 0o755); err != nil {
		return "", err
	}
	lock, err := component.Lock(binary)
	if err != nil {
		return "", err
	}
	defer lock.Close()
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
