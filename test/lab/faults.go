package lab

import "time"

// Faults are the ways in which a server misbehaves. Each is looked at when a
// boot reaches it, so a server that is stuck stays so until its next boot.
// The BMC has faults of its own.
type Faults struct {
	NeverFetchesRoot bool
	NeverPullsAgent  bool
	AgentNeverCalls  bool
	BootLoop         bool // reboots after reading the boot image, a second later
	IgnoresFromRAM   bool // like CoreOS before mid-2023, it leaves a whole ISO's root on the CD

	AgentUnreachable bool          // it calls Ironic, but drops Ironic's calls; acts at once
	ClockOffset      time.Duration // dates its certificate, and judges Ironic's

	LosesLookupReply bool // gives up on the first lookup that Ironic answers, as when that takes too long

	DiesInInstall bool   // the agent goes silent with the disk half written
	InstallError  string // the install step fails with this text
	HoldsInstall  bool   // the install step keeps running for as long as this is set

	HoldsInstallReply bool // it starts the install step, but doesn't answer Ironic for as long as this is set

	DiskNamesMove bool // each live boot shifts the disks' names and SCSI addresses by one

	NoProbeReport bool // the probe's units fail
	RefusesWipe   bool // wipefs finds every disk busy

	// Only the probe sees these.
	NoDefaultRoute, NoDNS            bool
	ReachesNoRegistry, ReachesNoPeer bool
	LosesFullSizePackets             bool
	OtherMachineAt                   string // an address, such as the server's own static one or a VIP
}

// SetFaults replaces the faults. The zero value mends the server.
func (s *Server) SetFaults(faults Faults) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = faults
}

// Faults returns the present faults.
func (s *Server) Faults() Faults {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.faults
}
