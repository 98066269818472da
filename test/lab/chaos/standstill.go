package chaos

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// Moment is a point of an install at which a server can keep Ironic waiting.
type Moment string

// The moments, in order. Ironic holds the node's lock in all but AwaitingTheWrite.
const (
	Verifying        Moment = "verifying the BMC"
	Inspecting       Moment = "inserting the ISO"
	StartingTheWrite Moment = "starting a write that is under way"
	MissingTheWrite  Moment = "starting a write that has finished"
	AwaitingTheWrite Moment = "waiting for the write"
	SettingBoot      Moment = "setting the boot device"
	PoweringOn       Moment = "powering on"
)

// Moments returns them all.
func Moments() []Moment {
	return []Moment{Verifying, Inspecting, StartingTheWrite, MissingTheWrite, AwaitingTheWrite, SettingBoot, PoweringOn}
}

// These are the moments that a server's BMC holds, and those that its agent does.
var (
	heldRequests = map[Moment]func(*rig.Host, *http.Request) bool{
		Verifying:   func(_ *rig.Host, r *http.Request) bool { return strings.HasPrefix(r.UserAgent(), "python") },
		Inspecting:  isBMCRequest("BMC: InsertMedia"),
		SettingBoot: isBMCRequest("BMC: PATCH Hdd (disk written)"),
		PoweringOn:  isBMCRequest("BMC: Reset On (disk written)"),
	}
	agentFaults = map[Moment]lab.Faults{
		StartingTheWrite: {HoldsInstallReply: true, HoldsInstall: true},
		MissingTheWrite:  {HoldsInstallReply: true},
		AwaitingTheWrite: {HoldsInstall: true},
	}
)

func isBMCRequest(name string) func(*rig.Host, *http.Request) bool {
	return func(h *rig.Host, r *http.Request) bool { return bmcRequest(h, r) == name }
}

// Standstill stops every host at a moment of its own, so that one kill meets them all on any machine.
type Standstill struct {
	stops    []*stop
	released chan struct{}
}

type stop struct {
	host   *rig.Host
	moment Moment
	// isHeld means that the BMC has met the moment's request.
	isHeld atomic.Bool
}

// NewStandstill deals the moments out to hosts that have yet to be racked. Call Arm once they are.
func NewStandstill(hosts []*rig.Host, moments ...Moment) *Standstill {
	s := &Standstill{released: make(chan struct{})}
	for i, h := range hosts {
		at := &stop{host: h, moment: moments[i%len(moments)]}
		s.stops = append(s.stops, at)
		if heldRequests[at.moment] != nil {
			h.Spec.BMC.Middleware = s.holdReply(at)
		}
	}
	return s
}

// holdReply lets the request have its effect. The reply is short, so it goes out only when the handler returns.
func (s *Standstill) holdReply(at *stop) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			isDue := heldRequests[at.moment](at.host, r)
			next.ServeHTTP(w, r)
			if isDue && !at.isHeld.Swap(true) {
				select {
				case <-s.released:
				case <-r.Context().Done():
				}
			}
		})
	}
}

// Arm gives the agents their faults.
func (s *Standstill) Arm() {
	for _, at := range s.stops {
		at.host.SetFaults(agentFaults[at.moment])
	}
}

// IsReached reports whether every host has come to its moment.
func (s *Standstill) IsReached() bool {
	return !slices.ContainsFunc(s.stops, func(at *stop) bool { return !at.isReached() })
}

func (at *stop) isReached() bool {
	switch at.moment {
	case StartingTheWrite, AwaitingTheWrite:
		return len(at.host.History().Writes) > 0
	case MissingTheWrite:
		return len(at.host.History().FinishedInstalls()) > 0
	default:
		return at.isHeld.Load()
	}
}

// MomentsOf returns the different moments of the hosts that match.
func (s *Standstill) MomentsOf(matches func(*rig.Host) bool) (moments []Moment) {
	for _, at := range s.stops {
		if matches(at.host) && !slices.Contains(moments, at.moment) {
			moments = append(moments, at.moment)
		}
	}
	return moments
}

// ReleaseReplies lets the servers answer. A write that is under way goes on until ReleaseWrites.
func (s *Standstill) ReleaseReplies() {
	close(s.released)
	for _, at := range s.stops {
		at.host.SetFaults(lab.Faults{HoldsInstall: at.host.Faults().HoldsInstall})
	}
}

// ReleaseWrites lets the writes finish.
func (s *Standstill) ReleaseWrites() {
	for _, at := range s.stops {
		at.host.SetFaults(lab.Faults{})
	}
}
