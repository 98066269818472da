//go:build vm

package vm

import (
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// abandonWrite leaves the node as a conductor does that dies before it has noted the agent's reply to install_coreos.
// The real agent replies too quickly for a kill to meet that moment.
const abandonWrite = `UPDATE nodes SET provision_state = 'deploying'
	WHERE provision_state = 'wait call-back' AND deploy_step LIKE '%install_coreos%'`

func TestTheRealAgentTellsOfAWriteThatIronicHasAbandoned(t *testing.T) {
	withImage(t, func(t *testing.T, iso string) {
		site := plainEthernet(t)
		site.host = rig.Object{"bootMode": "legacy", "rootDeviceHints": rig.Object{"wwn": hintedWWN}}
		site.beforeHeartbeat = func(r *rig.Test) {
			if _, err := r.EditIronicDatabase(abandonWrite); err != nil {
				t.Error(err)
			}
		}
		s := install(t, iso, site)
		s.expectBoot(redfish.CD, bios)
		if strings.Contains(s.console(), "standby.power_off") {
			t.Error("Ironic has finished the deployment itself, so the test shows nothing")
		}
	})
}
