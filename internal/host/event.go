package host

import (
	"slices"
	"time"

	"github.com/metalstrap/metalstrap/internal/probe"
)

// Attempt names one boot of one host. Its boot image and its agent's path are valid for that attempt alone.
type Attempt struct {
	Host   ID
	Number int
}

// Event is something that one of the daemon's servers has seen of a host.
type Event interface{ applyTo(*Situation) }

// With returns the situation once the event is known.
func (s Situation) With(event Event) Situation {
	event.applyTo(&s)
	return s
}

// Signs is what this run has seen of the host's present node.
type Signs struct {
	// These are on the host's clock. LastProgress is the last sign of life or change of state,
	// and BusySince is when Ironic last was not at work on the node.
	LastProgress, StateSince, BusySince time.Duration
	// UnlockedSince is when the node was first seen unlocked in a state that needs a conductor, or nil.
	UnlockedSince *time.Duration
	// RequestSince is when the record's request to the probe was made.
	RequestSince time.Duration
	Timeline     Timeline

	// Heartbeat is the agent's last one, or nil.
	Heartbeat *Heartbeat
	Passed    PassedHeartbeat
	// RefusedHeartbeats counts those that Ironic has refused in a row.
	RefusedHeartbeats int
	Answer            AgentAnswer

	// ImagesFor is the node for whose boot the images have been built.
	ImagesFor string
	// These say which actions have succeeded, where Ironic doesn't show it.
	MediaAttached, DiskBootPrepared, PoweredOnDirectly, Judged bool

	RootOnCD bool
	// TLSFailure is the BMC's failed handshake with the image server.
	TLSFailure   string
	BootProgress string
}

// Reached is a milestone that the host has passed, or is passing.
type Reached struct {
	Milestone Milestone
	// Bytes is how much was sent since the last event of this milestone.
	Bytes int64
	// Boot marks the one request in each boot that loads the kernel, so that a loop can be counted.
	Boot   bool
	Detail string
}

func (e Reached) applyTo(s *Situation) {
	if s.Signs.Timeline.IsProgress(e) {
		s.Signs.LastProgress = s.Clock.Observed
	}
	s.Signs.Timeline = s.Signs.Timeline.With(e, s.Clock.Now)
	if e.Milestone == ImageRead {
		s.Signs.TLSFailure = ""
	}
	if e.Milestone == HandedOff && s.Record.Finished() {
		s.Record.Stage = Adopted
	}
}

// InventoryReported is the agent's report of the hardware.
type InventoryReported struct{ Inventory Inventory }

func (e InventoryReported) applyTo(s *Situation) {
	// Once the install has begun, the record keeps the inventory that it was judged by.
	if s.Record.BootedNode == "" || s.Record.Begun() {
		return
	}
	Reached{Milestone: AgentCalled}.applyTo(s)
	Reached{Milestone: Inventoried}.applyTo(s)
	inventory := e.Inventory
	inventory.Disks = slices.Clone(inventory.Disks)
	if report := s.Record.Probe; report != nil {
		for i := range inventory.Disks {
			inventory.Disks[i].addProbed(report)
		}
	}
	s.Record.Inventory, s.Record.InventoryOf = &inventory, s.Record.BootedNode
}

// ProbeReported is what the live system has found, ahead of its agent.
type ProbeReported struct{ Report *probe.Report }

func (e ProbeReported) applyTo(s *Situation) {
	if s.Record.BootedNode != "" && !s.Record.Begun() {
		s.Record.Probe, s.Record.ProbedAt = e.Report, s.Clock.Now.UTC()
	}
}

// RootIsOnCD is what a live system reports in place of starting its agent, when it runs from the CD.
type RootIsOnCD struct{}

func (RootIsOnCD) applyTo(s *Situation) { s.Signs.RootOnCD = true }

// HandshakeFailed is a TLS handshake that the host's BMC has failed with the image server.
type HandshakeFailed struct{ Problem string }

func (e HandshakeFailed) applyTo(s *Situation) { s.Signs.TLSFailure = e.Problem }

// BootProgressed is the BMC's own word on how far the firmware has come.
type BootProgressed struct{ State string }

func (e BootProgressed) applyTo(s *Situation) { s.Signs.BootProgress = e.State }

// WantsBootProgress reports whether the firmware may be running, and its BMC can say how far it has come.
func (s Situation) WantsBootProgress() bool {
	reports := s.BMC.Survey != nil && s.BMC.Survey.BootProgress != ""
	booting := s.Record.BootedNode != "" && !s.atRest() && !s.Signs.Timeline.Has(RootFetched) && !s.Record.hasInventory()
	return reports && booting
}
