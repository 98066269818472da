package host

import (
	"slices"
	"time"
)

// Milestone is a point that a host passes on its way into the cluster.
type Milestone string

// The milestones.
const (
	BMCVerified      Milestone = "bmc-verified"
	MediaAttached    Milestone = "media-attached"
	PoweredOn        Milestone = "powered-on"
	DHCPLease        Milestone = "dhcp-lease"
	BootScript       Milestone = "boot-script"
	ImageRead        Milestone = "image-read"
	RootFetched      Milestone = "root-fetched"
	AgentImagePulled Milestone = "agent-image-pulled"
	AgentCalled      Milestone = "agent-called"
	Inventoried      Milestone = "inventory"
	DiskChosen       Milestone = "disk-chosen"
	InstallStarted   Milestone = "install-started"
	InstallFinished  Milestone = "install-finished"
	Rebooted         Milestone = "rebooted"
	HandedOff        Milestone = "handed-off"
	NodeJoined       Milestone = "node-joined"
)

// position is the milestone's place in the order in which a host passes them.
func (m Milestone) position() int {
	return slices.Index([]Milestone{
		BMCVerified, MediaAttached, PoweredOn, DHCPLease, BootScript, ImageRead, RootFetched, AgentImagePulled,
		AgentCalled, Inventoried, DiskChosen, InstallStarted, InstallFinished, Rebooted, HandedOff, NodeJoined,
	}, m)
}

// Passed is a milestone that a host has passed.
type Passed struct {
	Milestone Milestone `json:"milestone"`
	At        time.Time `json:"at"`
	// Bytes is how much the host has read, for the milestones that are downloads.
	Bytes int64 `json:"bytes,omitempty"`
	// Boots counts how often the kernel was loaded.
	Boots  int    `json:"boots,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// Timeline is the milestones of a host's present attempt, in order.
type Timeline []Passed

// With returns a copy that includes the event. Some milestones are learnt late, from Ironic.
// Such a one takes its proper place, and a time no later than that of the next.
func (t Timeline) With(event Reached, now time.Time) Timeline {
	t = slices.Clone(t)
	i := t.index(event.Milestone)
	if i < 0 {
		for i = len(t); i > 0 && t[i-1].Milestone.position() > event.Milestone.position(); i-- {
			now = t[i-1].At
		}
		t = slices.Insert(t, i, Passed{Milestone: event.Milestone, At: now.UTC()})
	}
	t[i].Bytes += event.Bytes
	if event.Boot {
		t[i].Boots++
	}
	if event.Detail != "" {
		t[i].Detail = event.Detail
	}
	return t
}

// mostBoots allows for a second boot, which Ironic itself may ask for.
const mostBoots = 2

// IsProgress tells a host that is getting on from one that repeats itself: a lease renewed, a BMC that polls
// the ISO, a kernel that is loaded again and again, or an agent that is started and pulled without end.
func (t Timeline) IsProgress(event Reached) bool {
	const step, largestImage = 1 << 20, 4 << 30
	i := t.index(event.Milestone)
	switch {
	case i < 0:
		return true
	case event.Milestone == ImageRead && t.Boots() > mostBoots:
		return false
	case event.Boot:
		return true
	}
	before := t[i].Bytes
	return (before+event.Bytes)/step > before/step && before < largestImage*mostBoots
}

// Has reports whether the host has passed the milestone.
func (t Timeline) Has(milestone Milestone) bool { return t.index(milestone) >= 0 }

// Boots counts how often the host has loaded the agent's kernel.
func (t Timeline) Boots() int {
	boots := 0
	for _, passed := range t {
		boots += passed.Boots
	}
	return boots
}

func (t Timeline) index(milestone Milestone) int {
	return slices.IndexFunc(t, func(passed Passed) bool { return passed.Milestone == milestone })
}
