package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// world plays one server, its BMC and the states of its node, for random histories.
type world struct {
	*rand.Rand
	// s is what the daemon knows, and node what is true in Ironic.
	s     Situation
	node  *Node
	nodes int
	disks []Disk

	// These are fixed for one history.
	isStranger, wasOn, hasConsent bool

	isOn, inAgent bool
	// hasHeartbeat means that Ironic has answered one, and has yet to take it up.
	hasHeartbeat bool
	// isAbandoned means that the conductor which worked on the node has died, and isWriting that the agent is at work.
	isAbandoned, isWriting bool
	// written is set once the disk holds the whole install, and finished once the server has booted from it.
	written, diskBoot, finished bool
	log                         []string
}

func newWorld(seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), s: unstarted(), disks: testDisks()}
	w.isStranger, w.wasOn, w.hasConsent = w.IntN(6) == 0, w.IntN(4) == 0, w.IntN(2) == 0
	w.isOn, w.s.Policy.WipeAllDisks, w.s.Policy.InspectOnly = w.wasOn, w.IntN(2) == 0, w.IntN(10) == 0
	if w.hasConsent {
		w.s.Policy.TakeOver = []string{AllHosts}
	}
	return w
}

func TestRandomHistoriesKeepThePromises(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(2000) {
		w := newWorld(seed)
		if err := w.play(); err != nil {
			t.Fatalf("seed %d: %v\n%q", seed, err, w.log)
		}
		outcomes[fmt.Sprint(w.s.Record.Stage, " ", w.s.Record.Cause)]++
	}
	for _, outcome := range []string{
		"deployed ", "preparing powered-on", "preparing wrong-server", "preparing step-failed",
		"installing install-uncertain", "bootable install-uncertain",
	} {
		if outcomes[outcome] == 0 {
			t.Errorf("no history ended as %q: %v", outcome, outcomes)
		}
	}
}

func (w *world) play() error {
	const stormy, rounds = 250, 2000
	for round := 0; round < stormy || !w.s.Settled(); round++ {
		if round > rounds {
			return fmt.Errorf("the host never came to rest: %+v", w.node)
		}
		if err := w.round(round < stormy); err != nil {
			return err
		}
	}
	for w.s.Fleet.Stopped, w.s.Fleet.IronicStopped = true, true; !w.s.Settled(); {
		if err := w.round(false); err != nil {
			return err
		}
	}
	record := w.s.Record
	mustBeAsFound := w.s.Policy.InspectOnly || record.Cause == CauseWrongServer
	switch {
	case record.Finished() && !w.finished:
		return errors.New("the host counts as finished, but isn't")
	case record.Finished() && record.Withheld:
		return errors.New("an installed host is withheld from the cluster")
	case (record.Cause == CausePoweredOn || record.Cause == CauseWrongServer) && !record.Withheld:
		return errors.New("the cluster could be given a server that is in use")
	case record.Blocked != "" && record.Cause == "":
		return errors.New("the host is blocked with no cause")
	case mustBeAsFound && (w.inAgent || w.isOn != w.wasOn):
		return errors.New("the server was not put back")
	default:
		return nil
	}
}

func (w *world) round(stormy bool) error {
	if stormy && w.IntN(12) == 0 {
		w.fault()
	}
	if w.IntN(2) == 0 {
		w.advance()
	}
	w.s = w.s.Tick(w.s.Clock.Now.Add(time.Duration(w.IntN(6))*time.Second), true)
	step := Next(w.s)
	if err := w.judge(step); err != nil {
		return err
	}
	w.s = w.s.Take(step)
	switch luck := w.IntN(30); {
	case step.Action == Wait:
		w.s.NodeIsFresh = false
	case stormy && luck == 0:
		w.restart() // between the record and the action
	case stormy && luck == 1:
		w.act(step)
		w.restart() // between the action and its outcome
	case stormy && luck < 4 && step.Action.AsksIronic():
		failure := &Failure{Kind: ActionFailure(w.IntN(int(Refused) + 1)), Message: "failed"}
		w.s = w.s.After(Outcome{Action: step.Action, Heartbeat: w.s.Signs.Heartbeat, Failure: failure})
	default:
		w.s = w.s.After(w.act(step))
	}
	return nil
}

func (w *world) judge(step Step) error {
	is := func(actions ...Action) bool { return slices.Contains(actions, step.Action) }
	switch {
	case is(Verify, Inspect, PutBack) && w.wasOn && !w.hasConsent:
		return fmt.Errorf("%s on a running server, without consent", step.Action)
	case is(Inspect, Clean, Install, PrepareDiskBoot, AttachMedia, PutBack) && w.finished:
		return fmt.Errorf("%s on a finished host", step.Action)
	case is(Inspect) && (step.Record.Original == nil || step.Record.Original.State.PoweredOn != w.wasOn):
		return fmt.Errorf("a boot with %+v as the state to put back", step.Record.Original)
	case is(PrepareDiskBoot, PowerOn) && !w.written:
		return fmt.Errorf("%s before the disk is written", step.Action)
	case is(Clean) && !w.s.Policy.WipeAllDisks:
		return errors.New("a wipe that nobody asked for")
	case is(Install) && !step.Record.Begun():
		return errors.New("an install with no recorded intent")
	case is(Install, Clean, MakeAvailable) && (w.isStranger || w.s.Policy.InspectOnly):
		return fmt.Errorf("%s on a server that must not be written", step.Action)
	case is(Install, Clean):
		hints := w.s.Node.RootDevice
		if found := hints.matching(w.disks); len(found) != 1 || found[0].WWN != step.Record.Target.Disk.WWN {
			return fmt.Errorf("%s with hints {%s}, which don't name the chosen disk", step.Action, hints)
		}
	}
	return nil
}

func (w *world) enter(state NodeState) {
	w.node.State = state
	w.log = append(w.log, fmt.Sprint("->", state, w.node.Step))
}

func (w *world) act(step Step) Outcome {
	outcome := Outcome{Action: step.Action, Heartbeat: w.s.Signs.Heartbeat}
	switch step.Action {
	case Look:
		if w.node != nil {
			outcome.Node = new(*w.node)
			outcome.Node.Busy = w.isWorkedOn()
		}
		return outcome
	case AskAgent:
		outcome.Write, outcome.Failure = w.agentAnswer()
	case Survey:
		outcome.Survey = testSurvey(w.isOn)
	case Compare, Conclude, BuildImages:
	case PutBack:
		w.isOn, w.inAgent = false, false
	case PowerBackOn:
		w.isOn = true
	case Enroll:
		w.nodes++
		w.isAbandoned = false
		w.node = &Node{ID: fmt.Sprint(w.nodes), State: Enrolled, Attempt: w.s.Record.Attempt}
		w.node.Fingerprint = w.s.Fingerprints.Settings
	default:
		if w.node == nil || w.node.ID != w.s.Node.ID || w.node.State != w.s.Node.State && !w.isAbandoned {
			outcome.Failure = &Failure{Kind: NotReady, Message: "the node has moved on"}
		} else {
			w.actOnNode(step)
		}
	}
	w.log = append(w.log, string(step.Action))
	return outcome
}

func (w *world) isWorkedOn() bool {
	return !w.isAbandoned && slices.Contains([]NodeState{Verifying, Inspecting, Deploying}, w.node.State)
}

func (w *world) agentAnswer() (WriteState, *Failure) {
	switch {
	case w.diskBoot, w.IntN(5) == 0:
		return WriteUnknown, &Failure{Message: "no answer"}
	case w.written:
		return WriteFinished, nil
	case w.isWriting:
		return WriteRunning, nil
	default:
		return WriteLost, nil
	}
}

func (w *world) actOnNode(step Step) {
	switch step.Action {
	case Verify:
		w.enter(Verifying)
	case Inspect:
		w.isWriting, w.written, w.diskBoot, w.isOn, w.inAgent = false, false, false, true, true
		w.disks[0].Name, w.disks[1].Name = w.disks[1].Name, w.disks[0].Name
		w.enter(Inspecting)
	case SendInventory:
		w.node.Inspected = true
		w.enter(Manageable)
	case PassHeartbeat:
		w.hasHeartbeat = true
	case PinDisk:
		w.node.RootDevice = w.s.Record.Target.Pin
	case MakeAvailable:
		w.enter(Available)
	case Clean:
		w.enter(CleanWait)
	case Install:
		w.enter(Deploying)
	case PrepareDiskBoot:
		w.node.PoweredOn, w.diskBoot = false, true
	case PowerOn:
		w.powerOn()
	case PutInMaintenance:
		w.node.InMaintenance, w.node.MaintenanceReason = true, step.Reason
	case Remove:
		w.node = nil
	}
}

func (w *world) powerOn() { w.node.PoweredOn, w.finished = true, w.written && w.diskBoot }

func (w *world) advance() {
	node := w.node
	if node == nil || node.InMaintenance {
		return
	}
	// Ironic drops some of the heartbeats that it has answered.
	hasHeartbeat := w.hasHeartbeat && w.IntN(5) > 0
	w.hasHeartbeat = false
	if hasHeartbeat {
		takenUp(node)
	}
	if w.inAgent && node.Inspected && node.Attempt == w.s.Record.Attempt {
		w.s = heard(w.s)
	}
	switch {
	case w.isWriting && w.IntN(3) == 0:
		w.isWriting, w.written = false, true
	case w.isAbandoned:
	case node.State == Verifying:
		node.PoweredOn = w.isOn
		w.enter(Manageable)
	case node.State == Inspecting:
		node.PoweredOn = true
		w.enter(InspectWait)
	case node.State == InspectWait && node.Attempt == w.s.Record.Attempt && !w.s.Record.hasInventory():
		inventory := Inventory{NICs: []NIC{{MAC: testMAC}}, Disks: w.disks}
		if w.isStranger {
			inventory.NICs[0].MAC = otherMAC
		}
		w.s = w.s.With(InventoryReported{inventory})
	case hasHeartbeat && node.State == CleanWait:
		w.enter(Available)
	case hasHeartbeat && node.State == DeployWait && w.written:
		w.enter(Deploying)
	case node.State != Deploying:
	case w.finished && node.Step == UnknownStep:
		w.enter(Active)
	case w.finished:
		node.Step = UnknownStep
	case node.Step == UnknownStep:
		node.Step = WritingDisk
	case node.Step == WritingDisk && w.written:
		node.Step = SettingBoot
	case node.Step == WritingDisk && w.isWriting:
		w.enter(DeployWait)
	case node.Step == WritingDisk:
		w.isWriting = true
	case node.Step == SettingBoot:
		// Ironic goes on reporting the power as on, and the agent as known.
		w.diskBoot, node.Step = true, PoweringOn
	default:
		w.powerOn()
	}
}

// restart keeps only what the journal would.
func (w *world) restart() {
	w.log = append(w.log, "daemon restarted")
	next := Situation{Policy: w.s.Policy, Clock: Clock{Now: w.s.Clock.Now}, Fleet: w.s.Fleet}
	stored, _ := json.Marshal(w.s.Record)
	_ = json.Unmarshal(stored, &next.Record)
	w.s = next.WithEntry(w.s.Host, w.s.Fingerprints).Resume(false)
}

func (w *world) fault() {
	switch kind := w.IntN(14); {
	case kind == 0:
		w.log, w.node = append(w.log, "database lost"), nil
	case kind < 3:
		w.restart()
	case kind == 3:
		w.log = append(w.log, "config edited")
		edited := w.s.Fingerprints
		edited.Settings += "'"
		w.s = w.s.WithEntry(w.s.Host, edited)
	case kind == 4:
		w.log = append(w.log, "long silence")
		w.s.Clock.Observed += time.Hour
	case kind == 5:
		if w.s.CheckRetry(Retry{}) == nil {
			w.log, w.s = append(w.log, "retried"), w.s.Retry(Retry{})
		}
	case w.node == nil, w.isAbandoned:
	case kind == 6 && w.isWorkedOn():
		w.log, w.isAbandoned = append(w.log, "node abandoned"), true
	case kind < 9:
		w.failNode(Interrupted, Verifying, Inspecting, Deploying)
	case kind < 11:
		// Ironic's error doesn't always say at which step it came, and a restart just then overwrites it.
		if w.node.State == Deploying || w.node.State == DeployWait {
			w.node.Step = UnknownStep
		}
		w.failNode([]FailureKind{OtherFailure, Interrupted}[w.IntN(2)], Deploying, DeployWait)
	default:
		kind := FailureKind(w.IntN(int(Interrupted)))
		if kind != AgentUnreachable || !w.written {
			w.failNode(kind, Verifying, Inspecting, InspectWait, CleanWait, Deploying, DeployWait)
		}
	}
}

func (w *world) failNode(kind FailureKind, from ...NodeState) {
	failed := map[NodeState]NodeState{
		Verifying: Enrolled, Inspecting: InspectFailed, InspectWait: InspectFailed,
		CleanWait: CleanFailed, Deploying: DeployFailed, DeployWait: DeployFailed,
	}
	if slices.Contains(from, w.node.State) {
		w.node.Error, w.node.ErrorKind = "failed", kind
		w.enter(failed[w.node.State])
	}
}
