package host

import (
	"slices"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/probe"
)

// bondOfNamedPorts gives the boot MAC to whichever server boots.
type bondOfNamedPorts struct{}

func (bondOfNamedPorts) HasMAC([]NIC, string) bool  { return false }
func (bondOfNamedPorts) AssignsMAC(mac string) bool { return mac == testMAC }
func (bondOfNamedPorts) CheckNICs([]NIC) error      { return nil }

func TestOnlyWhatOurImageCannotHaveAssignedProvesWhichServerItIs(t *testing.T) {
	bond := func(s *Situation) { s.Network = bondOfNamedPorts{} }
	pxe := func(s *Situation) { s.Host.BMC.Address.BootPath = bmc.PXE }
	listed := func(mac string) change { return func(s *Situation) { s.BMC.Survey.NICs = []bmc.NIC{{MAC: mac}} } }
	serial := func(serial string) change {
		return func(s *Situation) { s.Record.Inventory.System.SerialNumber = serial }
	}
	permanent := func(mac string) change {
		return func(s *Situation) { s.Record.Probe = &probe.Report{Links: []probe.Link{{PermanentMAC: mac}}} }
	}
	twice := func(s *Situation) {
		s.Record.Inventory.NICs = append(s.Record.Inventory.NICs, NIC{MAC: otherMAC})
		s.Fleet.BootMACs = map[string]string{testMAC: "m0", otherMAC: "w0"}
	}
	runStepTests(t, []stepTest{
		{"another MAC", []change{func(s *Situation) { s.Host.BootMAC = otherMAC }}, Wait, Preparing, 1, CauseWrongServer},
		{"assigned", []change{bond}, Wait, Preparing, 1, CauseUnproven},
		{"assigned, the BMC's own serial", []change{bond, serial("S1")}, Wait, Preparing, 1, CauseUnproven},
		{"assigned, the BMC lists another", []change{bond, listed(otherMAC)}, Wait, Preparing, 1, CauseUnproven},
		{"assigned, the BMC lists it", []change{bond, listed(testMAC)}, Install, Installing, 0, ""},
		{"assigned, and permanent", []change{bond, permanent(testMAC)}, Install, Installing, 0, ""},
		{"assigned, another is permanent", []change{bond, permanent(otherMAC)}, Wait, Preparing, 1, CauseWrongServer},
		{"assigned, but the firmware used it", []change{bond, pxe}, Install, Installing, 0, ""},
		{"by PXE from an add-in card", []change{pxe, listed(otherMAC), serial("S1")}, Install, Installing, 0, ""},
		{"by PXE, not the BMC's", []change{pxe, listed(otherMAC), serial("S2")}, Wait, Preparing, 1, CauseWrongServer},
		{"two entries", []change{twice}, Wait, Preparing, 0, CauseListedTwice},
	})
}

// actionsUntilSettled plays a BMC and an Ironic that do what they are asked.
func actionsUntilSettled(t *testing.T, s Situation) (Situation, []Action) {
	t.Helper()
	var actions []Action
	for !s.Settled() {
		step := Next(s)
		s = s.Take(step)
		if len(actions) > 20 {
			t.Fatalf("it goes on and on: %q", actions)
		}
		node := s.Node
		switch step.Action {
		case Wait:
			continue
		case PutInMaintenance:
			node.InMaintenance = true
		case Remove:
			s.Node = nil
		}
		s = s.After(Outcome{Action: step.Action, Node: s.Node})
		actions = append(actions, step.Action)
	}
	return s, slices.DeleteFunc(actions, func(action Action) bool { return action == Look })
}

func TestAWrongServerIsPutBackAndStaysBlockedUntilItsEntryChanges(t *testing.T) {
	for wasOn, want := range map[bool][]Action{
		false: {PutInMaintenance, Remove, PutBack},
		true:  {PutInMaintenance, Remove, PutBack, PowerBackOn},
	} {
		s := ready()
		s.Host.BootMAC, s.Record.Original.State.PoweredOn = otherMAC, wasOn
		s = s.Take(Next(s))
		if s.Phase() == PhaseBlocked {
			t.Error("it shows as blocked before it is put back")
		}
		s, actions := actionsUntilSettled(t, s)
		if !slices.Equal(actions, want) || s.Record.Booted() || !strings.Contains(s.Record.Blocked, "has been put back") {
			t.Errorf("%q left %+v", actions, s.Record)
		}
		if s.Resume(true).Record.Blocked == "" {
			t.Error("a restart would boot the wrong server again")
		}
		s.Fingerprints.Identity = "corrected"
		if s.Resume(false).Record.Blocked != "" {
			t.Error("a restart with a corrected entry leaves it blocked")
		}
	}
}

func TestAServerIsPutBackWhenItsEntryLeadsElsewhere(t *testing.T) {
	s := booting()
	corrected := s.Host
	corrected.BMC.Address.Text = "redfish://192.0.2.10"
	s = s.WithEntry(corrected, Fingerprints{Settings: "g", Account: "b"})
	if s.PuttingBack() != testBMC {
		t.Fatalf("putting back %q", s.PuttingBack())
	}
	s.Node = nil
	s = s.Take(Next(s))
	s = s.After(Outcome{Action: PutBack, Failure: &Failure{Kind: RefusedLogin, Message: "refused"}})
	if warnings := s.Warnings(); len(warnings) != 1 || warnings[0].Cause != CauseNotPutBack || Next(s).Action != Survey {
		t.Errorf("after a refused login: %q, with %+v", Next(s).Action, warnings)
	}
}

func TestNoAddressMayLeadToAServerWhoseInstallHasBegun(t *testing.T) {
	s := ready()
	s.BMC.Survey.System.UUID, s.BMC.Survey.System.SerialNumber = "u", "S1"
	for other, want := range map[*Record]int{
		{ID: "m1", Stage: Deployed, BMC: testBMC}:                      1,
		{ID: "m1", Stage: Installing, SystemID: "u"}:                   1,
		{ID: "m1", Stage: Deployed, SystemID: "u", SerialNumber: "S1"}: 1,
		{ID: "m1", Stage: Deployed, SystemID: "u", SerialNumber: "S2"}: 0,
		{ID: "m1", Stage: Deployed, SystemID: "v"}:                     0,
		{ID: "m0", Stage: Deployed, BMC: testBMC}:                      0,
	} {
		if got := CompareWithBegun(s.Host, s.BMC.Survey, []Record{*other}); len(got) != want {
			t.Errorf("beside %+v: %+v", other, got)
		}
	}
}

func TestConsentForAServerEndsWhenItProvesToBeAnother(t *testing.T) {
	s := ready()
	s.Record.TakeOver, s.Host.BootMAC = testBMC, "52:54:00:00:00:99"
	if record := s.judgeIdentity(); record.Cause != CauseWrongServer || record.TakeOver != "" {
		t.Errorf("the record is %+v", record)
	}
}
