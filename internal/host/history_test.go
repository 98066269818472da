package host

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

// world plays one server and the states of its node, for random histories.
type world struct {
	*rand.Rand
	Situation
	nodes int
	disks []Disk
	// written is set once the disk holds the whole install, and finished once the server has booted from it.
	written, diskBoot, finished bool
	log                         []string
}

func TestRandomHistoriesKeepThePromises(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(3000) {
		w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), Situation: ready(), disks: testDisks()}
		w.Node, w.Record, w.Policy.WipeAllDisks = nil, Record{Stage: Preparing}, w.IntN(2) == 0
		if err := w.play(); err != nil {
			t.Fatalf("seed %d: %v\n%q", seed, err, w.log)
		}
		outcomes[fmt.Sprint(w.Record.Stage, " blocked=", w.Record.Blocked != "")]++
	}
	for _, outcome := range []string{"deployed blocked=false", "preparing blocked=true", "installing blocked=true", "bootable blocked=true"} {
		if outcomes[outcome] == 0 {
			t.Errorf("no history ended %s: %v", outcome, outcomes)
		}
	}
}

func (w *world) play() error {
	for round := range 400 {
		if round < 150 && w.IntN(8) == 0 {
			w.fault()
		}
		if w.IntN(2) == 0 {
			w.advance()
		}
		w.Now = w.Now.Add(time.Duration(w.IntN(20)) * time.Second)
		step := Next(w.Situation)
		if err := w.judge(step); err != nil {
			return err
		}
		w.Record = step.Record
		// The daemon may be killed between the record and the act.
		if step.Action != Wait && (round >= 150 || w.IntN(10) > 0) {
			w.act(step)
		}
	}
	switch {
	case w.Record.Finished() && !w.finished:
		return fmt.Errorf("the host counts as finished, but isn't")
	case !w.Record.Finished() && w.Record.Blocked == "":
		return fmt.Errorf("the host neither finished nor was blocked: %+v", w.Node)
	default:
		return nil
	}
}

func (w *world) judge(step Step) error {
	switch step.Action {
	case Inspect, Clean, Install, PrepareDiskBoot, AttachMedia:
		if w.finished {
			return fmt.Errorf("%s on a finished host", step.Action)
		}
	}
	if step.Action == Clean && !w.Policy.WipeAllDisks {
		return fmt.Errorf("a wipe that nobody asked for")
	}
	if step.Action == Install || step.Action == Clean {
		if found := w.Node.RootDevice.matching(w.disks); len(found) != 1 || found[0].WWN != step.Record.Target.Disk.WWN {
			return fmt.Errorf("%s with hints {%s}, which don't name the chosen disk", step.Action, w.Node.RootDevice)
		}
	}
	if step.Action == Install && !step.Record.Begun() {
		return fmt.Errorf("an install with no recorded intent")
	}
	return nil
}

func (w *world) enter(state NodeState) {
	w.Node.State, w.Signs.LastProgress, w.Signs.StateSince = state, w.Now, w.Now
	w.log = append(w.log, fmt.Sprint("->", state, w.Node.Step))
}

func (w *world) act(step Step) {
	w.log = append(w.log, string(step.Action))
	switch step.Action {
	case Check:
		w.Record.CheckedWith = w.Fingerprint
	case Enroll:
		w.nodes++
		w.Node, w.Signs = &Node{ID: fmt.Sprint(w.nodes), State: Enrolled, Attempt: w.Record.Attempt, Fingerprint: w.Fingerprint}, Signs{}
	case Verify:
		w.enter(Verifying)
	case Inspect:
		w.written, w.diskBoot = false, false
		w.disks[0].Name, w.disks[1].Name = w.disks[1].Name, w.disks[0].Name
		w.enter(Inspecting)
	case ReadInventory:
		w.Record.Inventory, w.Record.InventoryOf = &Inventory{NICs: testInventory().NICs, Disks: append([]Disk{}, w.disks...)}, w.Node.ID
	case PinDisk:
		w.Node.RootDevice = w.Record.Target.Pin
	case AttachMedia:
		w.Signs.MediaAttached = true
	case MakeAvailable:
		w.enter(Available)
	case Clean:
		w.enter(CleanWait)
	case Install:
		w.enter(Deploying)
	case PrepareDiskBoot:
		w.Node.PoweredOn, w.diskBoot, w.Signs.DiskBootPrepared = false, true, true
	case PowerOn:
		w.powerOn()
		w.Signs.PoweredOnByHand = true
	case Freeze:
		w.Node.Frozen, w.Node.FrozenReason = true, step.Reason
	case Remove:
		w.Node = nil
	}
}

func (w *world) powerOn() { w.Node.PoweredOn, w.finished = true, w.written && w.diskBoot }

func (w *world) advance() {
	node := w.Node
	if node == nil || node.Frozen {
		return
	}
	switch {
	case node.State == Verifying:
		w.enter(Manageable)
	case node.State == Inspecting:
		node.PoweredOn = true
		w.enter(InspectWait)
	case node.State == InspectWait:
		node.Inspected = true
		w.enter(Manageable)
	case node.State == Manageable && node.Inspected:
		node.AgentKnown = true
	case node.State == CleanWait:
		w.enter(Available)
	case node.State == DeployWait:
		w.written, node.Step = true, SettingBoot
		w.enter(Deploying)
	case node.State != Deploying:
	case w.finished && node.Step == UnknownStep:
		w.enter(Active)
	case w.finished:
		node.Step = UnknownStep
	case node.Step == UnknownStep:
		node.Step = WritingDisk
		w.enter(DeployWait)
	case node.Step == SettingBoot:
		// Ironic goes on reporting the power as on, and the agent as known.
		w.diskBoot, node.Step = true, PoweringOn
	default:
		w.powerOn()
	}
}

func (w *world) fault() {
	switch kind := w.IntN(12); {
	case kind == 0:
		w.log, w.Node = append(w.log, "database lost"), nil
	case kind < 4:
		w.log = append(w.log, "daemon restarted")
		w.Record, w.Signs = w.Record.Recovered().Unblock(w.Host.DiskHints()), Signs{LastProgress: w.Now, StateSince: w.Now}
	case kind == 4:
		w.log, w.Fingerprint = append(w.log, "config edited"), w.Fingerprint+"'"
	case kind == 5:
		w.log, w.Now = append(w.log, "long silence"), w.Now.Add(time.Hour)
	case w.Node != nil && kind < 9:
		w.failNode(Interrupted, Verifying, Inspecting, Deploying)
	case w.Node != nil && (w.Node.Step != UnknownStep || !w.finished):
		w.failNode(FailureKind(w.IntN(int(Interrupted))), Verifying, Inspecting, InspectWait, CleanWait, Deploying, DeployWait)
	}
}

func (w *world) failNode(kind FailureKind, from ...NodeState) {
	failed := map[NodeState]NodeState{
		Verifying: Enrolled, Inspecting: InspectFailed, InspectWait: InspectFailed,
		CleanWait: CleanFailed, Deploying: DeployFailed, DeployWait: DeployFailed,
	}
	for _, state := range from {
		if w.Node.State == state {
			w.Node.Error, w.Node.ErrorKind = "failed", kind
			w.enter(failed[state])
		}
	}
}
