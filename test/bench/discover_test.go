//go:build bench

package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/bench/rounds"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// TestDiscover times the whole command, with its TLS handshakes and its config, on one slow BMC and on many.
func TestDiscover(t *testing.T) {
	rounds.Alternate(t, timeDiscovery(t, 1), timeDiscovery(t, int(rounds.Scaled(t, 300)))).
		Print(os.Stdout, "discover --write, with BMCs that take 0.5 s a reply over HTTPS",
			rounds.Measure{Name: "seconds", AtMost: 1.5}, rounds.Measure{Name: "peak MB", Under: 100})
}

func timeDiscovery(t *testing.T, count int) rounds.Contender {
	return inSubtest(t, fmt.Sprint("a list of ", count), func(t *testing.T) rounds.Figures {
		hosts := rig.Hosts(1, count-1)
		for _, h := range hosts {
			h.Spec.BMCTLS, h.Spec.BMC.Vendor, h.Spec.BMC.CertificateName = true, redfish.Dell, "idrac-"+h.Name
		}
		r := rig.ForTest(t, rig.Options{Hosts: hosts, Edit: rig.WithoutHosts})
		for _, h := range hosts {
			h.BMC.SetFaults(redfish.Faults{Delay: 500 * time.Millisecond})
		}
		list, err := r.WriteList(hosts...)
		r.Must(err)
		var output strings.Builder
		cmd := r.Command(t.Context(), "discover", list, "--write", "--trust-certificates", "--disk", "smallest")
		cmd.Stdout, cmd.Stderr = &output, &output

		start := time.Now()
		r.Must(cmd.Start())
		ended := make(chan error)
		go func() { ended <- cmd.Wait() }()
		figures := rounds.Figures{}
		for samples := time.Tick(10 * time.Millisecond); ; {
			select {
			case <-samples:
				figures["peak MB"] = max(figures["peak MB"], rounds.PeakMB(cmd.Process.Pid))
			case err := <-ended:
				figures["seconds"] = time.Since(start).Seconds()
				if err != nil || strings.Count(output.String(), "serialNumber: ") != count {
					t.Fatalf("not every server got its disk: %v\n%s", err, &output)
				}
				return figures
			}
		}
	})
}
