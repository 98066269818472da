//go:build crash

package crash

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/chaos"
	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func noPoints() *chaos.Trap { return &chaos.Trap{Wanted: func(string) bool { return false }} }

func TestKilledAtRandomMoments(t *testing.T) {
	t.Parallel()
	random, blows := chaos.Random(t, rand.Uint64()), chaos.Blows()
	run := chaos.Start(t, 3, noPoints())
	run.Serve(run.Flags...)
	done := false
	for i := 0; i < 12 && !done; i++ {
		// Most of the time after a kill goes to Ironic's start, which would draw nearly all the kills.
		since, delay := "the last kill", time.Duration(random.Int64N(int64(5*time.Second)))
		if random.IntN(3) > 0 {
			since = "the daemon was ready"
			run.Await("the daemon to be ready", func() bool {
				code, _, _ := run.Get("/readyz")
				return code == http.StatusOK
			})
		}
		moment := time.Now().Add(delay)
		run.Await("the moment", func() bool {
			done = run.Tend()
			return done || time.Now().After(moment)
		})
		run.Strike(blows[random.IntN(len(blows))], fmt.Sprint(delay.Round(time.Millisecond), " after ", since))
	}
	run.Finish(nil)
}

func TestKilledInTheDownloads(t *testing.T) {
	t.Parallel()
	random := chaos.Random(t, rand.Uint64())
	run := chaos.Start(t, 1, noPoints())
	mirror, registry := &run.Depot.Mirror.Server, &run.Depot.Registry.Server
	for i := range 6 {
		isoBytes, sent := 1+random.Int64N(200_000), mirror.Bytes()
		mirror.Always(depot.Fault{StallAfter: isoBytes})
		registry.Always(depot.Fault{StallAfter: 1 + random.Int64N(100)})
		if i == 0 {
			run.Serve(run.Flags...)
		} else {
			run.Strike(chaos.Blow{Daemon: true, Ironic: i%2 == 0}, fmt.Sprint("with ", sent, " bytes of the ISO sent"))
		}
		run.Await("the download to stall", func() bool { return mirror.Bytes() >= sent+isoBytes })
	}
	if slices.ContainsFunc(run.Hosts, func(h *rig.Host) bool { return h.PoweredOn() }) {
		t.Error("a host was powered on before its image was whole")
	}
	mirror.Always(depot.Fault{})
	registry.Always(depot.Fault{})
	run.Strike(chaos.Blow{Daemon: true}, "for the last time")
	// The servers check every byte that they boot.
	run.Finish(nil)
}
