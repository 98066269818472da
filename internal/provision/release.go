package provision

import (
	"context"
	"errors"

	"github.com/metalstrap/metalstrap/internal/clock"
	"github.com/metalstrap/metalstrap/internal/host"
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
			err = errors.Join(err, removeNode(ctx, client, node))
		}
		if errors.Is(err, ironic.ErrRefused) || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		} else if err != nil {
			_ = clock.Sleep(ctx, slowLook)
		}
	}
}

func removeNode(ctx context.Context, client *ironic.Client, node host.Node) error {
	if err := client.Freeze(ctx, node.ID, "the host is leaving this Ironic"); err != nil {
		return err
	}
	return client.Remove(ctx, node.ID)
}
