package journal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/metalstrap/metalstrap/internal/lockfile"
)

// FileName is the journal's name in a state folder.
const FileName = "journal.json"

// Options says which journal to open.
type Options struct {
	Dir     string
	Cluster Cluster
	// Seed is a journal to go on from if Dir has none, such as the one saved from a bootstrap VM.
	Seed string
	// Reinstall sets any journal aside, and starts an empty one.
	Reinstall bool
}

// Open takes the state folder for this process alone, and reads or starts its journal.
func Open(options Options) (*Journal, error) {
	lock, err := lockFolder(options.Dir)
	if err != nil {
		return nil, err
	}
	j := &Journal{path: filepath.Join(options.Dir, FileName), unlock: lock.Close}
	if j.state, err = load(j.path, lock, options); err == nil {
		err = j.state.Write(j.path)
	}
	if err == nil {
		_, err = lock.WriteAt([]byte("This folder has a journal.\n"), 0)
	}
	if err != nil {
		lock.Close()
		return nil, err
	}
	return j, nil
}

func lockFolder(dir string) (*os.File, error) {
	return lockfile.Take(filepath.Join(dir, "lock"), "another metalstrap is using the state folder "+dir)
}

func load(path string, lock *os.File, options Options) (State, error) {
	empty := State{Cluster: options.Cluster, InstallID: rand.Text()[:10], Hosts: map[string]Entry{}}
	if options.Reinstall {
		if err := os.Rename(path, path+".replaced"); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return State{}, err
		}
		return empty, nil
	}
	state, err := Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		if mark, statErr := lock.Stat(); statErr != nil || mark.Size() > 0 {
			return State{}, fmt.Errorf("the journal %s is missing from a state folder that had one: "+
				"restore it from a copy, or pass --reinstall to install every control-plane host again", path)
		}
		path = options.Seed
		if state, err = Read(path); errors.Is(err, fs.ErrNotExist) {
			return empty, nil
		}
	}
	if stale := state.CheckCurrent(); stale != nil {
		return State{}, fmt.Errorf("the journal %s %w", path, stale)
	}
	if err == nil && state.Cluster != options.Cluster {
		return State{}, fmt.Errorf("the journal %s is that of another cluster, %s, and this is %s: "+
			"choose another --state-dir, or pass --reinstall to install every control-plane host again", path, state.Cluster, options.Cluster)
	}
	return state, err
}
