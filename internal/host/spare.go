package host

import (
	"fmt"
	"slices"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
)

// The cluster restarts and overwrites a spare without asking. So a host is withheld from it from the first sign that
// its server runs something, until its BMC shows otherwise. A BMC that has gone silent shows nothing.

// runningSpareInterval is how often the BMC of a running spare is read, to see whether it has been powered off.
const runningSpareInterval = 20 * time.Second

// mayRunWithoutConsent is isOnWithoutConsent for a server that Ironic won't be asked about.
func (s Situation) mayRunWithoutConsent() bool {
	isUnknown := s.BMC.Survey != nil && s.BMC.Survey.PowerUnknown
	return s.isOnWithoutConsent() || isUnknown && !s.mayRestart()
}

func (s Situation) isWrongServer() bool {
	return s.Record.WrongWith != "" && s.Record.WrongWith == s.Fingerprints.Identity
}

// mayBeInUse weighs what the BMC has just said, if it has answered, against what was known before.
func (s Situation) mayBeInUse(hasAnswered bool) bool {
	switch {
	case s.isWrongServer():
		return true
	case hasAnswered:
		return s.mayRunWithoutConsent()
	default:
		return s.Record.Withheld && !s.mayRestart()
	}
}

// afterSpareSurvey judges a host that we don't install.
func (s Situation) afterSpareSurvey() Situation {
	if s.Record.Left == "" {
		s.Record.Withheld = s.mayBeInUse(s.BMC.Survey != nil)
	}
	if s.isRunningSpare() {
		s.Record.Backoff.RetryAt = s.Clock.Now.Add(runningSpareInterval)
	}
	return s
}

func (s Situation) isRunningSpare() bool {
	return !s.Host.Install && s.Record.Withheld && s.Record.Left == ""
}

// NeedsLastSurvey reports whether the host may become the cluster's to install.
func (s Situation) NeedsLastSurvey() bool { return !s.Record.Begun() && !s.wasGivenUpAsMixedUp() }

// wasGivenUpAsMixedUp reports whether a worker is withheld for more than its power, which one BMC can't disprove.
func (s Situation) wasGivenUpAsMixedUp() bool {
	record := s.Record
	return record.Left != "" && record.Withheld && record.Cause != CausePoweredOn && record.Cause != CauseWorkerLate
}

// LoginWasRefused reports whether the BMC has refused the entry's login, which must then not be tried again.
func (s Situation) LoginWasRefused() bool { return s.Record.RefusedWith == s.Fingerprints.Account }

// LastSurvey is what a host's BMC says just before the hand-off. Much may have changed since the install began.
type LastSurvey struct {
	// Address is the one that was read, which a retry may have corrected since.
	Address string
	// Survey is nil if the BMC wasn't read, and Failure is nil unless that was tried.
	Survey  *bmc.Survey
	Failure *Failure
	// Begun holds the records of the hosts whose install has begun.
	Begun []Record
}

func (e LastSurvey) applyTo(s *Situation) {
	if e.Address != s.Host.BMC.Address.Text || !s.NeedsLastSurvey() {
		return
	}
	*s = s.noteRefusedLogin(e.Failure)
	if e.Survey != nil {
		s.BMC.Survey = e.Survey
	}
	// No consent covers a server that we have installed under another entry.
	s.BMC.Installed = CompareWithBegun(s.Host, s.BMC.Survey, e.Begun)
	s.Record.Withheld = s.mayBeInUse(e.Survey != nil) || len(s.BMC.Installed) > 0
}

// IsWithheld reports whether a host that is not, or no longer, to be installed is kept from the cluster.
func (s Situation) IsWithheld() bool {
	return s.Record.Withheld && (!s.Host.Install || s.Record.Left != "")
}

func (s Situation) whyWithheld() (finding.Cause, string) {
	switch survey := s.BMC.Survey; {
	case len(s.BMC.Installed) > 0:
		return CauseAlreadyInstalled, s.BMC.Installed[0].Message
	case s.Record.Begun():
		return CauseUncertain, "it may have been installed"
	case s.isWrongServer():
		return CauseWrongServer, "its BMC address leads to another server than its entry names"
	case survey != nil && survey.PoweredOn:
		return CausePoweredOn, "the server is on"
	case s.wasGivenUpAsMixedUp():
		return s.Record.Cause, "its server may be in use"
	default:
		return CausePoweredOn, "the server may be on"
	}
}

// WithheldWarning is empty unless the host is withheld.
func (s Situation) WithheldWarning() finding.Finding {
	if !s.IsWithheld() {
		return finding.Finding{}
	}
	cause, message := s.whyWithheld()
	if cause == CausePoweredOn && s.isRunningSpare() && !s.Fleet.Stopped {
		message += fmt.Sprintf(", so the cluster won't be given this host, which it would overwrite. If it is the "+
			"right one, power it off before the hand-off, or start again with --take-over %s", s.Host.Name)
	} else {
		message += ". The cluster is not given this host, since it would restart and overwrite the server. " +
			"Add it there once you know that it may"
	}
	return finding.Finding{Check: "power", Host: s.Host.Name, Severity: finding.Warning, Cause: cause, Message: message}
}

// showsServerInUse reports whether a host that is blocked for the cause may lead to a server that runs something.
func showsServerInUse(cause finding.Cause) bool {
	return slices.Contains([]finding.Cause{CausePoweredOn, CauseWrongServer, CauseUnproven, CauseListedTwice}, cause)
}
