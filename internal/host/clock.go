package host

import "time"

// longestGap is the most that one tick can add. Ticks come about every second, so a longer gap means that the
// daemon was paused or starved, and couldn't have heard the host.
const longestGap = 5 * time.Second

// Clock is a host's time. Every timeout is measured on Observed, which pauses whenever we can't observe the host.
type Clock struct {
	// Now is the time of day, for what people read and for the pauses between tries.
	Now      time.Time
	Observed time.Duration
}

// Tick moves the clock on to now. It is the one place where time is accounted.
// The host isn't to blame for time in which we may not act either, as when the journal can't be written.
func (s Situation) Tick(now time.Time, mayAct bool) Situation {
	heldUp := s.needsNode() && (s.IronicFailure != "" || s.Site.Lacking != "" && !s.mustPutBack())
	if mayAct && !heldUp && !s.Clock.Now.IsZero() {
		s.Clock.Observed += min(max(now.Sub(s.Clock.Now), 0), longestGap)
	}
	s.Clock.Now = now
	return s
}

// since is the observed time that has passed since an earlier reading of the clock.
func (s Situation) since(then time.Duration) time.Duration { return s.Clock.Observed - then }
