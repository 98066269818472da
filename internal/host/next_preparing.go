package host

import (
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
)

func (s Situation) nextWhilePreparing() Step {
	node := s.Node
	switch {
	case node != nil && node.Attempt == s.Record.Attempt && node.deploymentStarted():
		return s.uncertain("Ironic has a deployment that the journal doesn't know of")
	case s.Objection != "":
		return note(s.Record.Block(s.Objection))
	case s.Record.RefusedWith == s.Fingerprint:
		return note(s.Record.Block(refusedLogin + ". A restart doesn't try the same one again, as that could lock the account"))
	case s.Now.Before(s.Record.RetryAt):
		return s.waitFor("the next try")
	case node != nil && node.Busy:
		return s.waitFor(s.awaited().what)
	case node != nil && s.nodeIsOutdated():
		return s.discardNode()
	case s.Record.CheckedWith != s.Fingerprint:
		return s.do(Check)
	case node == nil:
		return s.do(Enroll)
	case node.failed():
		return s.fail(node.ErrorKind, node.Error)
	case node.Frozen:
		return s.fail(OtherFailure, node.FrozenReason)
	}

	switch node.State {
	case Enrolled:
		return s.do(Verify)
	case Manageable, Available:
		return s.nextWhenIdle()
	case InspectWait, CleanWait:
		// The BMC has done its part, so later trouble gets the full time again.
		s.Record.TroubleSince, s.Record.Delays = time.Time{}, 0
		return s.awaitAgent()
	default:
		return s.waitFor(s.awaited().what)
	}
}

// nodeIsOutdated reports whether the node must make way for a new one. A node is never repaired in place.
func (s Situation) nodeIsOutdated() bool {
	return s.Node.Attempt != s.Record.Attempt || s.Node.Fingerprint != s.Fingerprint || s.Node.OwnParent
}

func (s Situation) discardNode() Step {
	if !s.Node.Frozen {
		return Step{Record: s.Record, Action: Freeze, Reason: "the node is being replaced"}
	}
	return s.do(Remove)
}

// nextWhenIdle leads from a verified BMC to the install, through every check that guards the disks.
func (s Situation) nextWhenIdle() Step {
	node := s.Node
	switch {
	case !node.Inspected && s.Hold != "":
		return s.waitFor(s.Hold)
	case !node.Inspected:
		return s.do(Inspect)
	case s.Record.InventoryOf != node.ID:
		return s.do(ReadInventory)
	}

	s.Record = s.judgeInventory()
	switch {
	case s.Record.Blocked != "":
		return note(s.Record)
	case !node.RootDevice.Equal(s.Record.Target.Pin):
		return s.do(PinDisk)
	case s.Hold != "":
		return s.waitFor(s.Hold)
	case node.PoweredOn && !node.AgentKnown:
		return s.awaitAgent()
	case node.State == Available:
		s.Record.Stage = Installing
		return s.do(Install)
	case !s.Policy.WipeAllDisks:
		return s.do(MakeAvailable)
	case s.Host.BMC.Address.BootPath == bmc.VirtualMedia && !s.Signs.MediaAttached:
		// Ironic ejected the ISO after inspection, and reboots for cleaning if it finds none.
		return s.do(AttachMedia)
	default:
		return s.do(Clean)
	}
}

// judgeInventory returns the record with its target disk, or blocked.
func (s Situation) judgeInventory() Record {
	record, hints := s.Record, s.Host.DiskHints()
	if err := s.Host.MissingMAC(record.Inventory.NICs); err != nil && !s.BootNICInBond {
		return record.Block(err.Error())
	}
	target, err := ChooseDisk(hints, record.Inventory.Disks)
	if record.Target != nil && record.Target.ChosenBy.Equal(hints) {
		target, err = record.Target.findAgain(record.Inventory.Disks)
	}
	if err != nil {
		record.BlockedHints, record.Target = &hints, nil
		return record.Block(err.Error())
	}
	record.Target = &target
	return record
}
