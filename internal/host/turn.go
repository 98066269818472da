package host

import (
	"cmp"
	"time"

	"github.com/metalstrap/metalstrap/internal/finding"
)

// CauseWorkerLate is a worker that wasn't installed within the grace, and was left to the cluster.
const CauseWorkerLate finding.Cause = "worker-late"

// WantsTurn reports whether the host is about to boot or is booting, which only so many may be at once.
func (s Situation) WantsTurn() bool {
	return s.BMC.Compared && !s.atRest() && !s.Record.Begun() && !s.Record.hasInventory()
}

func (s Situation) waitsForTurn() bool {
	return s.WantsTurn() && !s.Fleet.HasTurn && s.Record.BootedNode == ""
}

// GoesFirst reports whether workers should hold back for this host. Ironic has one core, and the control plane gets
// it whenever it has a use for it. A host that waits for its firmware, or for a failing BMC, has none.
func (s Situation) GoesFirst() bool {
	const quiet = 10 * time.Second
	if !s.Host.IsControlPlane() || s.atRest() || s.Record.Trouble != "" {
		return false
	}
	return s.Node == nil || s.since(s.Signs.StateSince) < quiet
}

// mustLeave reports whether a worker is to be given up. One that is being written is allowed to finish.
func (s Situation) mustLeave() bool {
	record := s.Record
	switch {
	case s.Host.IsControlPlane() || !s.Host.Install || record.Finished() || record.Left != "":
		return false
	case record.Blocked == "" && record.Begun():
		return s.Fleet.Grace >= AfterLastWrite
	default:
		return s.Fleet.Grace >= AfterGrace
	}
}

// leave gives a worker up. If its install may have finished, it keeps its stage, so that its server is not touched.
func (s Situation) leave() Record {
	record := s.Record
	record.Withheld = record.Withheld || record.Begun() || s.mayRunWithoutConsent()
	record.Left, record.Cause = s.whyLeft()
	record.Blocked, record.Uncertain = "", false
	if record.Begun() {
		return record.recovered()
	}
	return record.recovered().startAgain()
}

func (s Situation) whyLeft() (reason string, cause finding.Cause) {
	record := s.Record
	switch {
	case record.Begun():
		return "its install may or may not have finished when Ironic had to stop. Look at its console", CauseUncertain
	case record.Blocked != "":
		return record.Blocked, record.Cause
	}
	reason = "it was not ready to be installed when the workers' grace ended"
	if problem := cmp.Or(record.Trouble, s.Diagnosis().Message, record.LastFailure); problem != "" {
		reason += ": " + problem
	}
	return reason, CauseWorkerLate
}
