package host

// mostUnanswered is how often in a row the agent may fail to answer before its write is given up.
const mostUnanswered = 3

// WriteState is what the agent says of its install step.
type WriteState int

// The states of the write.
const (
	WriteUnknown WriteState = iota
	WriteRunning
	WriteFinished
	// WriteLost means that the step has failed, or has never begun.
	WriteLost
)

// AgentAnswer is what came of asking the agent about the write.
type AgentAnswer struct {
	Write WriteState
	// After is the heartbeat after which it was last asked, and Unanswered counts the failures in a row.
	After      *Heartbeat
	Unanswered int
}

// writeIsInterrupted reports whether Ironic stopped at the install step, which the agent may have carried on with.
func (s Situation) writeIsInterrupted() bool {
	node := s.Node
	stoppedThere := node.State == DeployFailed && node.ErrorKind == Interrupted && node.Step == WritingDisk
	return stoppedThere && node.AgentKnown && !node.InMaintenance
}

// nextAfterInterruptedWrite follows the write in Ironic's place, so that a whole install is not made again.
// The agent sends a heartbeat when a step ends, and so is asked once after each.
func (s Situation) nextAfterInterruptedWrite() Step {
	_, overdue := s.overdue()
	switch answer := s.Signs.Answer; {
	case answer.Write == WriteFinished:
		s.Record.Stage = Written
		return note(s.Record)
	case answer.Write == WriteLost, answer.Unanswered >= mostUnanswered, overdue != "":
		return s.fail(Interrupted, s.Node.Error)
	case answer.After != s.Signs.Heartbeat:
		return s.doAndWaitFor(AskAgent, s.awaited().what)
	default:
		return s.waitFor(s.awaited().what)
	}
}

// nextAfterInterruptedStartOrEnd tells apart two moments that look the same in Ironic.
// Only at the very start is there an agent to say that it has written nothing.
func (s Situation) nextAfterInterruptedStartOrEnd() Step {
	switch answer := s.Signs.Answer; {
	case answer.Write == WriteLost:
		return s.fail(Interrupted, s.Node.Error)
	case answer.After == nil && s.Signs.Heartbeat != nil:
		return s.doAndWaitFor(AskAgent, "the agent to say whether the install has begun")
	default:
		return s.uncertain("Ironic was interrupted during the install")
	}
}

func (s Situation) afterAskAgent(outcome Outcome) Situation {
	if outcome.Failure != nil {
		s.Signs.Answer = AgentAnswer{After: outcome.Heartbeat, Unanswered: s.Signs.Answer.Unanswered + 1}
		return s
	}
	s.Signs.Answer = AgentAnswer{Write: outcome.Write, After: outcome.Heartbeat}
	s.Signs.LastProgress = s.Clock.Observed
	return s
}
