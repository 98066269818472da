package host

import (
	"testing"
	"time"
)

func TestARunningSpareIsReadAgainUnlessThereIsConsent(t *testing.T) {
	surveyed := func(s Situation, poweredOn bool) Situation {
		return s.After(Outcome{Action: Survey, Survey: testSurvey(poweredOn)})
	}
	spare := ready()
	untouched(&spare)
	spare.Host.Role, spare.Host.Install = Worker, false

	running := surveyed(spare, true)
	if !running.Record.Withheld || len(running.Warnings()) != 1 || Next(running).Action != Wait {
		t.Fatalf("it warns of %v, and goes on with %s", running.Warnings(), Next(running).Action)
	}
	later := passTime(running, time.Minute)
	if Next(later).Action != Survey || surveyed(later, false).Record.Withheld {
		t.Error("powering it off makes no difference")
	}
	if !later.After(Outcome{Action: Survey, Failure: &Failure{}}).Record.Withheld {
		t.Error("a BMC that has gone silent is taken for a server that is off")
	}
	spare.Policy.TakeOver = []string{spare.Host.Name}
	if s := surveyed(spare, true); s.Record.Withheld || !s.Settled() {
		t.Error("--take-over makes no difference")
	}
}
