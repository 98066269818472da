package host

import (
	"strings"
	"testing"
	"time"
)

// watched is the situation after Ironic has reported the same node for a while.
func watched(s Situation, node Node, d time.Duration) Situation {
	for end := s.Clock.Now.Add(d); !s.Clock.Now.After(end); s = passTime(s, time.Second) {
		s = s.After(Outcome{Action: Look, Node: new(node)})
	}
	return s
}

func TestAnAbandonedNodeIsReplacedAndTheHostIsNotBlamed(t *testing.T) {
	for _, state := range []NodeState{Verifying, Inspecting, Cleaning, Deploying} {
		s := ready()
		node := *s.Node
		node.State = state
		if state == Deploying {
			s.Record.Stage, node.Step = Installing, StartingAgent
		}
		if got := Next(watched(s, node, abandonedAfter/2)).Record; got.Attempt != 0 {
			t.Errorf("%s: a node that was unlocked for a moment is given up: %+v", state, got)
		}
		got := Next(watched(s, node, abandonedAfter)).Record
		if got.Attempt != 1 || got.Interruptions != 1 || got.Failures != 0 || got.Blocked != "" {
			t.Errorf("%s: %+v", state, got)
		}
	}
}

func TestANodeThatIsLockedNowAndThenIsNotAbandoned(t *testing.T) {
	s := ready()
	unlocked := *s.Node
	unlocked.State = Inspecting
	locked := unlocked
	locked.Busy = true
	for range 3 {
		s = watched(watched(s, locked, time.Minute), unlocked, abandonedAfter/2)
		if s.Node.State != Inspecting {
			t.Fatalf("the node counts as %q", s.Node.State)
		}
	}
}

func TestAnAbandonedDeploymentIsJudgedByItsStep(t *testing.T) {
	actions := map[DeployStep]Action{WritingDisk: AskAgent, SettingBoot: PrepareDiskBoot, PoweringOn: PowerOn}
	for step, want := range actions {
		s := heard(writing())
		node := *s.Node
		node.State, node.Step = Deploying, step
		expectAction(t, "once abandoned", watched(s, node, abandonedAfter), want)
	}
	s := writing()
	node := *s.Node
	node.State = Deploying
	if got := Next(watched(s, node, abandonedAfter)).Record; !got.Uncertain || !strings.Contains(got.Blocked, "console") {
		t.Errorf("at an unknown step: %+v", got)
	}
}
