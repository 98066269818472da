package host

import (
	"fmt"
	"time"

	"github.com/metalstrap/metalstrap/internal/finding"
)

// The causes for which an attempt fails.
const (
	// CauseRefusedLogin is a user name or password that the BMC refused.
	CauseRefusedLogin finding.Cause = "login-refused"
	// CauseBMCFailure is a BMC that fails Ironic's requests.
	CauseBMCFailure finding.Cause = "bmc-failure"
	// CauseMediaRefused is a BMC that won't take the boot ISO.
	CauseMediaRefused finding.Cause = "media-refused"
	// CauseAgentUnreachable is an agent that Ironic can't call back.
	CauseAgentUnreachable finding.Cause = "agent-unreachable"
	// CauseStepFailed is a failure that would only come again, such as the agent's own report that a step failed.
	CauseStepFailed finding.Cause = "step-failed"
	// CauseAttemptFailed is any other failure of a boot or an install.
	CauseAttemptFailed finding.Cause = "attempt-failed"
	// CauseInterrupted is an Ironic that keeps being restarted, or losing a conductor, while it works on the host.
	CauseInterrupted finding.Cause = "ironic-interrupted"
	// CauseNodeStuck is a node that Ironic has kept locked for too long.
	CauseNodeStuck finding.Cause = "node-stuck"
)

const refusedLogin = "the BMC refused the login. Correct bmc.username or bmc.password"

// Next picks a host's next step. It is pure: the same situation gives the same step.
func Next(s Situation) Step {
	switch {
	case s.mustLeave():
		return note(s.leave())
	case s.needsNode() && !s.NodeIsFresh:
		return s.do(Look)
	case s.mustPutBack():
		return s.nextToPutBack()
	case s.atRest():
		return note(s.Record)
	case s.Record.Begun():
		return s.nextWhileInstalling()
	case !s.BMC.Compared:
		return s.nextToCheckBMC()
	case s.waitsForTurn():
		return s.waitFor("its turn to boot")
	default:
		return s.nextWhilePreparing()
	}
}

// Settled reports whether nothing more will be done for the host, unless a person asks for it.
func (s Situation) Settled() bool { return s.atRest() && !s.mustLeave() && !s.mustPutBack() }

// AwaitsSurvey reports whether the other hosts must wait for this one's BMC before they can be compared with it.
func (s Situation) AwaitsSurvey() bool { return !s.BMC.Tried && !s.atRest() && !s.Record.Begun() }

func (s Situation) atRest() bool {
	switch record := s.Record; {
	case record.Finished(), record.Blocked != "", record.Left != "", s.Fleet.Stopped:
		return true
	case !s.Host.Install:
		// Such a host is only surveyed, and not even that if it has left the config.
		isRead := s.BMC.Tried && !s.isRunningSpare()
		return isRead || s.LoginWasRefused() || s.Host.BMC.Address.Text == ""
	default:
		return s.Policy.InspectOnly && s.Signs.Judged
	}
}

// needsNode reports whether the next step depends on what Ironic says. The BMC is checked while Ironic still starts.
func (s Situation) needsNode() bool {
	switch {
	case s.mustPutBack():
		return !s.Fleet.IronicStopped
	case s.atRest():
		return false
	default:
		return s.Record.Begun() || s.BMC.Compared && !s.waitsForTurn()
	}
}

// fail handles Ironic's report of a failure, for a host that is known not to have finished.
func (s Situation) fail(kind FailureKind, reason string) Step {
	s.Record = s.Record.startAgain()
	switch kind {
	case RefusedCredentials:
		s.Record.RefusedWith = s.Fingerprints.Account
		return note(s.Record.block(CauseRefusedLogin, refusedLogin+": "+reason))
	case PermanentFailure:
		return note(s.Record.block(CauseStepFailed, reason))
	case BMCFailure:
		return note(s.delay(CauseBMCFailure, reason))
	case MediaRefused:
		return note(s.delay(CauseMediaRefused, s.explainRefusedMedia()+" The BMC said: "+reason))
	case Interrupted:
		return note(s.countInterruption(reason))
	case AgentUnreachable:
		return note(s.countFailure(CauseAgentUnreachable,
			"Ironic can't call the agent back. Check that this machine can reach port 9999 of the host: "+reason))
	default:
		return note(s.countFailure(CauseAttemptFailed, reason))
	}
}

// failAsStopped ends an attempt whose node we put in maintenance, for the reason that we gave then.
func (s Situation) failAsStopped() Step {
	cause, reason := splitCause(s.Node.MaintenanceReason)
	s.Record = s.Record.startAgain()
	return note(s.countFailure(cause, reason))
}

func (s Situation) countFailure(cause finding.Cause, reason string) Record {
	record := s.Record.recovered()
	record.Failures++
	if record.Failures >= s.Policy.Attempts {
		return record.block(cause, fmt.Sprintf("%s (attempt %d of %d)", reason, record.Failures, s.Policy.Attempts))
	}
	record.LastFailure = reason
	record.Backoff.RetryAt = s.Clock.Now.Add(time.Second)
	return record
}

// countInterruption doesn't blame the host, but won't reboot it without end either.
func (s Situation) countInterruption(reason string) Record {
	const interruptionsPerAttempt = 3
	record := s.Record.recovered()
	record.Interruptions++
	if record.Interruptions >= interruptionsPerAttempt*s.Policy.Attempts {
		return record.block(CauseInterrupted, fmt.Sprintf(
			"Ironic was interrupted %d times while it worked on the host. Read ironic.log, and see that this machine "+
				"has enough memory: %s", record.Interruptions, reason))
	}
	record.Backoff.RetryAt = s.Clock.Now.Add(min(time.Duration(record.Interruptions-1)*time.Second, 10*time.Second))
	return record
}

// delay notes temporary trouble. It backs off, and blocks the host once the trouble has lasted for the BMC timeout.
func (s Situation) delay(cause finding.Cause, reason string) Record {
	if lasted := s.troubleHasLasted(); lasted >= s.Policy.BMCTimeout {
		return s.Record.block(cause, fmt.Sprintf("%s (tried for %s)", reason, roughly(lasted)))
	}
	record := s.backOff()
	record.Trouble, record.Cause = reason, cause
	return record
}

func (s Situation) troubleHasLasted() time.Duration {
	if s.Record.Backoff.Tries == 0 {
		return 0
	}
	return s.since(s.Record.Backoff.Since)
}

func (s Situation) backOff() Record {
	const longestPause = 30 * time.Second
	record := s.Record
	if record.Backoff.Tries == 0 {
		record.Backoff.Since = s.Clock.Observed
	}
	record.Backoff.RetryAt = s.Clock.Now.Add(min(time.Second<<min(record.Backoff.Tries, 5), longestPause))
	record.Backoff.Tries++
	return record
}

func (s Situation) isBackingOff() bool { return s.Clock.Now.Before(s.Record.Backoff.RetryAt) }

// awaitAgent waits for the agent, and gives up on the node once that is hopeless.
func (s Situation) awaitAgent() Step {
	if cause, reason := s.overdue(); reason != "" {
		// A late heartbeat could still finish the install, so the node is stopped before it is judged.
		return s.doAndWaitFor(PutInMaintenance, joinCause(cause, reason))
	}
	if s.hasHeartbeatToPass() {
		return s.do(PassHeartbeat)
	}
	return s.waitFor(s.awaited().what)
}

// awaitIronic waits while Ironic works on the node. A locked node can't be stopped, so in the end the host is blocked.
func (s Situation) awaitIronic() Step {
	waited := s.since(s.Signs.BusySince)
	switch {
	case waited < s.busyLimit():
		return s.waitFor(s.awaited().what)
	case s.Record.Begun():
		return s.uncertain(fmt.Sprintf("Ironic has been stuck on the host for %s", roughly(waited)))
	default:
		return note(s.Record.startAgain().block(CauseNodeStuck, fmt.Sprintf(
			"waited %s for %s. Restart the BMC if it is slow to answer, and read ironic.log",
			roughly(waited), s.awaited().what)))
	}
}

func (s Situation) busyLimit() time.Duration {
	// Ironic itself gives a BMC this long to change the power.
	const leastLimit = 2 * time.Minute
	if s.Node.Inspected {
		return max(s.Policy.InstallTimeout, leastLimit)
	}
	return max(s.Policy.BMCTimeout, leastLimit)
}
