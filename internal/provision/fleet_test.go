package provision

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/journal"
)

// hangingSite never answers.
type hangingSite struct {
	Site
	released chan struct{}
}

func (s hangingSite) Offer(host.Host) (Offer, error) {
	<-s.released
	return Offer{}, context.Canceled
}

func TestALoopThatStopsTurningIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opened, err := journal.Open(journal.Options{Folder: journal.Folder(t.TempDir())})
		if err == nil {
			err = opened.Commit()
		}
		if err != nil {
			t.Fatal(err)
		}
		defer opened.Close()
		fleet := NewFleet(Options{Hosts: hosts("m0/A/master"), Journal: opened, Log: zap.NewNop()})
		site := hangingSite{released: make(chan struct{})}
		defer close(site.released)
		go fleet.Run(t.Context(), nil, site, false)

		if time.Sleep(actionTimeout); fleet.Stuck() != "" {
			t.Error("a slow action counts as stuck")
		}
		if time.Sleep(2 * actionTimeout); fleet.Stuck() != "m0" {
			t.Error("the loop does not count as stuck")
		}
	})
}

func TestAWaitEndsWithItsPhase(t *testing.T) {
	opened, err := journal.Open(journal.Options{Folder: journal.Folder(t.TempDir())})
	if err == nil {
		err = opened.Commit()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	fleet := NewFleet(Options{Hosts: hosts("m0/A/master"), Journal: opened, Log: zap.NewNop()})
	r := fleet.runners[0]
	waitAfter := func(stage host.Stage) string {
		r.report("the inventory", "m0 is slow")
		situation := host.Situation{Host: r.host, Record: r.entry.Record}
		situation.Record.Stage = stage
		if err := r.store(situation); err != nil {
			t.Fatal(err)
		}
		return fleet.Views()[0].WaitingFor + fleet.Views()[0].Diagnosis
	}
	if waitAfter(host.Preparing) == "" {
		t.Error("the wait was lost within one phase")
	}
	if stale := waitAfter(host.Installing); stale != "" {
		t.Errorf("a host that is deploying still shows %q", stale)
	}
}
