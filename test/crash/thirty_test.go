//go:build crash

package crash

import (
	"fmt"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// It runs alone, before the others: with a tenth of a core, Ironic takes too long over so many.
func TestThirtyHostsAtOnceAllFinishFiveRunsInARow(t *testing.T) {
	for run := range 5 {
		t.Run(fmt.Sprint(run), func(t *testing.T) {
			r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(30, 0)})
			if code := r.ServeToEnd(); code != 0 {
				t.Errorf("exit code %d", code)
			}
			r.ExpectInstalled()
		})
	}
}
