package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/metalstrap/metalstrap/internal/status"
)

func registerYes(flags *pflag.FlagSet, yes *bool) {
	flags.BoolVar(yes, "yes", false, "agree to the plan without being asked")
	// A variable that was set for install would also agree to a destroy.
	setVariableRule(flags, refuseVariable, "yes")
}

// confirmation gets the user's consent to a plan.
type confirmation struct {
	interrupted <-chan struct{}
	prompts     io.Writer
	yes         bool
}

func newConfirmation(cmd *cobra.Command, yes bool) confirmation {
	return confirmation{interrupted: cmd.Context().Done(), prompts: cmd.ErrOrStderr(), yes: yes}
}

// confirm prints the plan on out, which may be nil, and asks. A person who can't see out is shown the plan too.
func (c confirmation) confirm(out io.Writer, plan, question string) error {
	plan = status.Printable(plan)
	if out != nil {
		if _, err := fmt.Fprintln(out, plan); err != nil {
			return err
		}
	}
	if c.yes {
		return nil
	}
	if terminalOf(os.Stdin) == nil {
		return badInput(errors.New("there is no terminal to ask at, so nothing was changed: pass --yes to agree to the plan"))
	}
	if terminalOf(out) == nil {
		fmt.Fprintln(c.prompts, plan)
	}
	fmt.Fprint(c.prompts, question+" [y/N] ")
	// Ctrl-C ends the context but not the read.
	answers := make(chan string, 1)
	go func() { answers <- readAnswer(os.Stdin, int(os.Stdin.Fd()), false) }()
	select {
	case answer := <-answers:
		answer = strings.ToLower(strings.TrimSpace(answer))
		if answer == "y" || answer == "yes" {
			return nil
		}
		return errors.New("you did not agree, so nothing was changed")
	case <-c.interrupted:
		fmt.Fprintln(c.prompts)
		return context.Canceled
	}
}
