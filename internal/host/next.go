package host

import "fmt"

const refusedLogin = "the BMC refused the login. Correct bmc.username or bmc.password"

// Next picks a host's next step. It is pure: the same situation gives the same step.
func Next(s Situation) Step {
	switch {
	case !s.Host.IsControlPlane(), s.Record.Finished(), s.Record.Blocked != "":
		return note(s.Record)
	case s.Record.Begun():
		return s.nextWhileInstalling()
	default:
		return s.nextWhilePreparing()
	}
}

// fail handles a failure of a host that is known not to have finished.
func (s Situation) fail(kind FailureKind, reason string) Step {
	record := s.Record.startAgain()
	switch kind {
	case RefusedCredentials:
		record.RefusedWith = s.Fingerprint
		return note(record.Block(refusedLogin + ": " + reason))
	case LastingFailure:
		return note(record.Block(reason))
	case BMCFailure:
		return note(record.Delay(reason, s.Now, s.Policy.BMCTimeout))
	case MediaRefused:
		return note(record.Delay(s.explainRefusedMedia()+" The BMC said: "+reason, s.Now, s.Policy.BMCTimeout))
	case Interrupted:
		return note(record)
	case AgentUnreachable:
		reason = "Ironic can't call the agent back. Check that this machine can reach port 9999 of the host: " + reason
	case OtherFailure:
	}
	record.Failures++
	if record.Failures >= s.Policy.Attempts {
		return note(record.Block(fmt.Sprintf("%s (attempt %d of %d)", reason, record.Failures, s.Policy.Attempts)))
	}
	return note(record.Recovered().Delay(reason, s.Now, s.Policy.BMCTimeout))
}

// awaitAgent waits for the agent, and gives up on the node once that is hopeless.
func (s Situation) awaitAgent() Step {
	if reason := s.overdue(); reason != "" {
		// A late heartbeat could still finish the install, so the node is stopped before it is judged.
		return Step{Record: s.Record, Action: Freeze, Reason: reason}
	}
	if s.Signs.DroppedBeat {
		return s.do(RepeatBeat)
	}
	return s.waitFor(s.awaited().what)
}

func (s Situation) overdue() string {
	const mostBoots, mostRefusedBeats, longestBoot = 4, 3, 6
	limit := s.Policy.BootTimeout
	if s.agentRuns() || s.Node.AgentKnown {
		limit = s.Policy.AgentTimeout
	}
	switch working := s.Now.Sub(s.Signs.StateSince); {
	case s.Now.Sub(s.Signs.LastProgress) >= limit, s.looping() && s.Signs.Timeline.Boots() > mostBoots:
		return s.explain()
	case s.Signs.RefusedBeats >= mostRefusedBeats:
		return "Ironic refuses the agent's token, so the agent or the server must have restarted"
	case s.Node.AgentKnown && working >= s.Policy.InstallTimeout:
		return fmt.Sprintf("waited %s for %s. Look at the host's console, or raise --install-timeout", roughly(working), s.awaited().what)
	case working >= longestBoot*s.Policy.BootTimeout && !s.Node.AgentKnown:
		return fmt.Sprintf("the host has gone on reading its images for %s, but its agent has not come up. Look at its console", roughly(working))
	default:
		return ""
	}
}

func (s Situation) agentRuns() bool {
	return s.Node.Inspected && (s.Node.AgentKnown || s.Node.State == Manageable || s.Node.State == Available)
}
