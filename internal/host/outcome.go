package host

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
)

// The causes for which an action fails.
const (
	// CauseIronicRefused is a request that Ironic refuses, such as for a MAC that another manager's node has.
	CauseIronicRefused finding.Cause = "ironic-refused"
	// CauseIronicFailed is a request to Ironic that goes on failing.
	CauseIronicFailed finding.Cause = "ironic-failed"
	// CauseBootImage is a boot image that can't be made from the host's entry.
	CauseBootImage finding.Cause = "boot-image"
)

// mostQuickTries is how often in a row Ironic may refuse a request before that counts as trouble.
const mostQuickTries = 50

// Outcome is what came of an action.
type Outcome struct {
	Action Action
	// Failure is nil if the action succeeded.
	Failure *Failure
	// Node is what Look found, or nil.
	Node *Node
	// Heartbeat is the one that PassHeartbeat gave to Ironic, or whose agent AskAgent asked.
	Heartbeat *Heartbeat
	// Write is the agent's answer to AskAgent.
	Write WriteState
	// Survey is what Survey read, or nil.
	Survey *bmc.Survey
	// Findings are those of Survey, or of Survey and Compare together.
	Findings []finding.Finding
}

// Failure is a failed action.
type Failure struct {
	Kind    ActionFailure
	Message string
}

// ActionFailure sorts failed actions by what their target said.
type ActionFailure int

// The kinds of failed action.
const (
	// Failed may be temporary.
	Failed ActionFailure = iota
	// NotReady means that Ironic is down or busy, or that the node has moved on.
	NotReady
	// Refused means that Ironic would refuse the same request again.
	Refused
	// RefusedLogin means that the BMC refused the password.
	RefusedLogin
	// Permanent means that the action would only fail again.
	Permanent
)

// After returns the situation once an action has ended.
func (s Situation) After(outcome Outcome) Situation {
	s.NodeIsFresh = false
	switch {
	case outcome.Action == Look:
		return s.afterLook(outcome)
	case outcome.Action == Survey:
		return s.afterSurvey(outcome)
	case outcome.Action == Compare && outcome.Failure == nil:
		return s.afterCompare(outcome.Findings)
	case outcome.Action == PassHeartbeat:
		return s.afterPassHeartbeat(outcome)
	case outcome.Action == AskAgent:
		return s.afterAskAgent(outcome)
	case outcome.Failure != nil:
		return s.afterFailure(outcome.Action, outcome.Failure)
	default:
		return s.afterSuccess(outcome.Action)
	}
}

// afterLook counts a change in the node as progress.
func (s Situation) afterLook(outcome Outcome) Situation {
	if outcome.Failure != nil {
		s.IronicFailure = outcome.Failure.Message
		return s
	}
	previous, now := s.Node, s.Clock.Observed
	s = s.withNode(outcome.Node)
	s.NodeIsFresh, s.IronicFailure = true, ""
	switch node := s.Node; {
	case node == nil:
	case previous == nil || previous.ID != node.ID || previous.State != node.State:
		s.Signs.LastProgress, s.Signs.StateSince, s.Signs.BusySince = now, now, now
	case !previous.LastHeartbeat.Equal(node.LastHeartbeat) && node.Inspected:
		s.Signs.LastProgress, s.Signs.BusySince = now, now
	case !node.Busy && node.waitsForUsOrAgent():
		s.Signs.BusySince = now
	}
	return s
}

// afterSurvey takes the findings of the BMC's own checks. The power is judged later, with the others' in view.
func (s Situation) afterSurvey(outcome Outcome) Situation {
	s.BMC = BMCChecks{Survey: outcome.Survey, SurveyedAt: s.Clock.Now, Tried: true, Findings: outcome.Findings}
	if outcome.Survey != nil && s.Host.Install {
		s.Record.SystemID, s.Record.SerialNumber = outcome.Survey.System.UUID, outcome.Survey.System.SerialNumber
	}
	s = s.noteRefusedLogin(outcome.Failure)
	failure, failed := finding.FirstError(outcome.Findings)
	switch {
	case !s.Host.Install:
		return s.afterSpareSurvey()
	case failed && outcome.Survey == nil && failure.Permanent:
		s.Record = s.Record.block(failure.Cause, failure.Message)
	case failed && !failure.Permanent:
		s.Record = s.delay(failure.Cause, failure.Message)
		s.Record.Backoff.Action = Survey
	default:
		// What the survey shows to be wrong waits for the comparison, which may have the better explanation.
		s.BMC.Passed = true
		s = s.recoverFrom(Survey)
	}
	return s
}

// noteRefusedLogin remembers the account if its login is why a call to the BMC has failed.
func (s Situation) noteRefusedLogin(failure *Failure) Situation {
	if failure != nil && failure.Kind == RefusedLogin {
		s.Record.RefusedWith = s.Fingerprints.Account
	}
	return s
}

func (s Situation) afterCompare(findings []finding.Finding) Situation {
	s.BMC.Findings = findings
	s.Record.Withheld = slices.ContainsFunc(findings, contradictsEntry) || s.mayBeInUse(s.BMC.Survey != nil)
	cause, reason := s.Policy.stops(s.BMC.Findings)
	switch {
	case reason != "":
		s.Record = s.Record.block(cause, reason)
	case s.isOnWithoutConsent():
		s.Record = s.blockAsPoweredOn()
	default:
		s.BMC.Compared = true
	}
	return s
}

func (s Situation) afterSuccess(action Action) Situation {
	s = s.recoverFrom(action)
	s.notReady = 0
	switch action {
	case Enroll:
		s.Signs = Signs{}
	case BuildImages:
		s.Signs.ImagesFor = s.Node.ID
	case AttachMedia:
		s.Signs.MediaAttached = true
	case PrepareDiskBoot:
		s.Signs.DiskBootPrepared = true
	case PowerOn:
		s.Signs.PoweredOnDirectly = true
	case Conclude:
		s.Signs.Judged = true
	case PutBack, PowerBackOn:
		return s.afterPutBack(action)
	}
	return s
}

func (s Situation) recoverFrom(action Action) Situation {
	if s.Record.Backoff.Action == action {
		s.Record = s.Record.recovered()
	}
	return s
}

func (s Situation) afterFailure(action Action, failure *Failure) Situation {
	if failure.Kind == NotReady && s.notReady < mostQuickTries {
		s.notReady++
		return s
	}
	reason := fmt.Sprintf("%s: %s", action, failure.Message)
	// Ironic's refusal is not final for a host that is being installed, nor for a node that is only in the way.
	refusalIsFinal := !s.Record.Begun() && action != PutInMaintenance && action != Remove
	switch {
	case s.mustPutBack():
		return s.afterFailedPutBack(failure)
	case action == AttachMedia && failure.Kind == Refused:
		// Attaching only saves a boot, so a refusal is no reason to stop.
		return s.afterSuccess(action)
	case action == BuildImages:
		s.Record = s.Record.block(CauseBootImage, failure.Message)
	case failure.Kind == RefusedLogin:
		s.Record = s.noteRefusedLogin(failure).Record.block(CauseRefusedLogin, reason)
	case failure.Kind == Refused && refusalIsFinal:
		s.Record = s.Record.block(CauseIronicRefused, reason)
	default:
		s.Record = s.delay(CauseIronicFailed, reason)
		s.Record.Backoff.Action = cmp.Or(s.Record.Backoff.Action, action)
	}
	return s
}
