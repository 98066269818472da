//go:build bench

package bench

import (
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/bench/rounds"
	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/lab/siteironic"
)

const (
	allSeconds     = "seconds"
	mastersSeconds = "seconds for the masters"
	mostBoots      = "most agent boots of a host"
	cpuForEachHost = "daemon's CPU ms for each host"
)

// TestWorkers times a whole cluster against the bare driver, and its masters against three that are alone.
func TestWorkers(t *testing.T) {
	workers := int(rounds.Scaled(t, 100))
	series := rounds.Repeat(t,
		timeCluster(t, "bare driver", workers, driveBare),
		timeCluster(t, "metalstrap", workers, driveWithWorkers()),
		timeCluster(t, "masters alone", 0, driveWithWorkers()))
	title := fmt.Sprintf("3 masters and %d workers, from Ironic's first BMC request", workers)
	rounds.Results{Baseline: series[0], Product: series[1]}.Print(os.Stdout, title,
		rounds.Measure{Name: allSeconds, AtMost: 1.15}, rounds.Measure{Name: mostBoots, Under: 2},
		rounds.Measure{Name: "peak MB", Under: 100})
	rounds.Results{Baseline: series[2], Product: series[1]}.Print(os.Stdout, title,
		rounds.Measure{Name: mastersSeconds, AtMost: 1.2})
}

// TestGrowth shows whether a host costs the daemon more among many.
func TestGrowth(t *testing.T) {
	hosts := func(count int64) rounds.Contender {
		scaled := max(3, int(rounds.Scaled(t, count)))
		return timeCluster(t, fmt.Sprint(scaled, " hosts"), scaled-3, driveWithWorkers())
	}
	rounds.Alternate(t, hosts(30), hosts(300)).Print(os.Stdout, "Installing every host",
		rounds.Measure{Name: cpuForEachHost, AtMost: 1.25}, rounds.Measure{Name: "peak MB"})
}

// TestMaxBooting has servers whose firmware takes time, as only then can a limit cost any.
func TestMaxBooting(t *testing.T) {
	workers := int(rounds.Scaled(t, 100))
	var limits []rounds.Contender
	for _, limit := range []string{"25", "50", "100"} {
		drive := driveWithWorkers("--max-booting", limit)
		limits = append(limits, timeSlowCluster(t, "--max-booting "+limit, workers, time.Minute, drive))
	}
	rounds.Repeat(t, limits...).Print(os.Stdout, fmt.Sprintf("3 masters and %d workers with 60 s of firmware", workers),
		rounds.Measure{Name: allSeconds}, rounds.Measure{Name: mastersSeconds}, rounds.Measure{Name: mostBoots},
		rounds.Measure{Name: "peak MB"})
}

func timeCluster(t *testing.T, name string, workers int, drive driver) rounds.Contender {
	return timeSlowCluster(t, name, workers, 0, drive)
}

func timeSlowCluster(t *testing.T, name string, workers int, firmware time.Duration, drive driver) rounds.Contender {
	return inSubtest(t, name, func(t *testing.T) rounds.Figures {
		var began atomic.Pointer[time.Time]
		hosts := rig.Hosts(3, workers)
		for _, h := range hosts {
			h.Spec.BMC.Middleware, h.Spec.Timing.Firmware = noteIronicsFirstRequest(&began), firmware
		}
		r := rig.ForTest(t, rig.Options{Hosts: hosts})
		site, err := siteironic.Start(t.TempDir())
		r.Must(err)
		defer site.Close()
		figures := drive(r, site)
		for _, h := range hosts {
			r.ExpectInstalled(h.Name)
			history := h.History()
			took := history.Boots[len(history.Boots)-1].Time.Sub(*began.Load()).Seconds()
			figures[allSeconds] = max(figures[allSeconds], took)
			figures[mostBoots] = max(figures[mostBoots], float64(history.LiveBoots()))
			if h.Role == "master" {
				figures[mastersSeconds] = max(figures[mastersSeconds], took)
			}
		}
		return figures
	})
}

// driveWithWorkers watches the servers and not the status, whose cost would count as the daemon's.
func driveWithWorkers(flags ...string) driver {
	return func(r *rig.Test, site *siteironic.Service) rounds.Figures {
		r.Run("images", "fetch")
		daemon := r.Serve(slices.Concat(flags,
			[]string{"--workers", "--ironic-url", site.URL, "--ironic-credentials", site.CredentialsFile})...)
		// Each wait has a timeout, and the order in which hosts finish is open.
		for pending := slices.Clone(r.Hosts); len(pending) > 0; {
			before := len(pending)
			r.Await("one more host to be installed", func() bool {
				pending = slices.DeleteFunc(pending, func(h *rig.Host) bool { return h.History().State == lab.Installed })
				return len(pending) < before
			})
		}
		return rounds.Figures{
			"peak MB":      rounds.PeakMB(daemon.PID()),
			cpuForEachHost: cpuTime(r, daemon.PID()).Seconds() * 1000 / float64(len(r.Hosts)),
		}
	}
}
