//go:build bench

package bench

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/bench/rounds"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// TestStart shows what the daemon's own Ironic and a large config cost, with a warm cache.
func TestStart(t *testing.T) {
	rounds.Repeat(t, timeRun(t, 30), timeRun(t, 300), timeRun(t, 3000)).
		Print(os.Stdout, "3 masters, with workers", "seconds to first power-on", "seconds to done", "peak MB")
}

func timeRun(t *testing.T, workers int) rounds.Contender {
	return inSubtest(t, fmt.Sprint(workers, " workers"), func(t *testing.T) rounds.Figures {
		r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(3, workers)})
		if result := r.Run("images", "fetch"); result.ExitCode != 0 {
			t.Fatal(result)
		}
		start := time.Now()
		daemon := r.Serve()
		r.Await("a power-on", func() bool { return slices.ContainsFunc(r.Hosts[:3], (*rig.Host).PoweredOn) })
		figures := rounds.Figures{"seconds to first power-on": time.Since(start).Seconds()}
		r.AwaitDone()
		figures["seconds to done"], figures["peak MB"] = time.Since(start).Seconds(), rounds.PeakMB(daemon.PID())
		r.ExpectInstalled()
		return figures
	})
}
