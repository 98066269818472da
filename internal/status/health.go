package status

import "github.com/metalstrap/metalstrap/internal/host"

func (h Host) isInstalled() bool {
	return h.Phase == host.PhaseDeployed || h.Phase == host.PhaseHandedOff
}

func (h Host) isBlocked() bool { return h.Phase == host.PhaseBlocked }

func (h Host) isLeft() bool { return h.Phase == host.PhaseLeft }

func (h Host) isBeingTried() bool { return !h.isInstalled() && !h.isBlocked() && !h.isLeft() }

// mayBeStuck reports whether the host has been silent for longer than a healthy one is.
func (h Host) mayBeStuck() bool { return h.Diagnosis != "" && !h.isBlocked() && !h.isLeft() }

// mayBeWritten reports whether the install has begun, after which a plain retry is refused.
func (h Host) mayBeWritten() bool { return h.isInstalled() || h.Timeline.Has(host.InstallStarted) }

func count(hosts []Host, matches func(Host) bool) int {
	found := 0
	for _, h := range hosts {
		if matches(h) {
			found++
		}
	}
	return found
}

// trouble names what is wrong with the install as a whole, in a few words for a headline. It is empty if nothing is.
func (s Status) trouble() string {
	subject := "the install"
	switch s.Phase {
	case Fetching:
		subject = "the download"
	case HandingOff:
		subject = "the hand-off"
	}
	switch {
	case s.Error != "":
		return subject + " has stopped"
	case s.Diagnosis != "":
		return subject + " may be stuck"
	default:
		return ""
	}
}
