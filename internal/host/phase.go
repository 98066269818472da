package host

import (
	"fmt"

	"github.com/metalstrap/metalstrap/internal/bmc"
)

// Phase is a host's state as users see it.
type Phase string

// The phases.
const (
	PhasePending     Phase = "pending"
	PhaseRegistering Phase = "registering"
	PhaseInspecting  Phase = "inspecting"
	PhaseCleaning    Phase = "cleaning"
	PhaseDeploying   Phase = "deploying"
	PhaseDeployed    Phase = "deployed"
	PhaseHandedOff   Phase = "handed-off"
	PhaseBlocked     Phase = "blocked"
	// PhaseLeft is that of a worker which was given up, and is left to the cluster.
	PhaseLeft Phase = "left"
)

// Phase sums up the situation.
func (s Situation) Phase() Phase {
	record := s.Record
	switch {
	case record.Stage == Adopted:
		return PhaseHandedOff
	case record.Stage == Deployed:
		return PhaseDeployed
	case record.Left != "":
		return PhaseLeft
	case s.mustPutBack():
		// A host shows as blocked only once there is nothing left for us to do.
		return PhaseInspecting
	case record.Blocked != "":
		return PhaseBlocked
	case record.Begun():
		return PhaseDeploying
	case record.BootedNode == "" && (!s.BMC.Tried || s.waitsForTurn()):
		return PhasePending
	case record.BootedNode == "":
		return PhaseRegistering
	case s.Node == nil || !s.Node.Inspected || s.Node.State == Manageable:
		return PhaseInspecting
	case s.Policy.WipeAllDisks:
		return PhaseCleaning
	default:
		return PhaseDeploying
	}
}

// Take returns the situation once the step has been decided, with the milestones that its record and Ironic show.
// The daemon's servers report the others.
func (s Situation) Take(step Step) Situation {
	if step.Record.Request != s.Record.Request {
		s.Signs.RequestSince = s.Clock.Observed
	}
	s.Record = step.Record
	record := s.Record
	add := func(shown bool, milestone Milestone, detail string) {
		if shown && !s.Signs.Timeline.Has(milestone) {
			s.Signs.Timeline = s.Signs.Timeline.With(Reached{Milestone: milestone, Detail: detail}, s.Clock.Now)
		}
	}
	if node := s.Node; node != nil && (record.Begun() || !s.nodeIsOutdated()) {
		booted := node.Inspected || node.State == InspectWait || record.hasInventory()
		add(node.State != Enrolled && node.State != Verifying, BMCVerified, "")
		add(booted && s.Host.BMC.Address.BootPath == bmc.VirtualMedia, MediaAttached, "")
		add(booted, PoweredOn, "")
	}
	if target := record.Target; target != nil && record.hasInventory() && step.Action.followsJudging() {
		add(true, DiskChosen, fmt.Sprintf("%s, %s, %s", target.Disk.Name, target.Disk.sizeText(), target.Pin))
	}
	add(record.Begun(), InstallStarted, "")
	add(record.Stage.AtLeast(Written), InstallFinished, "")
	add(record.Finished(), Rebooted, "")
	return s
}
