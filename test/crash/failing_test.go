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

// undoTheFailure leaves the node as an Ironic does that dies after it has cleared the failed step, but before it has
// changed the state. The next Ironic overwrites the error, and the node then looks like one that was all but finished.
const undoTheFailure = `UPDATE nodes SET provision_state = 'deploying'
	WHERE provision_state = 'deploy failed' AND reservation IS NULL`

func TestIronicIsKilledAsItFailsToSetTheBootDevice(t *testing.T) {
	t.Parallel()
	var isFailing, isMended atomic.Bool
	hosts := rig.Hosts(1, 0)
	master := hosts[0]
	master.Spec.BMC.Middleware = func(bmc http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if isMended.Load() || !redfish.IsWrite(request) || len(master.History().FinishedInstalls()) == 0 {
				bmc.ServeHTTP(w, request)
				return
			}
			lab.Stall(w, request, func() bool { return !isFailing.Load() })
			w.WriteHeader(http.StatusBadRequest)
		})
	}
	hideTheFailure := func(ironic http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if isFailing.Load() && !isMended.Load() {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			ironic.ServeHTTP(w, request)
		})
	}
	r := rig.ForTest(t, rig.Options{Hosts: hosts, IronicMiddleware: hideTheFailure})
	r.Serve()
	r.AwaitStatus("the daemon to see that the disk is written", func(s rig.Status) bool {
		return strings.Contains(s.Host(master.Name).JSON, `"install-finished"`)
	})
	isFailing.Store(true)
	r.Await("Ironic to fail the deployment", func() bool {
		changed, err := r.EditIronicDatabase(undoTheFailure)
		r.Must(err)
		return changed
	})
	r.KillChildren()
	isMended.Store(true)
	r.AwaitDone()
	r.ExpectInstalled()
}
