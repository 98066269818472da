package host

import (
	"crypto/x509"
	"time"
)

const (
	// HeartbeatTimeout is how long Ironic is given to take up a heartbeat. It answers first, and drops one that then
	// meets a locked node.
	HeartbeatTimeout = 5 * time.Second
	// freshHeartbeat is well within the five minutes after which Ironic restarts a server rather than use its agent.
	freshHeartbeat = 2 * time.Minute
)

// Heartbeat is one heartbeat of the host's agent. The gateway answers it, and Ironic is given it only when it is
// needed, as each costs Ironic as much as a step.
type Heartbeat struct {
	Received time.Time
	// Certificate is the one that Ironic must accept to call the agent back, or nil.
	Certificate *x509.Certificate
	// Body and Version are the request as it came. The body holds the agent's token.
	Body    []byte
	Version string
}

func (e *Heartbeat) applyTo(s *Situation) {
	Reached{Milestone: AgentCalled}.applyTo(s)
	s.Signs.Heartbeat = e
	// Ironic may have no need of a heartbeat for long, as during a wipe. Where it fails to take one, that is no progress.
	if s.Node != nil && s.agentRuns() && !s.Node.Busy && !s.Signs.Passed.Refused && !s.heartbeatIsNotTakenUp() {
		s.Signs.LastProgress = s.Clock.Observed
	}
}

// PassedHeartbeat is the last heartbeat that Ironic has answered.
type PassedHeartbeat struct {
	Heartbeat *Heartbeat
	At        time.Time
	Refused   bool
	// Before is the node's LastHeartbeat until this one is taken up. It is by Ironic's clock, which may not be ours.
	Before time.Time
}

// afterPassHeartbeat counts no failure but a refusal of the agent. After any other, the heartbeat is as if dropped.
func (s Situation) afterPassHeartbeat(outcome Outcome) Situation {
	refused := outcome.Failure != nil && outcome.Failure.Kind == Refused
	s.Signs.Passed = PassedHeartbeat{
		Heartbeat: outcome.Heartbeat, At: s.Clock.Now, Refused: refused, Before: s.Node.LastHeartbeat,
	}
	if refused {
		s.Signs.RefusedHeartbeats++
	} else if outcome.Failure == nil {
		s.Signs.RefusedHeartbeats = 0
	}
	return s
}

// HeartbeatIsPending reports whether Ironic may yet take up the heartbeat that it was last given.
func (s Situation) HeartbeatIsPending() bool {
	return s.heartbeatIsNotTakenUp() && s.Clock.Now.Sub(s.Signs.Passed.At) < HeartbeatTimeout
}

func (s Situation) heartbeatIsNotTakenUp() bool {
	passed := s.Signs.Passed
	return passed.Heartbeat != nil && !passed.Refused && s.Node != nil && s.Node.LastHeartbeat.Equal(passed.Before)
}

// hasHeartbeatToPass gives Ironic one heartbeat at a time: a new one, or the last again if it was dropped.
func (s Situation) hasHeartbeatToPass() bool {
	isNews := s.Signs.Heartbeat != s.Signs.Passed.Heartbeat || s.heartbeatIsNotTakenUp()
	return s.Node.Inspected && s.agentIsHeard() && isNews && !s.HeartbeatIsPending()
}

// ironicKnowsAgent reports whether Ironic would use the running agent, and not boot another.
func (s Situation) ironicKnowsAgent() bool {
	passed := s.Signs.Passed
	isFresh := s.Clock.Now.Sub(passed.At) < freshHeartbeat
	return s.Node.AgentKnown && isFresh && !passed.Refused && !s.heartbeatIsNotTakenUp()
}

// agentIsHeard reports whether heartbeats reach the daemon, whether or not Ironic takes them up.
func (s Situation) agentIsHeard() bool {
	return s.Signs.Heartbeat != nil && s.Clock.Now.Sub(s.Signs.Heartbeat.Received) < time.Minute
}
