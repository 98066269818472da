package host

import (
	"fmt"
	"time"

	"github.com/metalstrap/metalstrap/internal/finding"
)

// The causes of what is said about a server that we booted and won't install.
const (
	// CausePutBack is a server that has been returned to the state in which it was found.
	CausePutBack finding.Cause = "put-back"
	// CauseNotPutBack is a server that could not be returned to that state.
	CauseNotPutBack finding.Cause = "not-put-back"
)

// lastPutBackTimeout is how long a failing BMC may hold up the hand-off, or the end of an inspection.
const lastPutBackTimeout = 20 * time.Second

// mustPutBack reports whether a server that we booted won't be installed, and is still as we left it.
func (s Situation) mustPutBack() bool {
	record := s.Record
	switch {
	case record.Original == nil, record.Begun(), s.putBackFailed:
		return false
	case record.Original.Restored:
		return true
	case record.Left != "", s.Policy.InspectOnly && !record.PutBack && s.serverIsOurs():
		// Once Ironic has stopped, it can't be in the way, nor power the server on again afterwards.
		return s.Fleet.IronicStopped
	default:
		return record.PutBack || !s.serverIsOurs() || !s.Host.Install
	}
}

// PuttingBack returns the address of the BMC whose server is about to be put back, or nothing.
func (s Situation) PuttingBack() string {
	if !s.mustPutBack() {
		return ""
	}
	return s.Record.Original.BMC
}

// nextToPutBack takes the server away from Ironic first, so that it has one manager.
func (s Situation) nextToPutBack() Step {
	const what = "the server to be put back as it was found"
	hasNode := s.Node != nil && !s.Fleet.IronicStopped
	switch {
	case s.Record.BootedNode != "":
		return note(s.Record.startAgain())
	case s.isBackingOff():
		return s.waitFor(what)
	case hasNode && s.Node.Busy && s.since(s.Signs.BusySince) < s.busyLimit():
		return s.waitFor("Ironic to release the server")
	case hasNode && !s.Node.Busy:
		return s.discardNode()
	case s.Record.Original.Restored:
		return s.doAndWaitFor(PowerBackOn, what)
	default:
		return s.doAndWaitFor(PutBack, what)
	}
}

func (s Situation) afterPutBack(action Action) Situation {
	if original := *s.Record.Original; action == PutBack && original.State.PoweredOn {
		original.Restored = true
		s.Record.Original = &original
		return s
	}
	message := fmt.Sprintf("metalstrap had booted %s, and has put it back as it was found", s.Record.Original)
	s = s.tell(CausePutBack, message)
	s.Record.Original, s.Record.PutBack = nil, false
	return s
}

// afterFailedPutBack keeps the record's Original even when it gives up, so that the next run tries again.
func (s Situation) afterFailedPutBack(failure *Failure) Situation {
	timeout := s.Policy.BMCTimeout
	if s.Fleet.IronicStopped {
		timeout = min(timeout, lastPutBackTimeout)
	}
	if failure.Kind != RefusedLogin && failure.Kind != Permanent && s.troubleHasLasted() < timeout {
		s.Record = s.backOff()
		return s
	}
	s.putBackFailed = true
	return s.tell(CauseNotPutBack, fmt.Sprintf("metalstrap had booted %s, and can't put it back: %s. "+
		"Eject its virtual CD, and power it off or restart it", s.Record.Original, failure.Message))
}

func (s Situation) tell(cause finding.Cause, message string) Situation {
	s.Notice = finding.Finding{
		Check: "power", Host: s.Host.Name, Severity: finding.Warning, Cause: cause, Message: message,
	}
	s.Record = s.Record.recovered()
	if s.Record.PutBack && s.Record.Blocked != "" && cause == CausePutBack {
		s.Record.Blocked += ". It has been put back as it was found"
	}
	return s
}
