package host

import (
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/internal/probe"
)

func heard(s Situation) Situation { return s.With(&Heartbeat{Received: s.Clock.Now}) }

// seen is the situation after a look that finds the node changed in this way.
func seen(s Situation, change func(*Node)) Situation {
	node := new(*s.Node)
	change(node)
	return s.After(Outcome{Action: Look, Node: node})
}

// takenUp stamps the node by a clock that is far behind ours.
func takenUp(node *Node) {
	node.AgentKnown, node.LastHeartbeat = true, node.LastHeartbeat.Add(time.Second)
}

func expectAction(t *testing.T, when string, s Situation, want Action) {
	t.Helper()
	if got := Next(s).Action; got != want {
		t.Fatalf("%s: got %q, want %q", when, got, want)
	}
}

func passed(s Situation, failure *Failure) Situation {
	return s.After(Outcome{Action: PassHeartbeat, Heartbeat: s.Signs.Heartbeat, Failure: failure})
}

func TestIronicIsGivenOneHeartbeatAtATime(t *testing.T) {
	s := writing()
	expectAction(t, "with no new heartbeat", s, Wait)
	expectAction(t, "while the node is locked", seen(heard(s), func(n *Node) { n.Busy = true }), Wait)
	s = heard(s)
	expectAction(t, "with a new one", s, PassHeartbeat)
	s = looked(heard(passed(s, nil)))
	expectAction(t, "while the last is pending", s, Wait)
	s = seen(s, takenUp)
	expectAction(t, "once that is taken up", s, PassHeartbeat)
	expectAction(t, "with none left", passTime(seen(passed(s, nil), takenUp), 2*HeartbeatTimeout), Wait)
}

func TestADroppedHeartbeatIsGivenAgainWhileTheAgentIsHeard(t *testing.T) {
	for _, failure := range []*Failure{nil, {Kind: NotReady}} {
		s := looked(passTime(passed(heard(writing()), failure), HeartbeatTimeout))
		expectAction(t, "after the timeout", s, PassHeartbeat)
		expectAction(t, "from an agent that has gone silent", passTime(s, time.Minute), Wait)
	}
}

func TestAnAgentWhoseHeartbeatsAreRefusedEndsTheAttempt(t *testing.T) {
	s := writing()
	for range 3 {
		s = heard(s)
		expectAction(t, "with a new heartbeat", s, PassHeartbeat)
		s = looked(passed(s, &Failure{Kind: Refused}))
	}
	step := Next(s)
	if cause, _ := splitCause(step.Reason); step.Action != PutInMaintenance || cause != CauseAgentRestarted {
		t.Errorf("got %+v", step)
	}
}

func TestAnInstallIsAskedForOnlyWhileIronicWouldUseTheRunningAgent(t *testing.T) {
	expectAction(t, "with a fresh heartbeat", heard(ready()), Install)
	s := ready()
	s.Record.Request = &probe.Request{}
	for range 60 {
		s = heard(passTime(s, 10*time.Second))
	}
	s.Record.Request = nil
	expectAction(t, "after a wipe of ten minutes", s, PassHeartbeat)
	s = passed(s, nil)
	expectAction(t, "while that is pending", looked(s), Wait)
	expectAction(t, "once it is taken up", seen(s, takenUp), Install)
}

func TestHeartbeatsThatIronicNeverTakesUpAreNoProgress(t *testing.T) {
	s := heard(writing())
	for range 30 {
		s = looked(heard(passTime(passed(s, nil), 10*time.Second)))
	}
	expectAction(t, "after five minutes", s, PutInMaintenance)
}
