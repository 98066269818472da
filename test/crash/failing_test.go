//go:build crash

package crash

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// staging keeps the daemon from Ironic while a test makes the state that a kill would leave.
type staging struct{ hasBegun, hasEnded atomic.Bool }

func (s *staging) hideIronic(ironic http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if s.hasBegun.Load() && !s.hasEnded.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		ironic.ServeHTTP(w, request)
	})
}

// editAndKill waits until the statement has found its node.
func (s *staging) editAndKill(r *rig.Test, statement string) {
	s.hasBegun.Store(true)
	r.Await("the node to be ready for its edit", func() bool {
		changed, err := r.EditIronicDatabase(statement)
		r.Must(err)
		return changed
	})
	r.KillChildren()
	s.hasEnded.Store(true)
}

// undoTheFailure leaves the node as an Ironic does that dies after it has cleared the failed step, but before it has
// changed the state. The next Ironic overwrites the error, and the node then looks like one that was all but finished.
const undoTheFailure = `UPDATE nodes SET provision_state = 'deploying'
	WHERE provision_state = 'deploy failed' AND reservation IS NULL`

func TestIronicIsKilledAsItFailsToSetTheBootDevice(t *testing.T) {
	t.Parallel()
	var stage staging
	hosts := rig.Hosts(1, 0)
	master := hosts[0]
	master.Spec.BMC.Middleware = func(bmc http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if stage.hasEnded.Load() || !redfish.IsWrite(request) || len(master.History().FinishedInstalls()) == 0 {
				bmc.ServeHTTP(w, request)
				return
			}
			lab.Stall(w, request, func() bool { return !stage.hasBegun.Load() })
			w.WriteHeader(http.StatusBadRequest)
		})
	}
	r := rig.ForTest(t, rig.Options{Hosts: hosts, IronicMiddleware: stage.hideIronic})
	r.Serve()
	r.AwaitStatus("the daemon to see that the disk is written", func(s rig.Status) bool {
		return strings.Contains(s.Host(master.Name).JSON, `"install-finished"`)
	})
	stage.editAndKill(r, undoTheFailure)
	r.AwaitDone()
	r.ExpectInstalled()
}

// wipeTheSteps leaves the node as an Ironic does that dies in the middle of a failure during the write.
// The agent's token stays, as an agent that has restarted is given a new one.
const wipeTheSteps = `UPDATE nodes SET deploy_step = '{}', last_error = 'Connection to agent failed',
	driver_internal_info = json_set(
		json_remove(driver_internal_info, '$.user_deploy_steps', '$.steps_validated', '$.deploy_step_index',
			'$.agent_cached_deploy_steps'),
		'$.deploy_steps', json('null'))
	WHERE provision_state = 'wait call-back' AND deploy_step LIKE '%install_coreos%' AND reservation IS NULL`

func TestIronicIsKilledAsItFailsAWrite(t *testing.T) {
	t.Parallel()
	var stage staging
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 0), IronicMiddleware: stage.hideIronic})
	master := r.Hosts[0]
	master.SetFaults(lab.Faults{HoldsInstall: true})
	r.Serve()
	r.Await("the write to begin", func() bool { return len(master.History().Writes) > 0 })
	stage.editAndKill(r, wipeTheSteps)
	r.AwaitStatus("the write to be made again", func(s rig.Status) bool {
		if s.Host(master.Name).Phase == "deployed" {
			t.Fatal("the host counts as installed, though its write never finished")
		}
		return len(master.History().Writes) > 1
	})
	master.SetFaults(lab.Faults{})
	r.AwaitDone()
	r.ExpectInstalled()
}
