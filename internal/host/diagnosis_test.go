package host

import (
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
)

func TestEachSilenceHasItsOwnDiagnosisAndASlowHostHasNone(t *testing.T) {
	kernel := Sighting{Milestone: ImageRead, Boot: true}
	for _, test := range []struct {
		path    bmc.BootPath
		seen    []Sighting
		strange []string
		healthy time.Duration
		want    string
	}{
		{bmc.VirtualMedia, nil, nil, 5 * time.Minute, "m0 was powered on 6 min ago, but its BMC has never asked for the ISO. Check that the BMC's network can reach http://192.0.2.5:6180."},
		{bmc.VirtualMedia, []Sighting{{Milestone: ImageRead}}, nil, 11 * time.Minute, "has not booted from it"},
		{bmc.VirtualMedia, []Sighting{kernel}, nil, 11 * time.Minute, "neither its root nor"},
		{bmc.VirtualMedia, []Sighting{kernel, {Milestone: RootFetched}}, nil, 5 * time.Minute, "never pulled the agent's image"},
		{bmc.VirtualMedia, []Sighting{kernel, {Milestone: AgentImagePulled}}, nil, 5 * time.Minute, "the agent has never called"},
		{bmc.VirtualMedia, []Sighting{kernel, {Milestone: AgentCalled}}, nil, 5 * time.Minute, "no inventory"},
		{bmc.UEFIHTTP, nil, nil, 11 * time.Minute, "HTTP boot is on"},
		{bmc.PXE, nil, nil, 11 * time.Minute, "no DHCP or boot request has come from " + testMAC},
		{bmc.PXE, nil, []string{"02:00:00:00:00:07"}, 11 * time.Minute, "make it the bootMACAddress: 02:00:00:00:00:07"},
		{bmc.PXE, []Sighting{{Milestone: DHCPLease}}, nil, 5 * time.Minute, "got a DHCP lease 6 min ago"},
		{bmc.PXE, []Sighting{{Milestone: BootScript}}, nil, 5 * time.Minute, "has not loaded the kernel"},
	} {
		s := booting(test.seen...)
		s.Host.BMC.Address.BootPath, s.Signs.StrangeMACs, s.Signs.ISOServer = test.path, test.strange, "http://192.0.2.5:6180"
		if s.Now = s.Now.Add(test.healthy); s.Diagnosis() != "" || Next(s).Reason == "" {
			t.Errorf("after %s, waiting for %q: %s", test.healthy, Next(s).Reason, s.Diagnosis())
		}
		if s.Now = s.Now.Add(time.Minute); !strings.Contains(s.Diagnosis(), test.want) {
			t.Errorf("want %q in %q", test.want, s.Diagnosis())
		}
	}
}

func TestABootLoopIsNamedAtOnceAndThenEnded(t *testing.T) {
	kernel := Sighting{Milestone: ImageRead, Boot: true}
	if got := booting(kernel, kernel).Diagnosis(); got != "" {
		t.Error(got)
	}
	if got := booting(kernel, kernel, kernel).Diagnosis(); !strings.Contains(got, "boot loop") {
		t.Error(got)
	}
	if step := Next(booting(kernel, kernel, kernel, kernel, kernel)); step.Action != Freeze || !strings.Contains(step.Reason, "5 times") {
		t.Errorf("%+v", step)
	}
}

func booting(seen ...Sighting) Situation {
	s := ready()
	s.Node.State, s.Node.Inspected, s.Node.AgentKnown = InspectWait, false, false
	for _, sighting := range seen {
		s.Signs.Timeline = s.Signs.Timeline.With(sighting, s.Now)
	}
	return s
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

func TestRepeatsAreNoProgress(t *testing.T) {
	timeline := Timeline{{Milestone: ImageRead, Bytes: 100}, {Milestone: DHCPLease}, {Milestone: AgentImagePulled, Bytes: 5 << 30}}
	for seen, want := range map[Sighting]bool{
		{Milestone: RootFetched}:                      true,
		{Milestone: ImageRead, Boot: true}:            true,
		{Milestone: ImageRead, Bytes: 1 << 20}:        true,
		{Milestone: ImageRead, Bytes: 2048}:           false,
		{Milestone: DHCPLease}:                        false,
		{Milestone: AgentImagePulled, Bytes: 1 << 20}: false,
	} {
		if timeline.IsProgress(seen) != want {
			t.Errorf("%+v: want %t", seen, want)
		}
	}
}
