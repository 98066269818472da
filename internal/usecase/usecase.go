// Package usecase holds what the commands do, as plain functions of a context and options.
// It knows nothing of flags or terminals, so that one command can string several together.
package usecase

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/metalstrap/metalstrap/internal/daemon"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/preflight"
	"github.com/metalstrap/metalstrap/internal/readiness"
)

// InputError is an error that only a change to the command, the config or the install directory ends.
type InputError struct{ Err error }

func (e InputError) Error() string { return e.Err.Error() }

// Unwrap returns the error that was marked.
func (e InputError) Unwrap() error { return e.Err }

func badInput(format string, args ...any) error { return InputError{fmt.Errorf(format, args...)} }

// BadInputUnlessMachine marks an error as the user's to correct, unless it may pass with no change to the input,
// as a full disk or a held lock may.
func BadInputUnlessMachine(err error) error {
	if err == nil || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EIO) || errors.Is(err, syscall.EWOULDBLOCK) {
		return err
	}
	return InputError{err}
}

// Request is what the user asks of an install. The functions that start one, and those that predict it, take the same.
type Request struct {
	// Options is what the daemon runs with, here or in the bootstrap VM. Its journal is left to the use case.
	daemon.Options
	// Folder is the state folder, as StateFolder returns it.
	Folder journal.Folder
	// Reinstall sets the journal aside. Forget drops from it the hosts with these MACs, which have left the config.
	Reinstall bool
	Forget    []string
	// Workers means that the workers are installed too. The directory must be loaded with LoadOptions.
	Workers bool
	// Say tells the user of progress or a warning.
	Say func(string)
}

// LoadOptions says how the install directory must be read for this request.
func (r Request) LoadOptions() []installconfig.Option {
	if r.Workers {
		return []installconfig.Option{installconfig.InstallWorkers()}
	}
	return nil
}

// CheckNames lists the names that --skip-check takes: the checks of the BMCs and the site, then of the live system.
func CheckNames() []string {
	names := preflight.Names()
	for _, name := range readiness.Names() {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Load reads an install directory. It says the config's warnings, and fails with all of its errors.
func Load(dir, configPath string, say func(string), options ...installconfig.Option) (*installconfig.Directory, error) {
	directory, err := installconfig.Load(dir, configPath, options...)
	if err != nil {
		return nil, InputError{err}
	}
	sayWarnings(directory.Problems, say)
	if err := directory.Problems.Err(); err != nil {
		return nil, badInput("%s is not valid:\n%w", directory.ConfigPath, err)
	}
	return directory, nil
}

func sayWarnings(problems installconfig.Problems, say func(string)) {
	for _, problem := range problems {
		if problem.Severity == installconfig.Warning {
			say("warning: " + problem.String())
		}
	}
}

// StateFolder applies the defaults of --state-dir: the service's folder, else the install directory's own.
func StateFolder(given, installDir string) (journal.Folder, error) {
	path, err := filepath.Abs(cmp.Or(given, os.Getenv("STATE_DIRECTORY"), string(journal.Local(installDir))))
	return journal.Folder(path), err
}
