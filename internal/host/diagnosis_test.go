package host

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
)

func TestEachSilenceHasItsOwnDiagnosisAndASlowHostHasNone(t *testing.T) {
	kernel := Reached{Milestone: ImageRead, Boot: true}
	at := func(milestone Milestone) Event { return Reached{Milestone: milestone} }
	for _, test := range []struct {
		path    bmc.BootPath
		seen    []Event
		strange []string
		minutes time.Duration
		cause   finding.Cause
		want    string
	}{
		{bmc.VirtualMedia, nil, nil, 5, CauseISONotRead, "6 min ago, but its BMC has never asked for the ISO"},
		{bmc.VirtualMedia, []Event{at(ImageRead)}, nil, 11, CauseISONotBooted, "has not booted from it"},
		{bmc.VirtualMedia, []Event{kernel}, nil, 11, CauseNoRoot, "neither its root nor"},
		{bmc.VirtualMedia, []Event{kernel, at(RootFetched)}, nil, 5, CauseNoAgentImage, "never pulled the agent's image"},
		{bmc.VirtualMedia, []Event{kernel, at(AgentImagePulled)}, nil, 5, CauseNoAgentCall, "the agent has never called"},
		{bmc.VirtualMedia, []Event{kernel, at(AgentCalled)}, nil, 5, CauseNoInventory, "no inventory"},
		{bmc.UEFIHTTP, nil, nil, 11, CauseISONotRead, "can reach http://192.0.2.5:6180."},
		{bmc.PXE, nil, nil, 11, CauseNoDHCP, "no DHCP or boot request has come from " + testMAC},
		{bmc.PXE, nil, []string{otherMAC}, 11, CauseNoDHCP, "make it the bootMACAddress: " + otherMAC},
		{bmc.PXE, []Event{at(DHCPLease)}, nil, 5, CauseNoBootScript, "got a DHCP lease 6 min ago"},
		{bmc.PXE, []Event{at(BootScript)}, nil, 5, CauseNoKernel, "has not loaded the kernel"},
	} {
		s := booting(test.seen...)
		s.Host.BMC.Address.BootPath = test.path
		s.Site = Site{StrangeMACs: test.strange, ISOServer: "http://192.0.2.5:6180"}
		start := s.Clock.Now
		s = passTime(s, test.minutes*time.Minute)
		if s.Diagnosis().Message != "" || Next(s).Reason == "" {
			t.Errorf("after %d min, waiting for %q: %s", test.minutes, Next(s).Reason, s.Diagnosis().Message)
		}
		got := passTime(s, time.Minute).Diagnosis()
		if got.Cause != test.cause || !strings.Contains(got.Message, test.want) || got.NextTry.Sub(start) != 30*time.Minute {
			t.Errorf("want %q in %+v", test.want, got)
		}
	}
}

func TestABootLoopIsNamedAtOnceAndEndsOnlyWithTheTimeout(t *testing.T) {
	kernel := Reached{Milestone: ImageRead, Boot: true, Bytes: 50 << 20}
	if got := booting(kernel, kernel).Diagnosis(); got.Message != "" {
		t.Error(got)
	}
	s := booting(slices.Repeat([]Event{kernel}, 9)...)
	if s.Diagnosis().Cause != CauseBootLoop || Next(s).Action != Wait {
		t.Errorf("nine reads of the kernel in a moment gave %q and %+v", Next(s).Action, s.Diagnosis())
	}
	if got := s.With(Reached{Milestone: AgentCalled}).Diagnosis(); got.Message != "" {
		t.Errorf("with its agent up: %s", got.Message)
	}
	for range 30 {
		s = passTime(s.With(kernel), time.Minute)
	}
	if step := Next(s); step.Action != PutInMaintenance || !strings.Contains(step.Reason, "39 times") {
		t.Errorf("%q: %s", step.Action, step.Reason)
	}
}

func TestASecondAttemptDoesNotShowTheFirstsDiagnosis(t *testing.T) {
	s := booting()
	stopped(&s)
	s = s.Take(Next(s))
	if s.Diagnosis().Message != "" || s.Record.LastFailure != "too slow" {
		t.Errorf("the diagnosis is %q, and the last failure %q", s.Diagnosis().Message, s.Record.LastFailure)
	}
}

func TestAWipeIsNamedOnlyWhenThereIsOne(t *testing.T) {
	for _, wipe := range []bool{false, true} {
		s := ready()
		s.Node.State, s.Policy.WipeAllDisks = Cleaning, wipe
		if reason := Next(s).Reason; strings.Contains(reason, "wipe") != wipe || (s.Phase() == PhaseCleaning) != wipe {
			t.Errorf("with wipe %t: %s, waiting for %s", wipe, s.Phase(), reason)
		}
	}
}

func TestAMissingNodeRepeatsTheHostsWarnings(t *testing.T) {
	record := Record{Name: "m0", Role: Master, Findings: []finding.Finding{{Severity: finding.Warning, Message: "no DNS"}}}
	if got := MissingNode(record, time.Hour, ready().Policy); !strings.Contains(got.Message, "no DNS") {
		t.Errorf("%+v", got)
	}
	record.Role = Worker
	if got := MissingNode(record, time.Hour, ready().Policy); got.Message != "" {
		t.Errorf("a worker that waits for the control plane is called stuck: %s", got.Message)
	}
}

func TestRepeatsAreNoProgress(t *testing.T) {
	timeline := Timeline{
		{Milestone: ImageRead, Bytes: 100}, {Milestone: DHCPLease}, {Milestone: AgentImagePulled, Bytes: 9 << 30},
	}
	for event, want := range map[Reached]bool{
		{Milestone: RootFetched}:                      true,
		{Milestone: ImageRead, Boot: true}:            true,
		{Milestone: ImageRead, Bytes: 1 << 20}:        true,
		{Milestone: ImageRead, Bytes: 2048}:           false,
		{Milestone: DHCPLease}:                        false,
		{Milestone: AgentImagePulled, Bytes: 1 << 20}: false,
	} {
		if timeline.IsProgress(event) != want {
			t.Errorf("%+v: want %t", event, want)
		}
	}
}

func TestMilestonesThatAreLearntLateTakeTheirPlace(t *testing.T) {
	s := passTime(booting(Reached{Milestone: RootFetched}), time.Second)
	var got []Milestone
	timeline := s.Take(Next(s)).Signs.Timeline
	for _, passed := range timeline {
		got = append(got, passed.Milestone)
	}
	inOrder := slices.IsSortedFunc(timeline, func(a, b Passed) int { return a.At.Compare(b.At) })
	if !slices.Equal(got, []Milestone{BMCVerified, MediaAttached, PoweredOn, RootFetched}) || !inOrder {
		t.Errorf("%+v", timeline)
	}
}
