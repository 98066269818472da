package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/status"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

type statusCommand struct {
	targetFlags
	asJSON, all, watch, wait bool
	timeout                  time.Duration
}

func newStatusCommand() *cobra.Command {
	var c statusCommand
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what each host is waiting for, and what is wrong",
		Long: `Ask the daemon how far each host has come, what it is waiting for, and what has probably gone wrong.

--watch and --wait redraw the table in a terminal, and print each change in a pipe. They wait for
a daemon that isn't up yet, or restarts. A daemon or a last status of another cluster is never
taken for this directory's.`,
		Example: `  metalstrap status --dir c
  metalstrap status --dir c --wait --timeout 90m
  metalstrap status --json | jq '.hosts[].timeline'`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&c.watch, "watch", false, "keep showing the status until interrupted")
	flags.BoolVar(&c.wait, "wait", false,
		"watch, then exit with 0 when done, or with 1 when the install is blocked")
	flags.DurationVar(&c.timeout, "timeout", 0, "how long --wait or --watch may last (default no limit)")
	flags.BoolVar(&c.asJSON, "json", false, "print JSON; with --watch, one line for each change")
	flags.BoolVar(&c.all, "all", false, "list every host, however many there are")
	c.register(flags)
	return cmd
}

func (c *statusCommand) run(cmd *cobra.Command) error {
	if c.timeout < 0 {
		return badInput(errors.New("--timeout can't be below 0"))
	}
	ctx, view := cmd.Context(), c.newView(cmd)
	if c.timeout > 0 && (c.wait || c.watch) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.timeout, fmt.Errorf("--timeout %s has passed", c.timeout))
		defer cancel()
	}
	var last status.Status
	var err error
	switch {
	case c.wait:
		last, err = usecase.Wait(ctx, c.target(), view)
	case c.watch:
		err = usecase.Watch(ctx, c.target(), view)
	default:
		last, err = usecase.Status(ctx, c.target())
	}
	if last.Phase == "" {
		return err
	}
	return errors.Join(view.finish(last), err)
}
