package chaos

import (
	"net/http"
	"net/http/httptest"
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
	Verifying         Moment = "verifying the BMC"
	Inspecting        Moment = "inserting the ISO"
	PreparingTheWrite Moment = "preparing a deployment"
	StartingTheWrite  Moment = "starting a write that is under way"
	MissingTheWrite   Moment = "starting a write that has finished"
	AwaitingTheWrite  Moment = "waiting for the write"
	SettingBoot       Moment = "setting the boot device"
	PoweringOn        Moment = "powering on"
)

// Moments returns them all.
func Moments() []Moment {
	return []Moment{
		Verifying, Inspecting, PreparingTheWrite, StartingTheWrite, MissingTheWrite, AwaitingTheWrite, SettingBoot,
		PoweringOn,
	}
}

// agentFaults holds the moments at which the agent keeps Ironic waiting. At the others, the BMC does.
var agentFaults = map[Moment]lab.Faults{
	StartingTheWrite: {HoldsInstallReply: true, HoldsInstall: true},
	MissingTheWrite:  {HoldsInstallReply: true},
	AwaitingTheWrite: {HoldsInstall: true},
}

// Standstill stops every host at a moment of its own, so that one kill meets them all on any machine.
type Standstill struct {
	// IsDeploying asks Ironic. Only PreparingTheWrite needs it, as a server can't tell that moment by itself.
	IsDeploying func(*rig.Host) bool

	stops      []*stop
	isReleased atomic.Bool
}

type stop struct {
	host   *rig.Host
	moment Moment
	// isHeld means that the BMC has met the moment's request.
	isHeld atomic.Bool
}

// NewStandstill deals the moments out to hosts that have yet to be racked. Call Arm once they are.
func NewStandstill(hosts []*rig.Host, moments ...Moment) *Standstill {
	s := &Standstill{}
	for i, h := range hosts {
		at := &stop{host: h, moment: moments[i%len(moments)]}
		s.stops = append(s.stops, at)
		h.Spec.BMC.Middleware = s.holdReply(at)
	}
	return s
}

// holdReply lets the request have its effect first.
func (s *Standstill) holdReply(at *stop) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if s.isReleased.Load() || !s.isDue(at, r) {
				next.ServeHTTP(w, r)
				return
			}
			reply := httptest.NewRecorder()
			next.ServeHTTP(reply, r)
			at.isHeld.Store(true)
			lab.Stall(w, r, func() bool { return !s.isReleased.Load() })
			send(w, reply)
		})
	}
}

// isDue reports whether a request to the BMC is the one that marks the host's moment.
func (s *Standstill) isDue(at *stop, r *http.Request) bool {
	isIronics := strings.HasPrefix(r.UserAgent(), "python")
	switch request := bmcRequest(at.host, r); at.moment {
	case Verifying:
		return isIronics
	case Inspecting:
		return request == "BMC: InsertMedia"
	case PreparingTheWrite:
		return isIronics && s.IsDeploying(at.host)
	case SettingBoot:
		return request == "BMC: PATCH Hdd (disk written)"
	case PoweringOn:
		return request == "BMC: Reset On (disk written)"
	default:
		return false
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
	s.isReleased.Store(true)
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
