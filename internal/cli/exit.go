package cli

import (
	"errors"
	"syscall"

	"github.com/spf13/cobra"
)

const (
	exitFailed   = 1
	exitBadInput = 2
)

type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

// badInput marks err as the user's to correct, which exits with 2.
func badInput(err error) error { return exitError{err, exitBadInput} }

// markWorkFailures makes an unmarked error from a command's work exit with 1,
// so that all errors left unmarked are cobra's complaints about usage.
func markWorkFailures(cmd *cobra.Command) {
	if work := cmd.RunE; work != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			err := work(cmd, args)
			if _, marked := errors.AsType[exitError](err); err == nil || marked {
				return err
			}
			return exitError{err, exitFailed}
		}
	}
	for _, sub := range cmd.Commands() {
		markWorkFailures(sub)
	}
}

func exitCode(err error) int {
	if err == nil {
		return 0
	}
	if marked, ok := errors.AsType[exitError](err); ok {
		return marked.code
	}
	return exitBadInput
}

// badInputUnlessMachine leaves as failed work what may pass with no change to the input: a full disk, a held lock.
func badInputUnlessMachine(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EIO) || errors.Is(err, syscall.EWOULDBLOCK) {
		return err
	}
	return badInput(err)
}
