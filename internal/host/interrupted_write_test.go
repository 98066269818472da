package host

import (
	"testing"
	"time"
)

func interruptedWrite() Situation {
	s := writing()
	failure(DeployFailed, Interrupted, WritingDisk)(&s)
	return s
}

func answered(s Situation, write WriteState) Situation {
	return looked(s.After(Outcome{Action: AskAgent, Heartbeat: s.Signs.Heartbeat, Write: write}))
}

func unanswered(s *Situation) {
	*s = heard(*s)
	*s = looked(s.After(Outcome{Action: AskAgent, Heartbeat: s.Signs.Heartbeat, Failure: &Failure{}}))
}

func answer(write WriteState) change { return func(s *Situation) { *s = answered(heard(*s), write) } }

func TestAWriteThatIronicLostTrackOfIsFollowedToItsEnd(t *testing.T) {
	s := interruptedWrite()
	if step := Next(s); step.Reason != "the agent to write CoreOS to the disk" || step.Record.Attempt != 0 {
		t.Fatalf("before a heartbeat: %+v", step)
	}
	for range 10 {
		s = heard(passTime(s, 3*time.Minute))
		expectAction(t, "after a heartbeat", s, AskAgent)
		s = answered(s, WriteRunning)
		expectAction(t, "while the write runs", s, Wait)
	}
	s = answered(heard(s), WriteFinished)
	if s = s.Take(Next(s)); s.Record.Stage != Written || s.Record.Attempt != 0 {
		t.Fatalf("once it has finished: %+v", s.Record)
	}
	expectAction(t, "once it has finished", s, PrepareDiskBoot)
}

func TestTheAgentsAnswersAreProgressThoughTheLastHeartbeatDiedWithTheConductor(t *testing.T) {
	s := heard(interruptedWrite())
	s = s.After(Outcome{Action: PassHeartbeat, Heartbeat: s.Signs.Heartbeat})
	for range 10 {
		s = answered(heard(passTime(s, 3*time.Minute)), WriteRunning)
	}
	if got := Next(s).Record; got.Stage != Installing || got.Attempt != 0 {
		t.Errorf("the write is given up: %+v", got)
	}
}

func TestAnInterruptedWriteStartsAgainUnlessTheAgentSeesItThrough(t *testing.T) {
	interrupted := func(s *Situation) { *s = interruptedWrite() }
	runStepTests(t, []stepTest{
		{"lost", []change{interrupted, answer(WriteLost)}, Wait, Preparing, 1, ""},
		{"unanswered twice", []change{interrupted, unanswered, unanswered}, Wait, Installing, 0, ""},
		{"answered at last", []change{interrupted, unanswered, unanswered, answer(WriteFinished)}, Wait, Written, 0, ""},
		{"never answered", []change{interrupted, unanswered, unanswered, unanswered}, Wait, Preparing, 1, ""},
		{"Ironic has dropped the agent", []change{interrupted, noAgent}, Wait, Preparing, 1, ""},
		{"we had stopped it", []change{interrupted, stopped, answer(WriteFinished)}, Wait, Preparing, 1, ""},
		{"never heard", []change{interrupted, silent(5 * time.Minute)}, Wait, Preparing, 1, ""},
		{"silent since", []change{interrupted, answer(WriteRunning), silent(5 * time.Minute)}, Wait, Preparing, 1, ""},
		{"endless", []change{interrupted, silent(time.Hour), answer(WriteRunning)}, Wait, Preparing, 1, ""},
	})
}

func TestAnAnswerCountsOnlyForTheNodeThatItWasGivenFor(t *testing.T) {
	s := seen(answered(heard(interruptedWrite()), WriteFinished), func(node *Node) { node.ID = "the next" })
	expectAction(t, "with another node", s, AskAgent)
}

func TestOnlyTheAgentCanTellTheVeryStartFromTheVeryEnd(t *testing.T) {
	interrupted := func(s *Situation) {
		*s = heard(interruptedWrite())
		s.Node.Step = UnknownStep
	}
	runStepTests(t, []stepTest{
		{"unasked", []change{interrupted}, AskAgent, Installing, 0, ""},
		{"it has written nothing", []change{interrupted, answer(WriteLost)}, Wait, Preparing, 1, ""},
		{"it has written", []change{interrupted, answer(WriteFinished)}, Wait, Installing, 0, CauseUncertain},
		{"it is gone", []change{interrupted, unanswered}, Wait, Installing, 0, CauseUncertain},
	})
}
