package usecase

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm/ignition"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// BootstrapRequest is a request for an install that runs on a new bootstrap machine.
type BootstrapRequest struct {
	// Request is what the checks on this machine go by. Its state folder is always the install directory's own.
	Request
	// Ignition is what goes into the machine. Its journal is left to the use case.
	Ignition ignition.Options
}

func (r BootstrapRequest) guard() *guard {
	r.Folder = journal.Local(r.Directory.Path)
	return &guard{Request: r.Request, newBootstrap: true}
}

// withJournal returns the options for a machine that resumes from the state. That carries the consent of
// --reinstall, which can't be a flag there: it would act again at every restart.
func (r BootstrapRequest) withJournal(state journal.State) ignition.Options {
	state.HadBootstrap = true
	r.Ignition.Journal = &state
	return r.Ignition
}

// WriteIgnition writes to output the Ignition of a bootstrap machine that the user creates.
func WriteIgnition(ctx context.Context, request BootstrapRequest, output string) (*ignition.Result, error) {
	if err := checkIgnitionOutput(output, request.Ignition); err != nil {
		return nil, InputError{err}
	}
	g := request.guard()
	j, err := g.openJournal(journal.Preview)
	if err != nil {
		return nil, err
	}
	if err := g.admit(ctx, j); err != nil {
		return nil, err
	}
	result, err := ignition.Build(request.withJournal(j.State()))
	if err != nil {
		return nil, BadInputUnlessMachine(err)
	}
	if err := secret.WriteFile(output, result.Config); err != nil {
		return nil, fmt.Errorf("write %s: %w", output, err)
	}
	// 'status --wait' must not take the end of an earlier run for that of the new machine.
	return result, g.Folder.RemoveLastStatus()
}

// checkIgnitionOutput keeps a typing mistake from costing a file that can't be made again.
func checkIgnitionOutput(output string, options ignition.Options) error {
	existing, err := os.Stat(output)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Dir(output)); err != nil {
			return fmt.Errorf("the folder of --output: %w", err)
		}
		return nil
	} else if err != nil {
		return err
	} else if !existing.Mode().IsRegular() {
		return fmt.Errorf("--output %s is not a plain file", output)
	}
	inputs := []string{options.Directory.ConfigPath, options.Binary.Path}
	for _, name := range []string{"master.ign", "arbiter.ign", "worker.ign", "metadata.json", "auth/kubeconfig"} {
		inputs = append(inputs, filepath.Join(options.Directory.Path, name))
	}
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && os.SameFile(existing, info) {
			return fmt.Errorf("--output would overwrite %s", input)
		}
	}
	return nil
}
