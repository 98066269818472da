package usecase

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/status"
)

func TestInstallIsFinishedOnlyForThisClusterAndThisRun(t *testing.T) {
	const refused resumePoint = -1
	reinstalled := func(f *installFacts) { f.reinstall, f.record.Reinstall = true, &reinstallConsent{Replaces: "old"} }
	for name, c := range map[string]struct {
		change func(*installFacts)
		want   resumePoint
	}{
		"nothing has changed":           {func(*installFacts) {}, finished},
		"new Ignition configs":          {func(f *installFacts) { f.infraID = "lab-other" }, fromTheChecks},
		"the journal is gone":           {func(f *installFacts) { f.state = journal.State{} }, fromTheChecks},
		"installed again by other ways": {func(f *installFacts) { f.state.InstallID = "later" }, fromTheWaits},
		"a later VM":                    {func(f *installFacts) { f.vmHasHosts = true }, fromTheVM},
		"half destroyed":                {func(f *installFacts) { f.record.Destroy = &destroyProgress{} }, refused},
		"a first --reinstall":           {func(f *installFacts) { f.reinstall = true }, fromTheChecksAgain},
		"the same --reinstall":          {reinstalled, refused},
		"a --reinstall in its waits": {func(f *installFacts) {
			reinstalled(f)
			f.record.Stages = nil
		}, fromTheWaits},
		"a --reinstall not yet begun": {
			func(f *installFacts) { f.reinstall, f.record.Reinstall = true, &reinstallConsent{Replaces: "this"} },
			fromTheChecksAgain,
		},
	} {
		f := installFacts{
			infraID: "lab-x",
			record:  installRecord{InstallID: "this", Stages: map[Stage]span{StageCluster: {Ended: time.Now()}}},
			state: journal.State{
				InstallID: "this", Cluster: journal.Cluster{InfraID: "lab-x"}, HandedOff: true,
				Hosts: map[host.ID]journal.Entry{"m0": {Record: host.Record{Stage: host.Adopted}}},
			},
		}
		c.change(&f)
		got, err := f.resumePoint()
		if err != nil {
			got = refused
		}
		if got != c.want {
			t.Errorf("%s: got %d and %v, want %d", name, got, err, c.want)
		}
	}
}

// statusByMinute gives the status for the time since it began. One with no phase means that the daemon is unreachable.
type statusByMinute struct {
	began time.Time
	at    func(minute int) status.Status
}

func (s statusByMinute) status(context.Context) (status.Status, error) {
	current := s.at(int(time.Since(s.began).Minutes()))
	if current.Phase == "" {
		return current, status.ErrUnreachable
	}
	return current, nil
}

func (statusByMinute) lastStatus() (status.Status, bool) { return status.Status{}, false }
func (statusByMinute) whereToLook() string               { return "Look at the console." }

type quietDisplay struct{ InstallDisplay }

func (quietDisplay) Update(status.Status) error { return nil }
func (quietDisplay) Unreachable(error, string)  {}
func (quietDisplay) Say(string)                 {}

func TestInstallWaitsForAPersonButNotForEver(t *testing.T) {
	blocked := status.Status{Phase: status.Provisioning, Hosts: []status.Host{{Name: "m0", Phase: host.PhaseBlocked}}}
	noAPI := status.Status{Phase: status.HandingOff, Diagnosis: "no API"}
	for name, c := range map[string]struct {
		at      func(minute int) status.Status
		minutes int
		failure string
	}{
		"blocked":     {func(int) status.Status { return blocked }, 30, "blocked: m0"},
		"silent":      {func(int) status.Status { return status.Status{} }, 60, "Look at the console"},
		"no API ever": {func(int) status.Status { return noAPI }, 30, "API"},
		"retried twice": {func(minute int) status.Status {
			return []status.Status{blocked, {Phase: status.Provisioning}, blocked, {Phase: status.Done}}[minute/25]
		}, 75, "<nil>"},
	} {
		synctest.Test(t, func(t *testing.T) {
			source := statusByMinute{time.Now(), c.at}
			_, err := watchHosts(t.Context(), source, quietDisplay{}, 30*time.Minute)
			minutes := int(time.Since(source.began).Minutes())
			if minutes != c.minutes || !strings.Contains(fmt.Sprint(err), c.failure) {
				t.Errorf("%s: %v, after %d minutes", name, err, minutes)
			}
		})
	}
}
