package chaos

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// Run is one install under fire.
type Run struct {
	*rig.Test
	// Flags are those of each `metalstrap serve`.
	Flags []string
	// Gathering is how long a held request waits for other hosts to reach points of their own.
	// Ironic takes seconds to start, so a run is quicker if one kill covers several points.
	Gathering time.Duration
	// Confirmed counts the hosts for which the user said --installed.
	Confirmed int
	// OnStatus, if set, is called with each status that the simulated user reads.
	OnStatus func(rig.Status)

	t    testing.TB
	trap *Trap

	// workers is how many of them are to be installed.
	workers int

	kills, keptDatabase int
	reinstalls          map[string]int // by host: how often the user was asked, and said so
}

// Start racks some masters and a worker. The requests to their BMCs and to Ironic pass through trap.
func Start(t testing.TB, masters int, trap *Trap) *Run {
	t.Helper()
	return start(t, rig.Hosts(masters, 1), trap)
}

// StartWithWorkers is like Start, for an install with --workers. Its last host is a spare.
func StartWithWorkers(t testing.TB, masters, workers int, trap *Trap) *Run {
	t.Helper()
	run := start(t, rig.Hosts(masters, workers+1), trap)
	run.Edit = rig.WithWorkerReplicas(workers)
	run.Must(run.WriteConfig())
	run.Flags = append(run.Flags, "--workers")
	run.workers = workers
	return run
}

func start(t testing.TB, hosts []*rig.Host, trap *Trap) *Run {
	t.Helper()
	for _, h := range hosts {
		h.Spec.Timing = lab.Timing{Install: 300 * time.Millisecond, MaxAgentPause: 1500 * time.Millisecond}
		h.Spec.BMC.Middleware = trap.middleware(func(r *http.Request) string { return bmcRequest(h, r) })
	}
	options := rig.Options{
		Hosts:            hosts,
		IronicMiddleware: trap.middleware(func(r *http.Request) string { return ironicRequest(hosts, r) }),
	}
	run := &Run{Test: rig.ForTest(t, options), Gathering: 4 * time.Second, t: t, trap: trap, reinstalls: map[string]int{}}
	// No real install meets dozens of kills, so the cap on attempts is lifted.
	run.Flags = []string{"--attempts", "100"}
	trap.arm(true)
	t.Cleanup(func() { trap.arm(false) })
	return run
}

// Strike deals a blow, and starts the daemon again if it was hit.
func (r *Run) Strike(blow Blow, when string) {
	r.t.Helper()
	r.t.Logf("%s: kill (%s) %s", time.Now().Format(time.TimeOnly), blow, when)
	r.kills++
	if !blow.Database {
		r.keptDatabase++
	}
	r.Must(blow.strike(r.Rig))
	if blow.Daemon {
		r.Serve(r.Flags...)
	}
}

// Finish sees the install to its end, and judges it. Whenever the trap holds a request, it deals a blow.
func (r *Run) Finish(blow func(points []string) Blow) {
	r.t.Helper()
	if r.Daemon() == nil {
		r.Serve(r.Flags...)
	}
	for {
		r.Await("the install to end, or to reach a new point", func() bool { return r.trap.holding() > 0 || r.Tend() })
		if r.trap.holding() == 0 {
			break
		}
		for end := time.Now().Add(r.Gathering); time.Now().Before(end) && r.trap.holding() < len(r.Hosts)-1; {
			time.Sleep(20 * time.Millisecond)
		}
		r.trap.spring(func(points []string) { r.Strike(blow(points), strings.Join(points, "; ")) })
	}
	r.t.Logf("%d kills; the user was asked to reinstall: %v", r.kills, r.reinstalls)
	r.judge()
}

// Tend plays the user, who looks at a blocked host's console and tells the
// truth. It says whether the daemon is done. Any other block fails the test.
func (r *Run) Tend() (done bool) {
	r.t.Helper()
	status, err := r.Status()
	if err != nil {
		return false
	}
	if r.OnStatus != nil {
		r.OnStatus(status)
	}
	for _, blocked := range status.Hosts {
		if blocked.Phase != "blocked" {
			continue
		}
		if !strings.Contains(blocked.Error, "--installed") || !strings.Contains(blocked.Error, "--reinstall") {
			r.t.Fatalf("%s is blocked: %s", blocked.Name, blocked.Error)
		}
		h, decision := r.Host(blocked.Name), "--installed"
		h.AwaitBoot()
		if h.History().State != lab.Installed {
			decision = "--reinstall"
			r.reinstalls[h.Name]++
		} else {
			r.Confirmed++
		}
		r.t.Logf("%s: retry %s %s, as %.70s", time.Now().Format(time.TimeOnly), h.Name, decision, blocked.Error)
		r.Run("retry", h.Name, decision).Expect(r.t, 0)
	}
	return status.Phase == "done"
}
