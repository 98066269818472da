package host

import (
	"fmt"
	"maps"
	"slices"
)

// Decision is a person's word on a host whose install may have finished.
type Decision string

// The decisions.
const (
	NoDecision Decision = ""
	Installed  Decision = "installed"
	Reinstall  Decision = "reinstall"
)

// Retry is what a person asks for one host.
type Retry struct {
	Decision Decision
	TakeOver bool
	// Wipes names more disks to clear.
	Wipes []string
}

// WithEntry takes up the host's entry in the config, at the start or after a correction. It unblocks nothing.
func (s Situation) WithEntry(h Host, fingerprints Fingerprints) Situation {
	if fingerprints != s.Fingerprints || h.Install != s.Host.Install {
		s.BMC = BMCChecks{}
		s.Record = s.Record.recovered()
	}
	s.Host, s.Fingerprints = h, fingerprints
	record := &s.Record
	if record.Stage == "" {
		record.Stage = Preparing
	}
	record.ID, record.Name, record.Role, record.MachineIndex = h.ID, h.Name, h.Role, h.MachineIndex
	if !record.Begun() {
		if record.BMC != h.BMC.Address.Text {
			// These were meant for, or chosen on, another server.
			record.Wipes, record.WipePins, record.Target = nil, nil, nil
			record.SystemID, record.SerialNumber = "", ""
			record.Withheld = record.Withheld && record.Left != ""
		}
		record.BootMAC, record.BMC = h.BootMAC, h.BMC.Address.Text
	}
	return s
}

// Resume is what a restart of the daemon does. It gives a blocked host another chance, except where that could do
// harm: if its install may have finished, or if its entry still leads to the wrong server. A refused login is
// tried again only with retryLogins, so that restarts can't lock an account.
func (s Situation) Resume(retryLogins bool) Situation {
	if retryLogins {
		s.Record.RefusedWith = ""
	}
	switch record := s.Record; {
	case record.Uncertain && record.Cause == "":
		s.Record.Cause = CauseUncertain
	case record.Blocked == "":
		s.Record = record.recovered()
	case !record.Uncertain && !s.isWrongServer():
		s = s.unblock()
		if !s.Host.IsControlPlane() {
			// If the grace has run out meanwhile, this is the reason for which it is given up.
			s.Record.LastFailure = record.Blocked
		}
	}
	return s
}

// CheckRetry explains why the retry can't be made. It changes nothing.
func (s Situation) CheckRetry(retry Retry) error {
	record, name := s.Record, s.Host.Name
	switch {
	case retry.Decision != NoDecision && retry.Decision != Installed && retry.Decision != Reinstall:
		return fmt.Errorf("%q is neither %q nor %q", retry.Decision, Installed, Reinstall)
	case !s.Host.Install || record.Left != "":
		return fmt.Errorf("%s is left to the cluster, so there is nothing to retry", name)
	case s.Fleet.Stopped && record.Finished():
		return fmt.Errorf("%s is installed, and Ironic has stopped. To install it again, replace it through the "+
			"cluster: delete its Machine and its BareMetalHost there, and add the host anew", name)
	case s.Fleet.Stopped:
		return fmt.Errorf("the daemon is ending, and can't try %s again: start it anew", name)
	case record.Finished() && retry.Decision != Reinstall:
		return fmt.Errorf("%s is installed, and is not installed again unless you pass --reinstall", name)
	case record.Uncertain && retry.Decision == NoDecision:
		return fmt.Errorf("the install of %s may have finished. Look at its console, and pass --installed or --reinstall",
			name)
	case !record.Uncertain && !record.Finished() && retry.Decision != NoDecision:
		return fmt.Errorf("--%s is for a host whose install may have finished, and %s isn't one", retry.Decision, name)
	case record.Begun() && !record.Finished() && record.Blocked == "":
		return fmt.Errorf("%s is being installed: wait until it finishes or is blocked", name)
	default:
		return nil
	}
}

// Retry does what CheckRetry has allowed.
func (s Situation) Retry(retry Retry) Situation {
	record := &s.Record
	record.RefusedWith = ""
	if len(retry.Wipes) > 0 || record.Cause == CauseWipeDisk {
		// The last word counts, so that a mistyped disk can be taken back. It means the disks as they were last shown.
		record.WipesReplaceFlags = record.WipesReplaceFlags || record.Cause == CauseWipeDisk && len(retry.Wipes) > 0
		record.Wipes, record.WipePins = retry.Wipes, maps.Clone(record.WipePins)
		maps.DeleteFunc(record.WipePins, func(word string, _ WipePin) bool { return slices.Contains(retry.Wipes, word) })
	}
	if retry.TakeOver {
		record.TakeOver = s.Host.BMC.Address.Text
	}
	switch {
	case retry.Decision == Installed:
		record.Stage, record.Blocked, record.Cause, record.Uncertain = Deployed, "", "", false
		return s
	case retry.Decision == Reinstall:
		// The consent is for the server that was being installed, wherever the entry leads now.
		if !retry.TakeOver {
			record.TakeOver = record.BMC
		}
		s = s.fromTheBeginning()
		s.Record.ReinstallFrom = s.Record.Attempt
		return s.WithEntry(s.Host, s.Fingerprints)
	case record.Blocked == "":
		return s.fromTheBeginning()
	default:
		return s.unblock()
	}
}

// unblock spares the host a boot if its inventory only has to be judged anew, or its probe can look again.
func (s Situation) unblock() Situation {
	record := s.Record
	wasJudged := record.BlockedHints != nil && record.hasInventory()
	switch {
	case record.Begun():
	case wasJudged && (!record.BlockedHints.Equal(s.Host.DiskHints()) || record.BlockedOptions != s.judgingOptions()):
	case wasJudged && record.Probe != nil && record.Target != nil && record.Cause != CauseWipeRemovable:
		record.Request = new(record.Probe.Again())
	default:
		return s.fromTheBeginning()
	}
	s.Record = record.unblocked()
	now := s.Clock.Observed
	s.Signs.LastProgress, s.Signs.StateSince, s.Signs.BusySince, s.Signs.RequestSince = now, now, now, now
	return s
}

func (s Situation) fromTheBeginning() Situation {
	s.Record = s.Record.unblocked().startAgain()
	s.Record.Target, s.Record.Findings = nil, nil
	s.BMC, s.Signs, s.Node, s.NodeIsFresh = BMCChecks{}, Signs{}, nil, false
	s.putBackFailed = false
	return s
}

func (r Record) unblocked() Record {
	r.Blocked, r.BlockedHints, r.BlockedOptions, r.Uncertain = "", nil, "", false
	r.Failures, r.Interruptions, r.LastFailure = 0, 0, ""
	return r.recovered()
}
