package host

import (
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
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

func lastSurvey(s Situation, survey *bmc.Survey, begun ...Record) Situation {
	return s.With(LastSurvey{Address: s.Host.BMC.Address.Text, Survey: survey, Begun: begun})
}

func TestTheLastSurveyDecidesWhetherTheClusterGetsASpare(t *testing.T) {
	unknown, installed := testSurvey(false), testSurvey(true)
	unknown.PowerUnknown, installed.System.UUID = true, "u"
	consent := func(s *Situation) { s.Policy.TakeOver = []string{AllHosts} }
	wasOn := func(s *Situation) { s.Record = s.blockAsPoweredOn() }
	wrong := func(s *Situation) { s.Record = s.wrongServer(CauseWrongServer, "it has another MAC") }
	swapped := func(s *Situation) {
		*s = s.afterCompare([]finding.Finding{{Check: CheckBootMAC, Severity: finding.Error, Message: "swapped"}})
	}
	retried := func(s *Situation) { *s = s.Retry(Retry{}).afterCompare(nil) }
	corrected := func(s *Situation) {
		h := s.Host
		h.BMC.Address.Text += "0"
		*s = s.WithEntry(h, Fingerprints{Identity: "other", Account: "other"})
	}
	for name, test := range map[string]struct {
		// before is what the host came to while it was to be installed.
		before []change
		survey *bmc.Survey
		// warning is empty if the cluster must get the host.
		warning string
	}{
		"off":                         {nil, testSurvey(false), ""},
		"never heard of":              {nil, nil, ""},
		"powered on since":            {nil, testSurvey(true), "the server is on"},
		"on, with consent":            {[]change{consent}, testSurvey(true), ""},
		"of unknown power":            {nil, unknown, "the server may be on"},
		"an installed host's alias":   {[]change{consent}, installed, "w9 was installed through"},
		"was on, and is silent":       {[]change{wasOn}, nil, "the server may be on"},
		"was on, and is off":          {[]change{wasOn}, testSurvey(false), ""},
		"was swapped, and silent":     {[]change{swapped}, nil, "not given this host"},
		"the wrong server":            {[]change{wrong}, testSurvey(false), "leads to another server"},
		"wrong, and retried":          {[]change{wrong, retried}, testSurvey(false), "leads to another server"},
		"was on, and has consent now": {[]change{wasOn, consent}, nil, ""},
		"wrong, but corrected":        {[]change{wrong, corrected}, nil, ""},
	} {
		s := ready()
		for _, change := range append([]change{untouched, worker}, test.before...) {
			change(&s)
		}
		// The daemon is restarted without --workers, with the masters installed.
		s.Host.Install, s.Fleet.Stopped = false, true
		s = s.WithEntry(s.Host, s.Fingerprints).Resume(false)
		s.BMC = BMCChecks{}
		s = lastSurvey(s, test.survey, Record{ID: "w9", Name: "w9", Stage: Deployed, SystemID: "u"})
		warning := s.WithheldWarning().Message
		if s.Record.Withheld != (test.warning != "") || !strings.Contains(warning, test.warning) {
			t.Errorf("%s: withheld is %t, with the warning %q", name, s.Record.Withheld, warning)
		}
	}
}

func TestTheLastSurveyAlsoJudgesAWorkerThatWasGivenUp(t *testing.T) {
	givenUp := func(cause finding.Cause) Situation {
		s := ready()
		for _, change := range []change{untouched, worker, late} {
			change(&s)
		}
		s.Record = s.Record.block(cause, "why")
		return s.Take(Next(s))
	}
	for cause, withheldIfOff := range map[finding.Cause]bool{
		CauseDiskChoice: false, CausePoweredOn: false, CauseListedTwice: true,
	} {
		off, on := lastSurvey(givenUp(cause), testSurvey(false)), lastSurvey(givenUp(cause), testSurvey(true))
		if off.IsWithheld() != withheldIfOff || !on.IsWithheld() || len(on.Warnings()) != 1 {
			t.Errorf("%s: withheld if off: %t; if on, it warns of %v", cause, off.IsWithheld(), on.Warnings())
		}
	}
}

func TestARestartAfterTheGraceKeepsWhatWasKnownOfABlockedWorker(t *testing.T) {
	s := ready()
	untouched(&s)
	worker(&s)
	s.Record, s.BMC = s.blockAsPoweredOn(), BMCChecks{}
	s = s.Resume(false)
	late(&s)
	s = s.Take(Next(s))
	if !strings.Contains(s.Record.Left, "is on") || !lastSurvey(s, nil).IsWithheld() {
		t.Errorf("%+v", s.Record)
	}
	if lastSurvey(s, testSurvey(false)).IsWithheld() {
		t.Error("powering it off makes no difference")
	}
}

func TestABootDisprovesThatTheServerIsWrong(t *testing.T) {
	s := ready()
	s.Record.WrongWith, s.Record.Withheld = s.Fingerprints.Identity, true
	if record := Next(s).Record; record.WrongWith != "" || record.Withheld {
		t.Errorf("%+v", record)
	}
}
