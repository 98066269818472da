package provision

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/journal"
)

// Snapshot is one host as it stood after its owner's last step. It is never changed.
type Snapshot struct {
	// Situation has the record as the journal has it, if that can't be written.
	host.Situation
	Phase host.Phase
	Since time.Time
	// WaitingFor is empty for a host that is at rest.
	WaitingFor   string
	WaitingSince time.Time
	Diagnosis    host.Diagnosis
	// Settled means that nothing more will be done, and that the journal says so.
	Settled      bool
	JournalError error
}

// CauseJournalUnwritable is a journal that can't be written, as on a full disk.
const CauseJournalUnwritable finding.Cause = "journal-unwritable"

// store puts the host into the journal if anything has changed but its counters of bytes and boots.
func (o *owner) store() {
	s, stored := o.situation, o.stored
	if !s.Host.Install && stored.ID == "" && s.Record.RefusedWith == "" && !s.Record.Withheld {
		return // Of a host that is only surveyed, only a refused password or a running server is worth remembering.
	}
	entry := journal.Entry{Record: s.Record, Phase: s.Phase(), Since: stored.Since, Timeline: s.Signs.Timeline}
	sameProgress := entry.Phase == stored.Phase && len(entry.Timeline) == len(stored.Timeline)
	if sameProgress && sameRecord(entry.Record, stored.Record) {
		o.journalError = nil
		return
	}
	if entry.Phase != stored.Phase {
		entry.Since = s.Clock.Now.UTC()
	}
	if o.busySince.CompareAndSwap(nil, new(time.Now())) {
		defer o.busySince.Store(nil)
	}
	o.journalError = o.fleet.options.Journal.Put(entry)
	if o.journalError == nil {
		o.stored = entry
		o.logStored(stored, entry)
	}
}

// sameRecord compares what the journal keeps.
func sameRecord(a, b host.Record) bool {
	a.Backoff, b.Backoff = host.Backoff{}, host.Backoff{}
	return reflect.DeepEqual(a, b)
}

func (o *owner) publish() {
	s, last := o.situation, o.snapshot.Load()
	if last == nil {
		last = &Snapshot{}
	}
	next := &Snapshot{
		Situation: s, Phase: s.Phase(), Since: last.Since, WaitingFor: o.waitingFor, WaitingSince: last.WaitingSince,
		Diagnosis: s.Diagnosis(), Settled: s.Settled() && o.action == nil, JournalError: o.journalError,
	}
	if o.journalError != nil {
		if o.stored.ID != "" {
			next.Record, next.Phase = o.stored.Record, o.stored.Phase
		}
		next.Settled, next.WaitingFor = false, "the journal to be writable"
		next.Diagnosis = host.Diagnosis{
			Cause:   CauseJournalUnwritable,
			Message: o.journalError.Error() + ". Nothing is done to the host until it can be recorded.",
		}
	} else if s.Settled() || next.Phase != last.Phase && o.waitingFor == last.WaitingFor {
		// A wait ends with its phase.
		o.waitingFor, next.WaitingFor = "", ""
	}
	if next.Phase == o.stored.Phase {
		next.Since = o.stored.Since
	} else if next.Phase != last.Phase {
		next.Since = s.Clock.Now.UTC()
	}
	if next.WaitingFor != last.WaitingFor || next.WaitingSince.IsZero() {
		next.WaitingSince = s.Clock.Now.UTC()
	}
	o.snapshot.Store(next)
	o.logNews(last, next)
	if next.Settled != last.Settled || next.Phase != last.Phase && next.Settled {
		signal(o.fleet.changed)
	}
}

func (o *owner) logNews(last, next *Snapshot) {
	if next.Diagnosis.Cause != last.Diagnosis.Cause && next.Diagnosis.Message != "" && next.Record.Trouble == "" {
		// The log names the host itself.
		o.log().Warn(strings.TrimPrefix(next.Diagnosis.Message, next.Host.Name+" "))
	}
	if last.Host.ID == "" {
		return // These warnings were logged by the run that found them.
	}
	known := last.Warnings()
	for _, warning := range next.Warnings() {
		switch {
		case slices.Contains(known, warning):
		case warning.Cause == host.CausePutBack && next.Policy.InspectOnly:
			o.log().Info("put back as it was found")
		default:
			o.log().Warn(warning.Message)
		}
	}
}

func (o *owner) logStored(before, after journal.Entry) {
	for _, passed := range after.Timeline {
		switch {
		case before.Timeline.Has(passed.Milestone):
		case passed.Milestone == host.DiskChosen:
			o.log().Info("chose the disk " + passed.Detail)
		case passed.Milestone == host.NodeJoined:
			o.log().Info("joined the cluster")
		default:
			o.log().Debug(string(passed.Milestone))
		}
	}
	switch {
	case after.Blocked != "" && before.Blocked == "":
		o.log().Error("blocked: " + after.Blocked)
	case after.Left != before.Left && after.Withheld:
		o.log().Warn("given up: " + after.Left)
	case after.Left != before.Left:
		o.log().Warn("left to the cluster, as a spare: " + after.Left)
	case after.Trouble != "" && after.Trouble != before.Trouble:
		o.log().Warn("trying again: " + after.Trouble)
	case after.Failures > before.Failures:
		o.log().Warn("trying again: " + after.LastFailure)
	case after.Phase == before.Phase, after.Phase == host.PhaseHandedOff, after.Blocked != "":
	case o.situation.Host.Install && !o.shared.ironicGone:
		o.log().Info(string(after.Phase))
	}
}
