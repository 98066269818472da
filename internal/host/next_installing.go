package host

import "fmt"

// nextWhileInstalling never starts again unless Ironic shows that the install stopped before it was whole.
func (s Situation) nextWhileInstalling() Step {
	node := s.Node
	if node == nil || node.Attempt != s.Record.Attempt {
		return s.uncertain("Ironic lost its record of the host after the install was asked for")
	}
	s.Record.Stage = s.stageShown()
	switch {
	case s.Record.Stage == Deployed:
		return note(s.Record.Recovered())
	case node.Busy, node.State == Deploying:
		return s.waitFor(s.awaited().what)
	case s.Record.Stage != Installing:
		return s.nextOnceWritten()
	case node.State == Available:
		// The request never arrived, so every check is made again.
		s.Record.Stage = Preparing
		return s.nextWhilePreparing()
	case node.State == DeployWait && node.Frozen:
		return s.fail(OtherFailure, node.FrozenReason)
	case node.State == DeployWait:
		return s.awaitAgent()
	case node.State != DeployFailed:
		return s.uncertain(fmt.Sprintf("its node went to the state %q during the install", node.State))
	case node.ErrorKind == Interrupted && node.Step == UnknownStep:
		// The very start and the very end look the same.
		return s.uncertain("Ironic was restarted during the install")
	case node.Frozen:
		return s.fail(OtherFailure, node.FrozenReason)
	default:
		return s.fail(node.ErrorKind, node.Error)
	}
}

func (s Situation) stageShown() Stage {
	switch node, stage := s.Node, s.Record.Stage; {
	case node.State == Active:
		return Deployed
	case stage == Bootable && s.Signs.PoweredOnByHand:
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

// nextOnceWritten finishes by hand a deployment that stopped after the disk was written.
func (s Situation) nextOnceWritten() Step {
	switch {
	case s.Node.State == DeployWait && !s.Node.Frozen:
		return s.awaitAgent()
	case s.Node.State != DeployFailed:
		return s.uncertain(fmt.Sprintf("its node stopped in the state %q after the disk was written", s.Node.State))
	case s.Now.Before(s.Record.RetryAt):
		return s.waitFor("the next try")
	case s.Record.Stage == Bootable:
		return s.do(PowerOn)
	case s.Node.Step == UnknownStep && s.Node.ErrorKind == Interrupted:
		// This is the very end: a power-off would stop a host that has booted.
		s.Record.Stage = Bootable
		return s.do(PowerOn)
	default:
		return s.do(PrepareDiskBoot)
	}
}

func (s Situation) uncertain(cause string) Step {
	record := s.Record.Recovered()
	record.Blocked = fmt.Sprintf("%s, so the install may or may not have finished. Look at the host's console. "+
		"If it runs the installed CoreOS: metalstrap retry %s --installed. If not: metalstrap retry %[2]s --reinstall", cause, s.Host.Name)
	record.Uncertain = true
	if !record.Begun() {
		record.Stage = Installing
	}
	return note(record)
}
