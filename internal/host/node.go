package host

import (
	"slices"
	"time"
)

// NodeState is the state of a host's node in Ironic.
type NodeState string

// The states that decisions turn on. Any other is one that Ironic leaves by itself.
const (
	Enrolled      NodeState = "enroll"
	Verifying     NodeState = "verifying"
	Manageable    NodeState = "manageable"
	Inspecting    NodeState = "inspecting"
	InspectWait   NodeState = "inspect wait"
	InspectFailed NodeState = "inspect failed"
	Cleaning      NodeState = "cleaning"
	CleanWait     NodeState = "clean wait"
	CleanFailed   NodeState = "clean failed"
	Available     NodeState = "available"
	Deploying     NodeState = "deploying"
	DeployWait    NodeState = "wait call-back"
	DeployFailed  NodeState = "deploy failed"
	Active        NodeState = "active"
	NodeError     NodeState = "error"
)

// DeployStep is the part of a deployment that a node is in, or failed in.
type DeployStep int

// The steps, in order.
const (
	UnknownStep DeployStep = iota
	StartingAgent
	WritingDisk
	SettingBoot
	PoweringOn
)

// FailureKind sorts Ironic's errors by what should be done about them.
type FailureKind int

// The kinds of failure.
const (
	OtherFailure FailureKind = iota
	// RefusedCredentials must not be tried again: BMCs lock accounts.
	RefusedCredentials
	// BMCFailure came before a boot was spent.
	BMCFailure
	// MediaRefused is a BMCFailure in which the BMC would not take the ISO.
	MediaRefused
	// PermanentFailure would only come again, such as the agent's own report that a step failed.
	PermanentFailure
	// AgentUnreachable means that Ironic could not call the agent back.
	AgentUnreachable
	// Interrupted means that Ironic was restarted, lost a conductor, or had no worker free.
	Interrupted
)

// Node is what Ironic reports of a host.
type Node struct {
	ID    string
	State NodeState
	// Busy means that Ironic is working on the node, and would refuse a request.
	Busy      bool
	PoweredOn bool
	// Attempt and Fingerprint are those that the node was created with.
	Attempt     int
	Fingerprint string
	Inspected   bool
	// AgentKnown means that Ironic has the address of a running agent.
	AgentKnown    bool
	LastHeartbeat time.Time
	RootDevice    Hints
	Step          DeployStep
	// A node that is InMaintenance starts nothing more.
	InMaintenance     bool
	MaintenanceReason string
	// Abandoned means that the failure is our own reading: Ironic still has the node in the state before it.
	Abandoned bool
	// OwnParent is a fault of some Ironic builds, after which the node can't be powered on.
	OwnParent bool

	Error     string
	ErrorKind FailureKind
}

// waitsForUsOrAgent reports whether the node is in a state that Ironic doesn't leave by itself.
func (n *Node) waitsForUsOrAgent() bool {
	return n.failed() || slices.Contains(
		[]NodeState{Enrolled, Manageable, InspectWait, CleanWait, Available, DeployWait, Active}, n.State)
}

func (n *Node) failed() bool {
	switch n.State {
	case InspectFailed, CleanFailed, DeployFailed, NodeError:
		return true
	default:
		return n.State == Enrolled && n.Error != ""
	}
}

func (n *Node) deploymentStarted() bool {
	return n.State == Deploying || n.State == DeployWait || n.State == DeployFailed || n.State == Active
}
