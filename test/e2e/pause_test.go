package e2e

import (
	"maps"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestAPausedMachineCostsAHostNothing(t *testing.T) {
	t.Parallel()
	const agentTimeout = 30 * time.Second
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 0)})
	h := r.Hosts[0]
	h.SetFaults(lab.Faults{HoldsInstall: true})
	daemon := r.Serve("--agent-timeout", agentTimeout.String())
	r.AwaitStatus("the write to be under way", func(s rig.Status) bool {
		return hasStartedInstall(h)() && s.Host("m0").WaitingFor == "the agent to write CoreOS to the disk"
	})

	processes := append(slices.Collect(maps.Keys(r.Children())), daemon.PID())
	signalAll := func(signal syscall.Signal) {
		for _, pid := range processes {
			r.Must(syscall.Kill(pid, signal))
		}
	}
	signalAll(syscall.SIGSTOP)
	time.Sleep(agentTimeout + 5*time.Second)
	signalAll(syscall.SIGCONT)
	// A daemon that counted the pause would give up on the host at its first look.
	time.Sleep(2 * time.Second)
	h.SetFaults(lab.Faults{})

	r.AwaitDone()
	r.ExpectInstalled()
	expectAgentBoots(t, h, 1)
}
