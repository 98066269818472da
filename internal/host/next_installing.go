package host

import (
	"fmt"

	"github.com/metalstrap/metalstrap/internal/finding"
)

// CauseUncertain is an install that may or may not have finished, which only a look at the host can tell.
const CauseUncertain finding.Cause = "install-uncertain"

// nextWhileInstalling never starts again unless Ironic shows that the install stopped before it was whole.
func (s Situation) nextWhileInstalling() Step {
	node := s.Node
	if node == nil || node.Attempt != s.Record.Attempt {
		return s.uncertain("Ironic lost its record of the host after the install was asked for")
	}
	s.Record.Stage = s.stageShown()
	switch {
	case s.Record.Finished():
		return note(s.Record.recovered())
	case node.Busy, node.State == Deploying:
		return s.awaitIronic()
	case s.Record.Stage.AtLeast(Written):
		return s.nextOnceWritten()
	case node.State == Available:
		// The request never arrived, so every check is made again.
		s.Record.Stage = Preparing
		return note(s.Record)
	case node.State == DeployWait && node.InMaintenance:
		return s.failAsStopped()
	case node.State == DeployWait:
		return s.awaitAgent()
	case node.State != DeployFailed:
		return s.uncertain(fmt.Sprintf("its node went to the state %q during the install", node.State))
	case node.Step == UnknownStep && node.ErrorKind == Interrupted:
		return s.nextAfterInterruptedStartOrEnd()
	case node.Step == UnknownStep && node.ErrorKind != AgentUnreachable:
		// Ironic calls the agent only before it boots the disk, but any other failure may have come after that.
		return s.uncertain(fmt.Sprintf("Ironic failed at a step that it doesn't name (%s)", node.Error))
	case node.InMaintenance:
		return s.failAsStopped()
	case s.writeIsInterrupted():
		return s.nextAfterInterruptedWrite()
	default:
		return s.fail(node.ErrorKind, node.Error)
	}
}

func (s Situation) stageShown() Stage {
	switch node, stage := s.Node, s.Record.Stage; {
	case node.State == Active:
		return Deployed
	case stage == Bootable && s.Signs.PoweredOnDirectly:
		// Ironic's own word won't do: it doesn't note that the agent has powered the host off.
		return Deployed
	case stage == Bootable, node.Step == PoweringOn, s.Signs.DiskBootPrepared:
		return Bootable
	case node.Step == SettingBoot:
		return Written
	default:
		return stage
	}
}

// nextOnceWritten does directly what is left of a deployment that stopped after the disk was written.
func (s Situation) nextOnceWritten() Step {
	switch {
	case s.Node.State == DeployWait && !s.Node.InMaintenance:
		return s.awaitAgent()
	case s.Node.State != DeployFailed:
		return s.uncertain(fmt.Sprintf("its node stopped in the state %q after the disk was written", s.Node.State))
	case s.isBackingOff():
		return s.waitFor("the next try")
	case s.Record.Stage == Bootable:
		return s.do(PowerOn)
	case s.Node.Step == UnknownStep:
		// The host may run the agent, which must be stopped, or the installed system, which must not.
		return s.uncertain(fmt.Sprintf("Ironic failed after the disk was written (%s)", s.Node.Error))
	default:
		return s.do(PrepareDiskBoot)
	}
}

func (s Situation) uncertain(why string) Step {
	record := s.Record.recovered()
	record.Blocked = why + ", so the install may or may not have finished. Look at the host's console. " +
		"If it runs the installed CoreOS, retry with --installed, and if not, with --reinstall"
	record.Cause, record.Uncertain = CauseUncertain, true
	if !record.Begun() {
		record.Stage = Installing
	}
	if s.Node != nil {
		// A person's word must also cover a node that is ahead of the journal.
		record.Attempt = max(record.Attempt, s.Node.Attempt)
	}
	return note(record)
}
