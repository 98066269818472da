package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/usecase"
)

const (
	exitFailed   = 1
	exitBadInput = 2
)

// badInput marks err as the user's to correct, which exits with 2.
func badInput(err error) error { return usecase.InputError{Err: err} }

// workError is an error that a command's work returned. Any other is one of cobra's complaints about usage.
type workError struct{ error }

func (e workError) Unwrap() error { return e.error }

func markWorkErrors(cmd *cobra.Command) {
	if work := cmd.RunE; work != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			if err := work(cmd, args); err != nil {
				return workError{err}
			}
			return nil
		}
	}
	for _, sub := range cmd.Commands() {
		markWorkErrors(sub)
	}
}

func exitCode(err error) int {
	_, ofWork := errors.AsType[workError](err)
	_, ofInput := errors.AsType[usecase.InputError](err)
	switch {
	case err == nil:
		return 0
	case ofWork && !ofInput:
		return exitFailed
	default:
		return exitBadInput
	}
}
