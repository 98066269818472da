package provision

import (
	"context"
	"errors"
	"time"

	"github.com/metalstrap/metalstrap/internal/ironic"
)

// RemoveNodes takes the install's nodes out of an Ironic that goes on running, with no wipe or power change.
// It waits for that Ironic as long as it takes.
func RemoveNodes(ctx context.Context, client *ironic.Client) error {
	for {
		nodes, err := client.Nodes(ctx)
		if err == nil && len(nodes) == 0 {
			return nil
		}
		for _, node := range nodes {
			if node.Frozen {
				err = errors.Join(err, client.Remove(ctx, node.ID))
			} else {
				err = errors.Join(err, client.Freeze(ctx, node.ID, "the host is being handed to its cluster"))
			}
		}
		if errors.Is(err, ironic.ErrRefused) || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		} else if err != nil {
			time.Sleep(slowLook)
		}
	}
}
