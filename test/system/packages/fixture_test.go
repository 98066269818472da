//go:build system

// Package packages_test builds the last commit in each way that a user can, and runs the result.
package packages_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/component"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// clone returns a new clone of the checkout, and its commit.
func clone(t *testing.T) (dir, commit string) {
	checkout, err := component.Module()
	must.Succeed(t, err)
	// These tests run as root, who may not own the checkout.
	config := filepath.Join(t.TempDir(), "gitconfig")
	must.Succeed(t, os.WriteFile(config, []byte("[safe]\ndirectory = *\n"), 0o600))
	t.Setenv("GIT_CONFIG_GLOBAL", config)
	dir = t.TempDir()
	run(t, "", "git", "clone", "--quiet", checkout, dir)
	return dir, run(t, dir, "git", "rev-parse", "HEAD")
}

func installsAHost(t *testing.T, binary string) {
	t.Setenv("METALSTRAP_LAB_BINARY", binary)
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 0)})
	if code := r.ServeToEnd(); code != 0 {
		t.Fatalf("exit code %d", code)
	}
	r.ExpectInstalled()
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	return strings.TrimSpace(must.Output(t, cmd))
}

func only(t *testing.T, pattern string) string {
	t.Helper()
	matches, _ := filepath.Glob(pattern)
	if len(matches) != 1 {
		t.Fatalf("%s matches %v", pattern, matches)
	}
	return matches[0]
}
