package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestPromise7EveryWaitHasANameAndEachSilenceItsOwnDiagnosis(t *testing.T) {
	t.Parallel()
	hosts, h := masters("slow", "no-request", "bad-tls", "no-root", "no-pull", "no-call", "loop")
	// This host is healthy, though its whole boot takes longer than the others get before they are diagnosed.
	h["slow"].Spec.Timing = lab.Timing{Firmware: 25 * time.Second, Stage: 3 * time.Second, Install: 10 * time.Second}
	// The image server knows a BMC by its address.
	h["no-request"].Spec.BMCAddress = lab.LoopbackAddress() + ":0"
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	h["no-request"].BMC.SetFaults(redfish.Faults{NeverReadsMedia: true})
	h["bad-tls"].BMC.SetFaults(redfish.Faults{DistrustsMediaServer: true})
	h["no-root"].SetFaults(lab.Faults{NeverFetchesRoot: true})
	h["no-pull"].SetFaults(lab.Faults{NeverPullsAgent: true})
	h["no-call"].SetFaults(lab.Faults{AgentNeverCalls: true})
	h["loop"].SetFaults(lab.Faults{BootLoop: true})
	want := map[string]string{
		"no-request": "its BMC has never asked for the ISO. Check that the BMC's network can reach https://" + r.VIP,
		"bad-tls":    "fails the TLS handshake",
		"no-root":    "has fetched neither its root",
		"no-pull":    "has never pulled the agent's image",
		"no-call":    "the agent has never called",
		"loop":       "is in a boot loop",
	}

	r.Serve("--virtual-media-https", "--boot-timeout=100s", "--attempts=1")
	diagnosed := map[string]bool{}
	// The servers run in this process. If it is held up for long, the slow one really is silent for too long.
	lastLook, wasHeldUp := time.Now(), false
	status := r.AwaitStatus("the timeouts", func(s rig.Status) bool {
		wasHeldUp = wasHeldUp || time.Since(lastLook) > 10*time.Second
		lastLook = time.Now()
		for _, host := range s.Hosts {
			if host.Phase != "deployed" && (host.WaitingFor == "" || host.Since.IsZero()) {
				t.Fatalf("a wait with no name: %s", host.JSON)
			}
			if host.Name == "slow" && host.Diagnosis != "" && !wasHeldUp {
				t.Fatalf("a false diagnosis: %s", host.Diagnosis)
			}
			if host.Diagnosis != "" && strings.Contains(host.Diagnosis, want[host.Name]) {
				diagnosed[host.Name] = true
			}
		}
		return s.Host("slow").Phase == "deployed" && !slices.ContainsFunc(s.Hosts, func(h rig.HostStatus) bool {
			return h.Name != "slow" && h.Phase != "blocked" && h.Name != "bad-tls"
		})
	})
	for name, words := range want {
		// A quick loop can reach its limit between two looks.
		if !diagnosed[name] && name != "loop" {
			t.Errorf("%s was not diagnosed before its timeout", name)
		}
		if name != "bad-tls" {
			expectBlocked(t, status.Host(name), words)
		}
	}
	r.ExpectInstalled("slow")
	expectMilestones(t, status.Host("slow"))

	r.Daemon().Stop()
	r.Serve()
	expectMilestones(t, r.AwaitHost("slow", "deployed"))
}

func expectMilestones(t *testing.T, h rig.HostStatus) {
	t.Helper()
	for _, milestone := range []string{
		"bmc-verified", "media-attached", "powered-on", "image-read", "root-fetched", "agent-image-pulled",
		"agent-called", "inventory", "disk-chosen", "install-started", "install-finished", "rebooted",
	} {
		if !strings.Contains(h.JSON, `"milestone":"`+milestone+`"`) {
			t.Errorf("%s is not in %s", milestone, h.JSON)
		}
	}
}
