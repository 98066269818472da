package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/status"
)

type statusCommand struct {
	endpointFlags
	asJSON, watch, wait bool
	timeout             time.Duration
}

func newStatusCommand() *cobra.Command {
	var c statusCommand
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what each host is waiting for, and what is wrong",
		Long: `Ask the daemon how far each host has come, what it is waiting for, and what has probably gone wrong.

--watch and --wait redraw the table in a terminal, and print each change in a pipe. They ride out
a daemon that isn't up yet, or restarts.`,
		Example: `  metalstrap status --dir c
  metalstrap status --dir c --wait --timeout 90m
  metalstrap status --json | jq '.hosts[].timeline'`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&c.watch, "watch", false, "go on showing the status until interrupted")
	flags.BoolVar(&c.wait, "wait", false, "watch, then exit with 0 when done, or with 1 when nothing can go on without you")
	flags.DurationVar(&c.timeout, "timeout", 0, "how long --wait or --watch may last (default no limit)")
	flags.BoolVar(&c.asJSON, "json", false, "print JSON; with --watch, one line for each change")
	c.register(flags)
	return cmd
}

func (c *statusCommand) run(cmd *cobra.Command) error {
	if c.timeout < 0 {
		return badInput(errors.New("--timeout can't be below 0"))
	}
	ctx, view := cmd.Context(), c.newView(cmd)
	if c.watch || c.wait {
		return c.follow(ctx, view)
	}
	current, err := c.ask(ctx)
	if errors.Is(err, status.ErrAway) && c.vm != nil {
		return fmt.Errorf("%w. A new VM takes some minutes to boot: wait with --wait, or look with 'metalstrap vm status' and 'metalstrap vm log'", err)
	} else if errors.Is(err, status.ErrAway) {
		if last, found := c.lastStatus(); found {
			return errors.Join(view.finish(last), fmt.Errorf("%w. It ended at %s, with the status above", err, last.Now.Local().Format(time.DateTime)))
		}
		return fmt.Errorf("%w. Start one with 'metalstrap serve', or name it with --status-listen or --remote", err)
	} else if err != nil {
		return err
	}
	return view.finish(current)
}

func (c *statusCommand) ask(ctx context.Context) (status.Status, error) {
	endpoint, err := c.endpoint(ctx)
	if err != nil {
		return status.Status{}, err
	}
	return endpoint.Status(ctx)
}

// lastStatus is that with which a daemon on this machine ended.
func (c *statusCommand) lastStatus() (status.Status, bool) {
	state, err := c.stateDir()
	if err != nil || c.remote != "" {
		return status.Status{}, false
	}
	last, err := status.ReadLast(state)
	return last, err == nil
}
