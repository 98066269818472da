package host

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/probe"
)

func TestOnlyACorrectedHintSparesABoot(t *testing.T) {
	s := ready()
	right := s.Host.Hints
	s.Host.Hints = &Hints{DeviceName: "/dev/sdz"}
	s = s.Take(Next(s))
	if got := s.Retry(Retry{}).Record; got.Blocked != "" || got.Attempt != 1 {
		t.Errorf("with the same hint the disks must have changed, which needs a new inventory: %+v", got)
	}
	s.Host.Hints = right
	if step := Next(s.Retry(Retry{})); step.Action != Install || step.Record.Attempt != 0 {
		t.Errorf("a corrected hint gave %q in attempt %d", step.Action, step.Record.Attempt)
	}
}

func TestARestartNeverMakesAnUncertainHostCertain(t *testing.T) {
	s := ready()
	s.Record.Stage = Written
	s.Record = s.Record.block(CauseIronicFailed, "the BMC fails")
	if got := s.Resume(true).Record; !strings.Contains(got.Blocked, "--installed") || len(got.Remedies()) != 2 {
		t.Errorf("a written host, which the user may have booted since, was unblocked: %+v", got)
	}
}

func TestCheckRetry(t *testing.T) {
	uncertain := func(s *Situation) { s.Record = s.uncertain("lost").Record }
	ending := func(s *Situation) { s.Fleet.Stopped = true }
	for _, test := range []struct {
		changes  []change
		decision Decision
		want     string
	}{
		{nil, NoDecision, "<nil>"},
		{nil, "maybe", "is neither"},
		{nil, Installed, "isn't one"},
		{[]change{stage(Installing)}, NoDecision, "is being installed"},
		{[]change{uncertain}, NoDecision, "pass --installed or --reinstall"},
		{[]change{uncertain}, Installed, "<nil>"},
		{[]change{stage(Deployed)}, NoDecision, "unless you pass --reinstall"},
		{[]change{stage(Deployed)}, Reinstall, "<nil>"},
		{[]change{stage(Deployed), ending}, Reinstall, "replace it through the cluster"},
		{[]change{ending}, NoDecision, "the daemon is ending"},
		{[]change{func(s *Situation) { s.Host.Install = false }}, NoDecision, "left to the cluster"},
	} {
		s := ready()
		for _, change := range test.changes {
			change(&s)
		}
		if got := fmt.Sprint(s.CheckRetry(Retry{Decision: test.decision})); !strings.Contains(got, test.want) {
			t.Errorf("want %q, got %q", test.want, got)
		}
	}
}

func TestConsentToTakeOverIsForOneServer(t *testing.T) {
	isBlocked := func(s Situation) bool {
		s = s.After(Outcome{Action: Survey, Survey: testSurvey(true)})
		return s.After(Outcome{Action: Compare}).Record.Cause == CausePoweredOn
	}
	s := unstarted()
	if !isBlocked(s) || !isBlocked(s.Retry(Retry{})) {
		t.Error("a server that is on passed without consent")
	}
	s = s.Retry(Retry{TakeOver: true})
	if isBlocked(s) {
		t.Error("consent was not heard")
	}
	s.Host.BMC.Address.Text = "redfish://192.0.2.10"
	if !isBlocked(s) {
		t.Error("consent went with the entry to another server")
	}
}

// withOldSystem is a host whose other disk holds a filesystem labelled boot.
func withOldSystem() Situation {
	s := ready()
	s.Record.Probe = &probe.Report{BootID: "first", Disks: []probe.Disk{
		{Name: "/dev/sda", SerialNumbers: []string{"A1"}, HasBootLabel: true},
		{Name: "/dev/sdb", SerialNumbers: []string{"B2"}},
	}}
	s.Readiness = func(record Record, wiped []string) []finding.Finding {
		if len(wiped) > 0 {
			return nil
		}
		return []finding.Finding{{Severity: finding.Error, Cause: "old", Message: "an old system"}}
	}
	return s.Take(Next(s))
}

func TestOneDiskIsWipedInTheSameBootAndBeforeTheInstall(t *testing.T) {
	s := withOldSystem()
	if got := fmt.Sprint(s.Record.Remedies()); !strings.Contains(got, "[--wipe A1]") {
		t.Errorf("the remedies are %s", got)
	}
	s = s.Retry(Retry{Wipes: []string{"sda"}})
	s = s.Take(Next(s))
	request := s.ProbeRequest()
	if request == nil || len(request.Wipe) != 1 || request.Wipe[0].Name != "/dev/sda" || Next(s).Action != Wait {
		t.Fatalf("the probe is asked %+v, and then comes %q", request, Next(s).Action)
	}
	if got := Next(passTime(s, probeTimeout)).Record; got.Cause != CauseWipeFailed {
		t.Errorf("with no answer: %+v", got)
	}
	answer := *s.Record.Probe
	answer.Sequence, answer.Disks[0].Wiped = 1, true
	s = s.With(ProbeReported{&answer})
	if step := Next(s.Take(Next(s))); step.Action != Install || step.Record.Attempt != 0 {
		t.Errorf("got %q in attempt %d", step.Action, step.Record.Attempt)
	}
}

func TestARetryTakesBackADiskThatTheFlagMistyped(t *testing.T) {
	s := withOldSystem()
	s.Policy.Wipes = []Wipe{{Host: s.Host.Name, Disk: "mistyped"}}
	s.Record = s.Record.unblocked()
	if s = s.Take(Next(s)); s.Record.Cause != CauseWipeDisk {
		t.Fatalf("the record is %+v", s.Record)
	}
	s = s.Retry(Retry{Wipes: []string{"A1"}})
	if record := Next(s).Record; record.Request == nil || len(record.Request.Wipe) != 1 {
		t.Errorf("after the retry it is %+v", record)
	}
}

func TestAKernelNameGivenToWipeKeepsItsDiskWhenNamesMove(t *testing.T) {
	s := withOldSystem().Retry(Retry{Wipes: []string{"sda"}})
	s = s.Take(Next(s))
	s.Record.Request = nil
	s.Record.Probe = &probe.Report{BootID: "second", Disks: []probe.Disk{
		{Name: "/dev/sda", SerialNumbers: []string{"C3"}},
		{Name: "/dev/sdc", SerialNumbers: []string{"A1"}},
	}}
	if request := Next(s).Record.Request; request == nil || request.Wipe[0].Name != "/dev/sdc" {
		t.Errorf("the probe is asked %+v", request)
	}
}

func TestAPlainRetryAsksTheProbeAgainBeforeItCostsABoot(t *testing.T) {
	s := withOldSystem().Retry(Retry{})
	if request := s.ProbeRequest(); request == nil || len(request.Wipe) > 0 || Next(s).Record.Attempt != 0 {
		t.Errorf("the probe is asked %+v", request)
	}
	if got := Next(passTime(s, time.Minute)).Record; got.Attempt != 1 || got.Blocked != "" {
		t.Errorf("with no answer: %+v", got)
	}
}

func TestStrictMakesAWarningBlock(t *testing.T) {
	s := ready()
	s.Readiness = func(Record, []string) []finding.Finding {
		return []finding.Finding{{Check: "dns", Severity: finding.Warning, Cause: "no-dns", Message: "no DNS"}}
	}
	if step := Next(s); step.Action != Install || len(s.Take(step).Warnings()) != 1 {
		t.Errorf("got %q, with %+v", step.Action, step.Record.Findings)
	}
	s.Policy.Strict = true
	if got := Next(s).Record; got.Cause != "no-dns" || !strings.Contains(got.Blocked, "--strict") {
		t.Errorf("%+v", got)
	}
}
