package host

import (
	"slices"
	"time"
)

// Event is a milestone that a host has passed.
type Event struct {
	Milestone Milestone `json:"milestone"`
	At        time.Time `json:"at"`
	// Bytes is how much the host has read, for the milestones that are downloads.
	Bytes int64 `json:"bytes,omitempty"`
	// Boots counts how often the kernel was loaded.
	Boots  int    `json:"boots,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// Timeline is the milestones of a host's present attempt, in the order that they were seen.
type Timeline []Event

// With returns a copy that includes the sighting.
func (t Timeline) With(seen Sighting, now time.Time) Timeline {
	t = slices.Clone(t)
	i := t.index(seen.Milestone)
	if i < 0 {
		i, t = len(t), append(t, Event{Milestone: seen.Milestone, At: now.UTC()})
	}
	t[i].Bytes += seen.Bytes
	if seen.Boot {
		t[i].Boots++
	}
	if seen.Detail != "" {
		t[i].Detail = seen.Detail
	}
	return t
}

// IsProgress tells a host that is getting on from one that repeats itself: a lease renewed,
// a BMC that polls the ISO, or an agent that is started and pulled again and again.
func (t Timeline) IsProgress(seen Sighting) bool {
	const step, largestImage = 1 << 20, 4 << 30
	i := t.index(seen.Milestone)
	if i < 0 || seen.Boot {
		return true
	}
	before := t[i].Bytes
	return (before+seen.Bytes)/step > before/step && before < largestImage*int64(max(1, t.Boots()))
}

// Has reports whether the host has passed the milestone.
func (t Timeline) Has(milestone Milestone) bool { return t.index(milestone) >= 0 }

// Boots counts how often the host has loaded the agent's kernel.
func (t Timeline) Boots() int {
	boots := 0
	for _, event := range t {
		boots += event.Boots
	}
	return boots
}

func (t Timeline) index(milestone Milestone) int {
	return slices.IndexFunc(t, func(event Event) bool { return event.Milestone == milestone })
}
