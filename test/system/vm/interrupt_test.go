//go:build system

package vm

import (
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/libvirt"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// mostCalls bounds the sweeps.
const mostCalls = 100

func TestAFailureAtAnyCallToLibvirtCanBeGoneOnFrom(t *testing.T) {
	isolated(t, func(t *testing.T) {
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

		creates := 1
		for ; breaks(creates, s.create("--reinstall")); creates++ {
			// Only a VM that may have run needs force.
			if result := s.Run(destroy()...); result.ExitCode != 0 {
				if !strings.Contains(result.Stderr, "--force") {
					t.Fatalf("destroy after call %d: %s", creates, result)
				}
				s.expect(0, destroy("--force"))
			}
			s.expectNothingOfOurs()

			if !breaks(creates, s.create("--reinstall")) {
				t.Fatalf("call %d was made only once", creates)
			}
			s.expect(0, s.create())
			s.expectRunning()
			breaks(creates, destroy("--force"))
			s.expect(0, destroy("--force"))
			s.expectNothingOfOurs()
		}
		s.expectRunning()
		if breaks(creates, destroy("--force")) || creates < 20 {
			t.Errorf("create made %d calls, which is too few to have broken each of destroy's", creates-1)
		}
		t.Logf("broke each of %d calls", creates-1)
	})
}
