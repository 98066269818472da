//go:build bench

package bench

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/bench/rounds"
	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/pxe"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

const (
	virtualMedia = "virtual media"
	networkBoot  = "PXE"
)

// TestBoots counts on the servers' side how often each one boots the agent.
func TestBoots(t *testing.T) {
	rounds.Repeat(t, countBoots(t), countBoots(t, "--wipe-all-disks")).
		Print(os.Stdout, "Agent boots of a host",
			rounds.Measure{Name: virtualMedia, Under: 2},
			rounds.Measure{Name: networkBoot, Under: 2},
			rounds.Measure{Name: "peak MB", Under: 64})
}

// countBoots installs two hosts by virtual media and one by PXE, and gives the most boots of each kind.
func countBoots(t *testing.T, flags ...string) rounds.Contender {
	name := strings.Join(append([]string{"serve"}, flags...), " ")
	return inSubtest(t, name, func(t *testing.T) rounds.Figures {
		var scriptURL string
		hosts := rig.Hosts(3, 0)
		byPXE := hosts[2]
		byPXE.Driver = "redfish"
		byPXE.Spec.PXE = func(ctx context.Context, firmware redfish.Boot) (*coreos.Boot, error) {
			return pxe.BootOnLoopback(ctx, scriptURL, byPXE.BootMAC(), firmware.UEFI)
		}
		const provisioningIP = "127.0.1.2"
		r := rig.ForTest(t, rig.Options{Hosts: hosts, Edit: func(config rig.Object) {
			platform := rig.Platform(config)
			platform["provisioningNetwork"], platform["provisioningNetworkCIDR"] = "Unmanaged", "127.0.1.0/24"
			platform["bootstrapProvisioningIP"] = provisioningIP
		}})
		scriptURL = fmt.Sprintf("http://%s:%d/boot.ipxe", provisioningIP, r.Ports.Media)

		daemon := r.Serve(flags...)
		r.AwaitDone()
		var boots []float64
		for _, h := range hosts {
			h.AwaitBoot()
			history := h.History()
			if wiped := len(history.WritesTo(0)) > 0; history.State != lab.Installed || wiped != (len(flags) > 0) {
				t.Fatalf("%s is %s, after the writes %+v", h.Name, history.State, history.Writes)
			}
			boots = append(boots, float64(history.LiveBoots()))
		}
		return rounds.Figures{
			virtualMedia: max(boots[0], boots[1]),
			networkBoot:  boots[2],
			"peak MB":    rounds.PeakMB(daemon.PID()),
		}
	})
}
