package cli

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/metalstrap/metalstrap/internal/journal"
)

// stateDir applies the defaults of --state-dir.
func stateDir(flag, installDir string) (journal.Folder, error) {
	path, err := filepath.Abs(cmp.Or(flag, os.Getenv("STATE_DIRECTORY"), string(journal.Local(installDir))))
	return journal.Folder(path), err
}

func holdsAny(dir string, names ...string) bool {
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return true
		}
	}
	return false
}
