package host

import (
	"strings"
	"testing"
	"time"
)

func TestNext(t *testing.T) {
	type change = func(*Situation)
	state := func(state NodeState) change { return func(s *Situation) { s.Node.State = state } }
	stage := func(stage Stage) change { return func(s *Situation) { s.Record.Stage = stage } }
	failure := func(state NodeState, kind FailureKind, step DeployStep) change {
		return func(s *Situation) {
			s.Node.State, s.Node.ErrorKind, s.Node.Step, s.Node.Error = state, kind, step, "the error"
		}
	}
	silent := func(d time.Duration) change { return func(s *Situation) { s.Now = s.Now.Add(d) } }
	noNode := func(s *Situation) { s.Node = nil }
	noAgent := func(s *Situation) { s.Node.AgentKnown = false }
	fresh := func(s *Situation) { s.Node.Inspected, s.Node.AgentKnown = false, false }
	wipe := func(s *Situation) { s.Policy.WipeAllDisks = true }
	frozen := func(s *Situation) { s.Node.Frozen, s.Node.FrozenReason = true, "too slow" }
	hold := func(s *Situation) { s.Hold = "the VIP" }

	for _, test := range []struct {
		name    string
		changes []change
		action  Action
		stage   Stage
		attempt int
		blocked string
	}{
		{"all checks passed", nil, Install, Installing, 0, ""},
		{"a worker", []change{func(s *Situation) { s.Host.Role = Worker }}, Wait, Preparing, 0, ""},
		{"new settings", []change{noNode, func(s *Situation) { s.Fingerprint = "g" }}, Check, Preparing, 0, ""},
		{"no node", []change{noNode}, Enroll, Preparing, 0, ""},
		{"enrolled", []change{state(Enrolled), fresh}, Verify, Preparing, 0, ""},
		{"verified", []change{state(Manageable), fresh}, Inspect, Preparing, 0, ""},
		{"verified, no VIP", []change{state(Manageable), fresh, hold}, Wait, Preparing, 0, ""},
		{"ready, no VIP", []change{hold}, Wait, Preparing, 0, ""},
		{"another node's inventory", []change{func(s *Situation) { s.Record.InventoryOf = "old" }}, ReadInventory, Preparing, 0, ""},
		{"hint by name", []change{func(s *Situation) { s.Node.RootDevice = *s.Host.Hints }}, PinDisk, Preparing, 0, ""},
		{"no heartbeat yet", []change{noAgent}, Wait, Preparing, 0, ""},
		{"dropped heartbeat", []change{noAgent, func(s *Situation) { s.Signs.DroppedBeat = true }}, RepeatBeat, Preparing, 0, ""},
		{"inspected", []change{state(Manageable)}, MakeAvailable, Preparing, 0, ""},
		{"to be wiped", []change{state(Manageable), wipe}, AttachMedia, Preparing, 0, ""},
		{"to be wiped, ISO in", []change{state(Manageable), wipe, func(s *Situation) { s.Signs.MediaAttached = true }}, Clean, Preparing, 0, ""},
		{"to be wiped, no disk", []change{state(Manageable), wipe, func(s *Situation) { s.Host.Hints = nil }}, Wait, Preparing, 0, "2 disks and no"},
		{"another server", []change{func(s *Situation) { s.Host.BootMAC = "02:00:00:00:00:09" }}, Wait, Preparing, 0, "no NIC with"},
		{"an objection", []change{func(s *Situation) { s.Objection = "one server" }}, Wait, Preparing, 0, "one server"},
		{"busy", []change{func(s *Situation) { s.Node.Busy = true }}, Wait, Preparing, 0, ""},
		{"own parent", []change{func(s *Situation) { s.Node.OwnParent = true }}, Freeze, Preparing, 0, ""},
		{"old attempt, frozen", []change{frozen, func(s *Situation) { s.Record.Attempt = 1 }}, Remove, Preparing, 1, ""},
		{"wrong password", []change{failure(Enrolled, RefusedCredentials, 0)}, Wait, Preparing, 1, "refused the login"},
		{"the same password after a restart", []change{func(s *Situation) { s.Record.RefusedWith = "f" }}, Wait, Preparing, 0, "refused the login"},
		{"ISO read again in mid-install", []change{stage(Installing), state(DeployWait), func(s *Situation) { s.Signs.Timeline = Timeline{{Boots: 9}} }}, Wait, Installing, 0, ""},
		{"reading for ever", []change{state(InspectWait), fresh, func(s *Situation) { s.Signs.StateSince = s.Now.Add(-3 * time.Hour) }}, Freeze, Preparing, 0, ""},
		{"BMC away", []change{failure(Enrolled, BMCFailure, 0)}, Wait, Preparing, 1, ""},
		{"inspect failed", []change{failure(InspectFailed, OtherFailure, 0)}, Wait, Preparing, 1, ""},
		{"node in error", []change{failure(NodeError, OtherFailure, 0)}, Wait, Preparing, 1, ""},
		{"clean failed thrice", []change{failure(CleanFailed, OtherFailure, 0), func(s *Situation) { s.Record.Failures = 2 }}, Wait, Preparing, 1, "attempt 3 of 3"},
		{"slow boot", []change{state(InspectWait), fresh, silent(29 * time.Minute)}, Wait, Preparing, 0, ""},
		{"no boot", []change{state(InspectWait), fresh, silent(30 * time.Minute)}, Freeze, Preparing, 0, ""},
		{"inventory lost", []change{state(InspectWait), func(s *Situation) { s.Node.Inspected = false }, silent(5 * time.Minute)}, Freeze, Preparing, 0, ""},
		{"a deployment not ours", []change{state(Active)}, Wait, Installing, 0, "may or may not"},

		{"request lost", []change{stage(Installing)}, Install, Installing, 0, ""},
		{"installing", []change{stage(Installing), state(DeployWait)}, Wait, Installing, 0, ""},
		{"agent died", []change{stage(Installing), state(DeployWait), silent(5 * time.Minute)}, Freeze, Installing, 0, ""},
		{"agent died, frozen", []change{stage(Installing), state(DeployWait), frozen}, Wait, Preparing, 1, ""},
		{"finished while being frozen", []change{stage(Installing), state(Active), frozen}, Wait, Deployed, 0, ""},
		{"database lost", []change{stage(Installing), noNode}, Wait, Installing, 0, "--installed"},
		{"install step failed", []change{stage(Installing), failure(DeployFailed, LastingFailure, WritingDisk)}, Wait, Preparing, 1, "the error"},
		{"restart while writing", []change{stage(Installing), failure(DeployFailed, Interrupted, WritingDisk)}, Wait, Preparing, 1, ""},
		{"restart at the start", []change{stage(Installing), failure(DeployFailed, Interrupted, StartingAgent)}, Wait, Preparing, 1, ""},
		{"restart at either end", []change{stage(Installing), failure(DeployFailed, Interrupted, UnknownStep)}, Wait, Installing, 0, "may or may not"},
		{"restart once written", []change{stage(Installing), failure(DeployFailed, Interrupted, SettingBoot)}, PrepareDiskBoot, Written, 0, ""},
		{"restart at power-on", []change{stage(Installing), failure(DeployFailed, Interrupted, PoweringOn)}, PowerOn, Bootable, 0, ""},
		{"restart at the end", []change{stage(Written), failure(DeployFailed, Interrupted, UnknownStep)}, PowerOn, Bootable, 0, ""},
		{"only Ironic says that it is on", []change{stage(Bootable), state(DeployFailed)}, PowerOn, Bootable, 0, ""},
		{"powered on by hand", []change{stage(Bootable), state(DeployFailed), func(s *Situation) { s.Signs.PoweredOnByHand = true }}, Wait, Deployed, 0, ""},
		{"active", []change{stage(Installing), state(Active)}, Wait, Deployed, 0, ""},
		{"finished, database lost", []change{stage(Deployed), noNode}, Wait, Deployed, 0, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := ready()
			for _, change := range test.changes {
				change(&s)
			}
			step := Next(s)
			got := step.Record
			if step.Action != test.action || got.Stage != test.stage || got.Attempt != test.attempt ||
				!strings.Contains(got.Blocked, test.blocked) || (got.Blocked == "") != (test.blocked == "") {
				t.Errorf("got %q, stage %s, attempt %d, blocked %q", step.Action, got.Stage, got.Attempt, got.Blocked)
			}
		})
	}
}

func TestTroubleBacksOffAndThenBlocks(t *testing.T) {
	start := ready().Now
	now, record := start, Record{}
	var pauses []time.Duration
	for record = record.Delay("away", now, 2*time.Minute); record.Blocked == ""; record = record.Delay("away", now, 2*time.Minute) {
		pauses = append(pauses, record.RetryAt.Sub(now)/time.Second)
		now = record.RetryAt
	}
	if len(pauses) != 8 || pauses[0] != 1 || pauses[4] != 16 || pauses[7] != 30 || record.Blocked != "away (tried for 2 min)" {
		t.Fatalf("pauses %d, blocked %q", pauses, record.Blocked)
	}
}

func TestUnblock(t *testing.T) {
	wrong, right := Hints{DeviceName: "/dev/sdz"}, Hints{DeviceName: "/dev/sdb"}
	blocked := Record{Stage: Preparing, Blocked: "no disk", BlockedHints: &wrong}
	if got := blocked.Unblock(right); got.Blocked != "" || got.Attempt != 0 {
		t.Errorf("a corrected hint must need no new boot: %+v", got)
	}
	if got := blocked.Unblock(wrong); got.Blocked != "" || got.Attempt != 1 {
		t.Errorf("with the same hint the disks must have changed, which needs a new inventory: %+v", got)
	}
	if got := (Record{Stage: Installing, Blocked: "lost", Uncertain: true}).Unblock(right); got.Blocked == "" {
		t.Error("an uncertain host was unblocked")
	}
	if got := (Record{Stage: Written}).Block("the BMC fails").Unblock(right); !strings.Contains(got.Blocked, "--installed") {
		t.Errorf("a written host, which the user may have booted since, was unblocked: %+v", got)
	}
}

func TestOnlyUsefulHeartbeatsReachIronic(t *testing.T) {
	now := ready().Now
	for node, want := range map[Node]bool{
		{State: Manageable}:                                                    true,
		{State: Inspecting, Busy: true}:                                        false,
		{State: Manageable, AgentKnown: true, LastBeat: now}:                   false,
		{State: Manageable, AgentKnown: true, LastBeat: now.Add(-time.Minute)}: true,
		{State: DeployWait, AgentKnown: true, LastBeat: now}:                   true,
		{State: CleanWait, AgentKnown: true, LastBeat: now}:                    true,
		{State: DeployWait, AgentKnown: true, LastBeat: now, Busy: true}:       false,
	} {
		if node.NeedsBeat(now) != want {
			t.Errorf("%+v: want %t", node, want)
		}
	}
}
