package e2e

import (
	"slices"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/chaos"
)

// This is a sample of `make test-crash`: the moment with the most at stake, and a seeded few others.
func TestPromise6KilledAtAnyMomentItResumes(t *testing.T) {
	t.Parallel()
	const justBooted = "after BMC: Reset On (disk written)"
	points, kinds := chaos.Random(t, 1), chaos.Random(t, 2)
	trap := &chaos.Trap{Wanted: func(point string) bool { return point == justBooted || points.IntN(8) == 0 }}

	run := chaos.Start(t, 3, trap)
	run.Gathering = 0
	run.Finish(func(held []string) chaos.Blow {
		if slices.Contains(held, justBooted) {
			return chaos.Blow{Daemon: true, Ironic: true, Database: true}
		}
		return chaos.Blows()[kinds.IntN(len(chaos.Blows()))]
	})
	if run.Confirmed == 0 {
		t.Errorf("the database was lost %s, and the user was not asked", justBooted)
	}
}
