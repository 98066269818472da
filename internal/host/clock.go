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
// While the journal can't be written we may not act, so the host isn't to blame for that time either.
func (s Situation) Tick(now time.Time, journalWritable bool) Situation {
	heldUp := s.needsNode() && (s.IronicFailure != "" || s.Site.Lacking != "" && !s.mustPutBack())
	if journalWritable && !heldUp && !s.Clock.Now.IsZero() {
		s.Clock.Observed += min(max(now.Sub(s.Clock.Now), 0), longestGap)
	}
	s.Clock.Now = now
	return s
}

// since is the observed time that has passed since an earlier reading of the clock.
func (s Situation) since(then time.Duration) time.Duration { return s.Clock.Observed - then }
