//go:build bench

package bench

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/bench/rounds"
	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/lab/siteironic"
)

// TestProvision times both drivers, each on a fresh Ironic and with the same config, from Ironic's first BMC request
// until all hosts are deployed.
func TestProvision(t *testing.T) {
	for _, count := range slices.Compact([]int{3, int(rounds.Scaled(t, 30))}) {
		bare := timeProvisioning(t, "bare driver", count, driveBare)
		product := timeProvisioning(t, "metalstrap", count, driveWithDaemon)
		rounds.Alternate(t, bare, product).
			Print(os.Stdout, fmt.Sprintf("%d hosts, from Ironic's first BMC request to all deployed", count),
				rounds.Measure{Name: "seconds", AtMost: 1.15}, rounds.Measure{Name: "peak MB", Under: 64})
	}
}

type driver func(r *rig.Test, site *siteironic.Service) rounds.Figures

func timeProvisioning(t *testing.T, name string, count int, drive driver) rounds.Contender {
	return inSubtest(t, name, func(t *testing.T) rounds.Figures {
		var began atomic.Pointer[time.Time]
		hosts := rig.Hosts(count, 0)
		for _, h := range hosts {
			h.Spec.BMC.Middleware = noteIronicsFirstRequest(&began)
		}
		r := rig.ForTest(t, rig.Options{Hosts: hosts})
		site, err := siteironic.Start(t.TempDir())
		r.Must(err)
		defer site.Close()
		figures := drive(r, site)
		figures["seconds"] = time.Since(*began.Load()).Seconds()
		r.ExpectInstalled()
		return figures
	})
}

// inSubtest ends each round's servers and processes before the next round starts.
func inSubtest(t *testing.T, name string, run func(*testing.T) rounds.Figures) rounds.Contender {
	return rounds.Contender{Name: name, Run: func() (figures rounds.Figures) {
		t.Run(name, func(t *testing.T) { figures = run(t) })
		return figures
	}}
}

// noteIronicsFirstRequest passes over the daemon's preflight checks, which run while Ironic starts.
func noteIronicsFirstRequest(first *atomic.Pointer[time.Time]) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.UserAgent(), "python") {
				first.CompareAndSwap(nil, new(time.Now()))
			}
			next.ServeHTTP(w, r)
		})
	}
}

func driveWithDaemon(r *rig.Test, site *siteironic.Service) rounds.Figures {
	daemon := r.Serve("--ironic-url", site.URL, "--ironic-credentials", site.CredentialsFile)
	r.AwaitStatus("all to be deployed", func(s rig.Status) bool { return s.Phase == "handing-off" || s.Phase == "done" })
	return rounds.Figures{"peak MB": rounds.PeakMB(daemon.PID())}
}
