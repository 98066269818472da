package cli

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// localStateDir is the state folder in an install directory.
func localStateDir(installDir string) string {
	return filepath.Join(installDir, installconfig.StateFolder)
}

// stateDir applies the defaults of --state-dir.
func stateDir(flag, installDir string) (string, error) {
	return filepath.Abs(cmp.Or(flag, os.Getenv("STATE_DIRECTORY"), localStateDir(installDir)))
}

func holdsAny(dir string, names ...string) bool {
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return true
		}
	}
	return false
}
