package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/metalstrap/metalstrap/internal/clock"
	"github.com/metalstrap/metalstrap/internal/status"
)

// restartTime is how long a daemon must stay away before its last status is taken for the result.
const restartTime = 10 * time.Second

// follow shows the status each second: until ctx ends, or with --wait until the install comes to rest.
func (c *statusCommand) follow(ctx context.Context, view statusView) error {
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.timeout, fmt.Errorf("--timeout %s has passed", c.timeout))
		defer cancel()
	}
	for heard := time.Now(); ctx.Err() == nil; _ = clock.Sleep(ctx, time.Second) {
		current, err := c.ask(ctx)
		switch {
		case ctx.Err() != nil:
			continue
		case err == nil:
			heard = time.Now()
		case !errors.Is(err, status.ErrAway):
			return err
		case time.Since(heard) > restartTime:
			current, _ = c.lastStatus()
		}
		if settled, failure := current.Outcome(); settled && c.wait {
			return errors.Join(view.finish(current), failure)
		}
		if err != nil {
			view.away(err)
		} else if err := view.update(current); err != nil {
			return err
		}
	}
	if c.wait {
		return fmt.Errorf("the install is not done, and the wait has ended: %w", context.Cause(ctx))
	}
	return nil
}
