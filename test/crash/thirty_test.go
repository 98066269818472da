//go:build crash

package crash

import (
	"fmt"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestThirtyHostsAtOnceAllFinishFiveRunsInARow(t *testing.T) {
	t.Parallel()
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
