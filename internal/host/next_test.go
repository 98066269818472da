package host

import (
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/internal/finding"
)

type change = func(*Situation)

func state(state NodeState) change { return func(s *Situation) { s.Node.State = state } }
func stage(stage Stage) change     { return func(s *Situation) { s.Record.Stage = stage } }
func silent(d time.Duration) change {
	return func(s *Situation) { *s = passTime(*s, d) }
}

func failure(state NodeState, kind FailureKind, step DeployStep) change {
	return func(s *Situation) {
		s.Node.State, s.Node.ErrorKind, s.Node.Step, s.Node.Error = state, kind, step, "the error"
	}
}

func noNode(s *Situation)  { s.Node = nil }
func noAgent(s *Situation) { s.Node.AgentKnown = false }
func busy(s *Situation)    { s.Node.Busy = true }
func wipeAll(s *Situation) { s.Policy.WipeAllDisks = true }
func noVIP(s *Situation)   { s.Site.Lacking = "the VIP" }
func worker(s *Situation)  { s.Host.Role = Worker }
func late(s *Situation)    { s.Fleet.Grace = AfterGrace }
func on(s *Situation)      { s.BMC.Survey = testSurvey(true) }

func stopped(s *Situation) {
	s.Node.InMaintenance, s.Node.MaintenanceReason = true, joinCause(CauseAgentSilent, "too slow")
}

func waiting(s *Situation) { *s = booting() }

// untouched is a host whose server we have never booted.
func untouched(s *Situation) {
	s.Node.Inspected, s.Node.AgentKnown, s.Node.PoweredOn = false, false, false
	s.Record.Original, s.Record.BootedNode, s.Record.InventoryOf = nil, "", ""
}

type stepTest struct {
	name    string
	changes []change
	action  Action
	stage   Stage
	attempt int
	// cause is that of the block, or empty if the host must not be blocked.
	cause finding.Cause
}

func runStepTests(t *testing.T, tests []stepTest) {
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			s := ready()
			for _, change := range test.changes {
				change(&s)
			}
			step := Next(s)
			got, cause := step.Record, finding.Cause("")
			if got.Blocked != "" {
				cause = got.Cause
			}
			if step.Action != test.action || got.Stage != test.stage || got.Attempt != test.attempt || cause != test.cause {
				t.Errorf("got %q, stage %s, attempt %d, blocked %q (%s)", step.Action, got.Stage, got.Attempt, got.Blocked, cause)
			}
		})
	}
}

func TestNextUpToTheBoot(t *testing.T) {
	takeOver := func(s *Situation) { s.Policy.TakeOver = []string{"m0"} }
	unsurveyed := func(s *Situation) { s.BMC.Survey = nil }
	runStepTests(t, []stepTest{
		{"at the start", []change{func(s *Situation) { *s = unstarted() }}, Survey, Preparing, 0, ""},
		{"surveyed", []change{func(s *Situation) { s.BMC.Compared = false }}, Compare, Preparing, 0, ""},
		{"an old look", []change{func(s *Situation) { s.NodeIsFresh = false }}, Look, Preparing, 0, ""},
		{"not ours to install", []change{untouched, func(s *Situation) { s.Host.Install = false }}, Wait, Preparing, 0, ""},
		{"no turn", []change{untouched, noNode, func(s *Situation) { s.Fleet.HasTurn = false }}, Wait, Preparing, 0, ""},
		{"no node", []change{untouched, noNode}, Enroll, Preparing, 0, ""},
		{"enrolled", []change{untouched, state(Enrolled)}, Verify, Preparing, 0, ""},
		{"verified", []change{untouched, state(Manageable)}, Inspect, Preparing, 0, ""},
		{"verified, no VIP", []change{untouched, state(Manageable), noVIP}, Wait, Preparing, 0, ""},
		{
			"verified, no images",
			[]change{untouched, state(Manageable), func(s *Situation) { s.Signs.ImagesFor = "" }},
			BuildImages, Preparing, 0, "",
		},
		{"an old survey", []change{untouched, state(Manageable), silent(2 * time.Minute)}, Survey, Preparing, 0, ""},
		{"on, before verifying", []change{untouched, state(Enrolled), on}, Wait, Preparing, 0, CausePoweredOn},
		{"on, before booting", []change{untouched, state(Manageable), on}, Wait, Preparing, 0, CausePoweredOn},
		{"on, with consent", []change{untouched, state(Manageable), on, takeOver}, Inspect, Preparing, 0, ""},
		{
			"on, by Ironic's word",
			[]change{untouched, state(Manageable), unsurveyed, func(s *Situation) { s.Node.PoweredOn = true }},
			Wait, Preparing, 0, CausePoweredOn,
		},
		{
			"on, and ours",
			[]change{untouched, state(Manageable), on, func(s *Situation) { s.Record.Original = &Original{BMC: testBMC} }},
			Inspect, Preparing, 0, "",
		},
		{
			"the same password after a restart",
			[]change{func(s *Situation) { s.BMC, s.Record.RefusedWith = BMCChecks{}, "a" }},
			Wait, Preparing, 0, CauseRefusedLogin,
		},
		{"wrong password", []change{failure(Enrolled, RefusedCredentials, 0)}, Wait, Preparing, 1, CauseRefusedLogin},
		{"BMC down", []change{failure(Enrolled, BMCFailure, 0)}, Wait, Preparing, 1, ""},
		{"BMC slow", []change{untouched, state(Verifying), busy, silent(9 * time.Minute)}, Wait, Preparing, 0, ""},
		{
			"BMC never finishes its answer",
			[]change{untouched, state(Verifying), busy, silent(10 * time.Minute)},
			Wait, Preparing, 1, CauseNodeStuck,
		},
		{
			"an old attempt's node",
			[]change{untouched, func(s *Situation) { s.Record.Attempt = 1 }},
			PutInMaintenance, Preparing, 1, "",
		},
		{
			"that one, stopped",
			[]change{untouched, stopped, func(s *Situation) { s.Record.Attempt = 1 }},
			Remove, Preparing, 1, "",
		},
	})
}

func TestNextFromTheBootToTheInstall(t *testing.T) {
	runStepTests(t, []stepTest{
		{"all checks passed", nil, Install, Installing, 0, ""},
		{"only inspected", []change{func(s *Situation) { s.Policy.InspectOnly = true }}, Conclude, Preparing, 0, ""},
		{"slow boot", []change{waiting, silent(29 * time.Minute)}, Wait, Preparing, 0, ""},
		{"no boot", []change{waiting, silent(30 * time.Minute)}, PutInMaintenance, Preparing, 0, ""},
		{
			"reading for ever",
			[]change{waiting, silent(3 * time.Hour), func(s *Situation) { s.Signs.LastProgress = s.Clock.Observed }},
			PutInMaintenance, Preparing, 0, "",
		},
		{"inventory ahead of Ironic", []change{state(Inspecting), busy}, Wait, Preparing, 0, ""},
		{"inventory, and Ironic ready", []change{state(InspectWait)}, SendInventory, Preparing, 0, ""},
		{"node lost in the boot", []change{noNode}, Wait, Preparing, 1, ""},
		{"entry changed in the boot", []change{func(s *Situation) { s.Fingerprints.Settings = "g" }}, Wait, Preparing, 1, ""},
		{"own parent", []change{func(s *Situation) { s.Node.OwnParent = true }}, Wait, Preparing, 1, ""},
		{"root on the CD", []change{func(s *Situation) { *s = booting(RootIsOnCD{}) }}, Wait, Preparing, 0, CauseRootOnCD},
		{"ready, no VIP", []change{noVIP}, Wait, Preparing, 0, ""},
		{"hint by name", []change{func(s *Situation) { s.Node.RootDevice = *s.Host.Hints }}, PinDisk, Preparing, 0, ""},
		{"no heartbeat yet", []change{noAgent}, Wait, Preparing, 0, ""},
		{"first heartbeat", []change{noAgent, func(s *Situation) { *s = heard(*s) }}, PassHeartbeat, Preparing, 0, ""},
		{"inspected", []change{state(Manageable)}, MakeAvailable, Preparing, 0, ""},
		{"to be wiped", []change{state(Manageable), wipeAll}, AttachMedia, Preparing, 0, ""},
		{
			"to be wiped, ISO in",
			[]change{state(Manageable), wipeAll, func(s *Situation) { s.Signs.MediaAttached = true }},
			Clean, Preparing, 0, "",
		},
		{
			"to be wiped, no disk",
			[]change{state(Manageable), wipeAll, func(s *Situation) { s.Host.Hints = nil }},
			Wait, Preparing, 0, CauseDiskChoice,
		},
		{
			"to be wiped, with a USB disk",
			[]change{state(Manageable), wipeAll, func(s *Situation) { s.Record.Inventory.Disks[0].Removable = true }},
			Wait, Preparing, 0, CauseWipeRemovable,
		},
		{"inspect failed", []change{failure(InspectFailed, OtherFailure, 0)}, Wait, Preparing, 1, ""},
		{"node in error", []change{failure(NodeError, OtherFailure, 0)}, Wait, Preparing, 1, ""},
		{
			"clean failed thrice",
			[]change{failure(CleanFailed, OtherFailure, 0), func(s *Situation) { s.Record.Failures = 2 }},
			Wait, Preparing, 1, CauseAttemptFailed,
		},
		{
			"silent thrice",
			[]change{stopped, func(s *Situation) { s.Record.Failures = 2 }},
			Wait, Preparing, 1, CauseAgentSilent,
		},
		{"Ironic restarted", []change{failure(InspectFailed, Interrupted, 0)}, Wait, Preparing, 1, ""},
		{
			"Ironic keeps dying",
			[]change{failure(InspectFailed, Interrupted, 0), func(s *Situation) { s.Record.Interruptions = 8 }},
			Wait, Preparing, 1, CauseInterrupted,
		},
		{"a deployment not ours", []change{state(Active)}, Wait, Installing, 0, CauseUncertain},
		{
			"a finished one of an earlier attempt",
			[]change{untouched, state(Active), func(s *Situation) { s.Record.Attempt = 2 }},
			Wait, Installing, 2, CauseUncertain,
		},
	})
}

func TestNextOnceTheInstallHasBegun(t *testing.T) {
	installing := stage(Installing)
	failed := func(kind FailureKind, step DeployStep) change { return failure(DeployFailed, kind, step) }
	runStepTests(t, []stepTest{
		{"request lost", []change{installing}, Wait, Preparing, 0, ""},
		{"installing", []change{installing, state(DeployWait)}, Wait, Installing, 0, ""},
		{"agent died", []change{installing, state(DeployWait), silent(5 * time.Minute)}, PutInMaintenance, Installing, 0, ""},
		{"agent died, stopped", []change{installing, state(DeployWait), stopped}, Wait, Preparing, 1, ""},
		{"finished while being stopped", []change{installing, state(Active), stopped}, Wait, Deployed, 0, ""},
		{"Ironic stuck", []change{installing, state(Deploying), silent(time.Hour)}, Wait, Installing, 0, CauseUncertain},
		{"database lost", []change{installing, noNode}, Wait, Installing, 0, CauseUncertain},
		{
			"install step failed",
			[]change{installing, failed(PermanentFailure, WritingDisk)},
			Wait, Preparing, 1, CauseStepFailed,
		},
		{
			"failed at an unknown step",
			[]change{installing, failed(OtherFailure, UnknownStep)},
			Wait, Installing, 0, CauseUncertain,
		},
		{"agent unreachable", []change{installing, failed(AgentUnreachable, UnknownStep)}, Wait, Preparing, 1, ""},
		{"restart at the start", []change{installing, failed(Interrupted, StartingAgent)}, Wait, Preparing, 1, ""},
		{
			"restart at either end",
			[]change{installing, failed(Interrupted, UnknownStep)},
			Wait, Installing, 0, CauseUncertain,
		},
		{"restart once written", []change{installing, failed(Interrupted, SettingBoot)}, PrepareDiskBoot, Written, 0, ""},
		{"restart at power-on", []change{installing, failed(Interrupted, PoweringOn)}, PowerOn, Bootable, 0, ""},
		{
			"restart at the end, or in the middle of a failure",
			[]change{stage(Written), failed(Interrupted, UnknownStep)},
			Wait, Written, 0, CauseUncertain,
		},
		{
			"unknown failure once written",
			[]change{stage(Written), failed(OtherFailure, UnknownStep)},
			Wait, Written, 0, CauseUncertain,
		},
		{"only Ironic says that it is on", []change{stage(Bootable), state(DeployFailed)}, PowerOn, Bootable, 0, ""},
		{
			"powered on directly",
			[]change{stage(Bootable), state(DeployFailed), func(s *Situation) { s.Signs.PoweredOnDirectly = true }},
			Wait, Deployed, 0, "",
		},
		{"active", []change{installing, state(Active)}, Wait, Deployed, 0, ""},
		{"finished, database lost", []change{stage(Deployed), noNode}, Wait, Deployed, 0, ""},
		{"a late worker being written", []change{worker, late, installing, state(DeployWait)}, Wait, Installing, 0, ""},
	})
}

func TestALateWorkerIsLeftAndPutBackOnlyOnceIronicHasStopped(t *testing.T) {
	s := booting()
	late(&s)
	if Next(s).Record.Left != "" {
		t.Fatal("a master was given up")
	}
	worker(&s)
	s = s.Take(Next(s))
	if s.Phase() != PhaseLeft || s.Record.Cause != CauseWorkerLate || !s.Settled() {
		t.Fatalf("it is %s: %+v", s.Phase(), s.Record)
	}
	s.Fleet.Stopped, s.Fleet.IronicStopped = true, true
	if step := Next(s); step.Action != PutBack {
		t.Errorf("got %q", step.Action)
	}
}

func TestTroubleBacksOffAndThenBlocks(t *testing.T) {
	s := unstarted()
	s.Policy.BMCTimeout = 2 * time.Minute
	down := Outcome{Action: Survey, Findings: []finding.Finding{{Severity: finding.Error, Cause: "down", Message: "down"}}}
	var pauses []time.Duration
	for s = s.After(down); s.Record.Blocked == ""; s = s.After(down) {
		pause := s.Record.Backoff.RetryAt.Sub(s.Clock.Now)
		pauses = append(pauses, pause/time.Second)
		s = passTime(s, pause)
	}
	pausesGrow := len(pauses) == 8 && pauses[0] == 1 && pauses[4] == 16 && pauses[7] == 30
	if !pausesGrow || s.Record.Blocked != "down (tried for 2 min)" {
		t.Fatalf("pauses %d, blocked %q", pauses, s.Record.Blocked)
	}
}

func TestIronicMayRefuseARequestOnlySoOften(t *testing.T) {
	s, notReady := ready(), Outcome{Action: PinDisk, Failure: &Failure{Kind: NotReady, Message: "locked"}}
	for tries := 0; s.Record.Blocked == ""; tries++ {
		if tries > 1000 || tries < mostQuickTries && s.Record.Trouble != "" {
			t.Fatalf("after %d tries: %+v", tries, s.Record)
		}
		s = passTime(s.After(notReady), time.Second)
	}
	if !strings.Contains(s.Record.Blocked, "pin the disk: locked") {
		t.Error(s.Record.Blocked)
	}
}

func TestAWorkerWhoseServerMayRunSomethingIsWithheldFromTheCluster(t *testing.T) {
	blocked := func(cause finding.Cause) change {
		return func(s *Situation) { s.Record = s.Record.block(cause, "why") }
	}
	swapped := func(s *Situation) {
		*s = s.afterCompare([]finding.Finding{
			{Check: CheckBootMAC, Severity: finding.Error, Cause: "hosts-swapped", Message: "why"},
		})
	}
	wrong := func(s *Situation) { s.Record = s.wrongServer(CauseWrongServer, "why") }
	inDoubt := func(s *Situation) { s.Record = s.uncertain("why").Record }
	lastWrite := func(s *Situation) { s.Fleet.Grace = AfterLastWrite }
	for name, test := range map[string]struct {
		changes  []change
		withheld bool
		stage    Stage
	}{
		"late":                 {nil, false, Preparing},
		"no disk":              {[]change{blocked(CauseDiskChoice)}, false, Preparing},
		"blocked as on":        {[]change{untouched, blocked(CausePoweredOn)}, true, Preparing},
		"on, and late":         {[]change{untouched, on}, true, Preparing},
		"swapped":              {[]change{untouched, swapped}, true, Preparing},
		"the wrong server":     {[]change{wrong}, true, Preparing},
		"listed twice":         {[]change{blocked(CauseListedTwice)}, true, Preparing},
		"may have finished":    {[]change{stage(Bootable), inDoubt}, true, Bootable},
		"written, with no VIP": {[]change{stage(Installing), noVIP, lastWrite}, true, Installing},
	} {
		s := ready()
		for _, change := range append([]change{worker, late}, test.changes...) {
			change(&s)
		}
		s = s.Take(Next(s)).Resume(false)
		if record := s.Record; record.Left == "" || record.Cause == "" || record.Withheld != test.withheld {
			t.Errorf("%s: %+v", name, record)
		}
		s.Fleet.Stopped, s.Fleet.IronicStopped = true, true
		if s.Record.Stage != test.stage || s.Record.Begun() && !s.Settled() {
			t.Errorf("%s: it is at the stage %s, and goes on with %s", name, s.Record.Stage, Next(s).Action)
		}
	}
}
