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
)

// Phase sums up the situation.
func (s Situation) Phase() Phase {
	switch {
	case s.Record.Stage == Adopted:
		return PhaseHandedOff
	case s.Record.Stage == Deployed:
		return PhaseDeployed
	case s.Record.Blocked != "":
		return PhaseBlocked
	case s.Record.Begun():
		return PhaseDeploying
	case s.Node == nil && s.Record.CheckedWith == "" && s.Record.Trouble == "":
		return PhasePending
	case s.Node == nil || s.nodeIsOutdated():
		return PhaseRegistering
	}
	switch state := s.Node.State; {
	case state == Inspecting, state == InspectWait, state == InspectFailed, state == Manageable && s.Node.Inspected:
		return PhaseInspecting
	case s.Node.Inspected && s.Policy.WipeAllDisks:
		return PhaseCleaning
	case s.Node.Inspected:
		return PhaseDeploying
	default:
		return PhaseRegistering
	}
}

// Milestones lists those that the record and Ironic show. The daemon's servers see the others.
func (s Situation) Milestones() []Sighting {
	var passed []Sighting
	add := func(shown bool, milestone Milestone) {
		if shown {
			passed = append(passed, Sighting{Milestone: milestone})
		}
	}
	record := s.Record
	if node := s.Node; node != nil && (record.Begun() || !s.nodeIsOutdated()) {
		booted := node.Inspected || node.State == InspectWait
		add(node.State != Enrolled && node.State != Verifying, BMCVerified)
		add(booted && s.Host.BMC.Address.BootPath == bmc.VirtualMedia, MediaAttached)
		add(booted, PoweredOn)
		add(record.InventoryOf == node.ID, Inventoried)
		if record.InventoryOf == node.ID && record.Target != nil {
			disk := record.Target.Disk
			passed = append(passed, Sighting{
				Milestone: DiskChosen,
				Detail:    fmt.Sprintf("%s, %s, %s", disk.Name, sizeText(disk.SizeBytes), record.Target.Pin),
			})
		}
	}
	add(record.Begun(), InstallStarted)
	add(record.Begun() && record.Stage != Installing, InstallFinished)
	add(record.Finished(), Rebooted)
	add(record.Stage == Adopted, HandedOff)
	return passed
}
