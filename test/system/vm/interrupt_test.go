//go:build system

package vm

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/libvirt"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// mostCalls bounds the sweeps.
const mostCalls = 100

func TestAFailureAtAnyCallToLibvirtCanBeResumedFrom(t *testing.T) {
	t.Parallel()
	rig.Isolated(t, func(t *testing.T) {
		s := newSite(t, "", libvirt.Options{})
		line := s.host.NewLine()
		s.configure(rig.Object{"libvirtURI": line.URI})
		breaks := func(call int, args []string) bool {
			if call > mostCalls {
				t.Fatalf("%q makes over %d calls", args, mostCalls)
			}
			line.BreakAt(call)
			s.Run(args...)
			return line.Mend()
		}

		broken := 0
		for call, more := 1, true; more; call++ {
			more = breaks(call, s.create("--reinstall"))
			if more {
				s.destroyHalfMade()
				breaks(call, s.create("--reinstall"))
				s.expect(0, s.create("--reinstall"))
				broken++
			}
			s.expectRunning()
			if breaks(call, destroy("--force")) {
				s.expect(0, destroy("--force"))
				more, broken = true, broken+1
			}
			s.expectNothingOfOurs()
		}
		if broken < 40 {
			t.Errorf("the line broke only %d times", broken)
		}
	})
}

// destroyHalfMade uses force only on a VM that may have run.
func (s *site) destroyHalfMade() {
	journal, _ := os.ReadFile(filepath.Join(s.StateDir, "journal.json"))
	if strings.Contains(string(journal), "heldBy") {
		s.expect(0, destroy("--force"))
	} else {
		s.expect(0, destroy())
	}
	s.expectNothingOfOurs()
}
