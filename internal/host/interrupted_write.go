package host

// WriteState is what the agent says of its install step.
type WriteState int

// The states of the write.
const (
	WriteUnasked WriteState = iota
	WriteRunning
	WriteFinished
	// WriteLost means that the step has failed or has never begun, or that the agent can't be asked.
	WriteLost
)

// AgentsAnswer is what the agent last said of the write, and the heartbeat after which it was asked.
type AgentsAnswer struct {
	Write WriteState
	After *Heartbeat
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
	case answer.Write == WriteLost, overdue != "":
		return s.fail(Interrupted, s.Node.Error)
	case answer.After != s.Signs.Heartbeat:
		return s.doAndWaitFor(AskAgent, s.awaited().what)
	default:
		return s.waitFor(s.awaited().what)
	}
}

func (s Situation) afterAskAgent(outcome Outcome) Situation {
	s.Signs.Answer = AgentsAnswer{Write: outcome.Write, After: outcome.Heartbeat}
	s.Signs.LastProgress = s.Clock.Observed
	return s
}
