package e2e

import (
	"testing"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestWithTheFullISOOnlyAHostWithItsRootInMemoryIsInstalled(t *testing.T) {
	t.Parallel()
	hosts, h := masters("in-memory", "on-cd", "third")
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	h["on-cd"].SetFaults(lab.Faults{IgnoresFromRAM: true})

	r.Serve("--full-iso")
	expectBlocked(t, awaitSettled(r).Host("on-cd"), "its root is on the CD")
	expectNoDiskWrite(t, h["on-cd"])
	expectAgentBoots(t, h["on-cd"], 1)
	r.ExpectInstalled("in-memory", "third")
	expectAgentBoots(t, h["in-memory"], 1)
}
