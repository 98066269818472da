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
		Print(os.Stdout, "3 masters, and workers with a bond and a static address",
			rounds.Measure{Name: "seconds to first power-on"}, rounds.Measure{Name: "seconds to done"},
			rounds.Measure{Name: "peak MB"})
}

func timeRun(t *testing.T, workers int) rounds.Contender {
	return inSubtest(t, fmt.Sprint(workers, " workers"), func(t *testing.T) rounds.Figures {
		hosts := rig.Hosts(3, workers)
		for i, h := range hosts[3:] {
			h.Extra = rig.Object{"networkConfig": bonded(h, i)}
		}
		r := rig.ForTest(t, rig.Options{Hosts: hosts})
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

func bonded(h *rig.Host, index int) rig.Object {
	address := rig.Object{"ip": fmt.Sprintf("127.2.%d.%d", index/250, 1+index%250), "prefix-length": 8}
	interfaces := []rig.Object{{
		"name": "bond0", "type": "bond", "state": "up",
		"link-aggregation": rig.Object{"mode": "active-backup", "port": []string{h.Spec.NICs[0].Name, h.Spec.NICs[1].Name}},
		"ipv4":             rig.Object{"enabled": true, "address": []rig.Object{address}},
	}}
	for _, nic := range h.Spec.NICs {
		interfaces = append(interfaces, rig.Object{
			"name": nic.Name, "type": "ethernet", "state": "up", "mac-address": nic.MAC,
		})
	}
	return rig.Object{"interfaces": interfaces}
}
