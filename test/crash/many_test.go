//go:build crash

package crash

import (
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/chaos"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// An Ironic that starts fails no more than eight of the nodes in each state, and leaves the rest as they are.
func TestIronicIsKilledWithMoreNodesInAStateThanItClearsUp(t *testing.T) {
	hosts := rig.Hosts(30, 0)
	for _, h := range hosts {
		h.Extra = rig.Object{"bootMode": "UEFISecureBoot"}
	}
	standstill := chaos.NewStandstill(hosts, chaos.Verifying, chaos.Inspecting, chaos.MissingTheWrite)
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	standstill.Arm()
	r.Serve()
	r.Await("every host to reach its moment", standstill.IsReached)
	r.KillChildren()
	standstill.ReleaseReplies()
	r.AwaitDone()
	r.ExpectInstalled()
	for _, h := range hosts {
		if !h.BMC.SecureBoot() {
			t.Errorf("%s runs without secure boot", h.Name)
		}
	}
}
