package provision

import (
	"reflect"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/journal"
)

// store puts the situation's record into the journal, if anything has changed. Only then does it count.
func (r *runner) store(s host.Situation) error {
	before := r.entry
	entry := journal.Entry{Record: s.Record, Phase: s.Phase(), Since: before.Since}
	if entry.Phase != before.Phase {
		entry.Since = s.Now.UTC()
	}
	r.share(func() {
		for _, passed := range s.Milestones() {
			r.signs.Timeline = r.signs.Timeline.With(passed, s.Now)
		}
		entry.Timeline = r.signs.Timeline
	})
	if !reflect.DeepEqual(entry, r.fleet.Journal.Entry(entry.ID)) {
		if err := r.fleet.Journal.Put(entry); err != nil {
			return err
		}
	}
	r.share(func() {
		if r.entry = entry; entry.Phase != before.Phase {
			r.waitingFor, r.diagnosis = "", ""
		}
	})
	r.logChanges(before, entry)
	if entry.Finished() || entry.Blocked != "" {
		signal(r.fleet.changed)
	}
	return nil
}

// storeOrReport says whether the record is stored. If it isn't, nothing may be done.
func (r *runner) storeOrReport(s host.Situation) bool {
	err := r.store(s)
	if err != nil {
		r.report("the journal to be writable", err.Error()+". Nothing is done to the host until it can be recorded.")
	} else if s.Record.Finished() {
		r.site.Withdraw(s.Host.BootMAC)
	}
	return err == nil
}

func (r *runner) report(waitingFor, diagnosis string) {
	if diagnosis != "" && r.diagnosis == "" {
		r.log().Warn(strings.TrimPrefix(diagnosis, r.host.Name+" ")) // the log names the host itself
	}
	r.share(func() { r.waitingFor, r.diagnosis = waitingFor, diagnosis })
}

func (r *runner) logChanges(before, after journal.Entry) {
	for _, event := range after.Timeline {
		if !slices.ContainsFunc(before.Timeline, func(old host.Event) bool { return old.Milestone == event.Milestone }) {
			r.logMilestone(event)
		}
	}
	switch {
	case after.Blocked != "" && after.Blocked != before.Blocked:
		r.log().Error("blocked: " + after.Blocked)
	case after.Trouble != "" && after.Trouble != before.Trouble:
		r.log().Warn("trying again: " + after.Trouble)
	case after.Phase != before.Phase && after.Phase != host.PhaseHandedOff:
		r.log().Info(string(after.Phase))
	}
}

func (r *runner) logMilestone(event host.Event) {
	switch event.Milestone {
	case host.DiskChosen:
		r.log().Info("chose the disk " + event.Detail)
	case host.NodeJoined:
		r.log().Info("joined the cluster")
	default:
		r.log().Debug(string(event.Milestone))
	}
}

func (r *runner) log() *zap.Logger { return r.fleet.Log.Named(r.host.Name) }
