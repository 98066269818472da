// Package clock holds the one way to pause that a shutdown can cut short.
package clock

import (
	"context"
	"time"
)

// Sleep pauses, and returns ctx's error at once if that ends first.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
