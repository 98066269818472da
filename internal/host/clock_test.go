package host

import (
	"testing"
	"time"
)

func writing() Situation {
	s := ready()
	s.Record.Stage, s.Node.State = Installing, DeployWait
	return s
}

func looked(s Situation) Situation { return s.After(Outcome{Action: Look, Node: s.Node}) }

func TestTheClockPausesWheneverTheHostCannotBeObserved(t *testing.T) {
	for name, blind := range map[string]func(Situation) Situation{
		"the daemon is paused": func(s Situation) Situation { return s.Tick(s.Clock.Now.Add(time.Hour), true) },
		"Ironic is down": func(s Situation) Situation {
			return passTime(s.After(Outcome{Action: Look, Failure: &Failure{Message: "Ironic to answer"}}), time.Hour)
		},
		"the journal can't be written": func(s Situation) Situation {
			for range 3600 {
				s = s.Tick(s.Clock.Now.Add(time.Second), false)
			}
			return s
		},
		"the VIP has left": func(s Situation) Situation {
			noVIP(&s)
			s = passTime(s, time.Hour)
			s.Site.Lacking = ""
			return s
		},
	} {
		s := looked(blind(passTime(writing(), 4*time.Minute)))
		if step := Next(s); step.Action != Wait {
			t.Errorf("%s: an hour of that led to %q: %s", name, step.Action, step.Reason)
		}
		// The four minutes before it still count.
		if step := Next(passTime(s, time.Minute)); step.Action != PutInMaintenance {
			t.Errorf("%s: the timeout started anew", name)
		}
	}
}

func TestATimeoutEndsOnAnIronicThatFailsEveryOtherLook(t *testing.T) {
	s := writing()
	for range 300 {
		s = passTime(s.After(Outcome{Action: Look, Failure: &Failure{Message: "Ironic to answer"}}), time.Second)
		s = passTime(looked(s), time.Second)
	}
	if step := Next(s); step.Action != PutInMaintenance {
		t.Errorf("got %q after %s of silence", step.Action, s.Clock.Observed)
	}
}
