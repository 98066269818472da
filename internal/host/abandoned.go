package host

import (
	"fmt"
	"time"
)

// abandonedAfter is far longer than Ironic takes to pass a node from one of its threads to the next.
const abandonedAfter = 10 * time.Second

// failedStates holds the states in which a conductor works under the node's lock, and where each leads if it fails.
var failedStates = map[NodeState]NodeState{
	Verifying: Enrolled, Inspecting: InspectFailed, Cleaning: CleanFailed, Deploying: DeployFailed,
}

// withNode takes Ironic's report, and fails a node that a conductor has abandoned, as Ironic often doesn't.
// A conductor that takes over from a dead one only unlocks a node that was being verified or inspected.
// One that starts fails no more than eight nodes in each state. The rest would stay as they are for good.
func (s Situation) withNode(node *Node) Situation {
	if node == nil || s.Node == nil || node.ID != s.Node.ID {
		s.Signs.UnlockedSince, s.Signs.Answer = nil, AgentAnswer{}
	}
	s.Node = node
	if node == nil || node.Busy || failedStates[node.State] == "" {
		s.Signs.UnlockedSince = nil
		return s
	}
	if s.Signs.UnlockedSince == nil {
		s.Signs.UnlockedSince = new(s.Clock.Observed)
	}
	if s.since(*s.Signs.UnlockedSince) >= abandonedAfter {
		s.Node = new(*node)
		s.Node.State, s.Node.ErrorKind, s.Node.Abandoned = failedStates[node.State], Interrupted, true
		s.Node.Error = fmt.Sprintf("Ironic's conductor stopped while the node was in the state %q", node.State)
	}
	return s
}
