package host

import (
	"slices"
	"time"
)

// Policy is the user's choices that bear on every host.
type Policy struct {
	// TakeOver names the hosts that may be restarted though they are on, or holds AllHosts.
	TakeOver     []string
	WipeAllDisks bool
	// Attempts is how many boots a failing host gets.
	Attempts int
	// BMCTimeout is how long a BMC may go on failing.
	BMCTimeout time.Duration
	// BootTimeout is how long a booting host may show no sign of life.
	BootTimeout time.Duration
	// AgentTimeout is how long a running agent may be silent.
	AgentTimeout time.Duration
	// InstallTimeout is how long a live agent may take to clean or to install.
	InstallTimeout time.Duration
}

// AllHosts in Policy.TakeOver stands for every host.
const AllHosts = "all"

// MayTakeOver reports whether the user has agreed to a restart of the named host's server.
func (p Policy) MayTakeOver(name string) bool {
	return slices.Contains(p.TakeOver, name) || slices.Contains(p.TakeOver, AllHosts)
}

// Situation is all that the next step depends on.
type Situation struct {
	Now    time.Time
	Policy Policy
	Host   Host
	// Fingerprint stands for the settings that the host's node and boot image are made from.
	Fingerprint string
	Record      Record
	// Node is nil when Ironic has none for the host.
	Node *Node
	// Hold names what the daemon lacks to boot a server, such as its images.
	Hold string
	// Objection is a reason to write nothing, found by comparing the host with others or with its networkConfig.
	Objection string
	// BootNICInBond means that the inventory has the boot NIC, though under its bond's MAC.
	BootNICInBond bool
	Signs         Signs
}

// Signs is what this run has seen of the host's present node.
type Signs struct {
	// LastProgress is the last sign of life or change of state.
	LastProgress time.Time
	StateSince   time.Time
	Timeline     Timeline
	// RefusedBeats counts the agent's heartbeats that Ironic has refused in a row.
	RefusedBeats int
	// DroppedBeat means that the last heartbeat met a busy node and was lost.
	DroppedBeat      bool
	MediaAttached    bool
	DiskBootPrepared bool
	PoweredOnByHand  bool
	// AgentBeats means that heartbeats reach the daemon, whether or not Ironic takes them up.
	AgentBeats bool

	// ISOServer, MediaURL and IronicURL are where the BMC and the host were told to go.
	ISOServer string
	MediaURL  string
	IronicURL string
	// TLSFailure is the BMC's failed handshake with the image server.
	TLSFailure string
	// StrangeMACs asked for a DHCP lease, and are in no host's entry.
	StrangeMACs []string
}

// Action is one thing that can be done to a host.
type Action string

// The actions. Only Clean and Install lead to a write on a disk.
const (
	Wait            Action = "wait"
	Check           Action = "check the BMC"
	Enroll          Action = "enroll"
	Verify          Action = "verify the BMC"
	Inspect         Action = "inspect"
	ReadInventory   Action = "read the inventory"
	PinDisk         Action = "pin the disk"
	AttachMedia     Action = "attach the boot ISO again"
	MakeAvailable   Action = "make available"
	Clean           Action = "wipe all disks"
	Install         Action = "install"
	RepeatBeat      Action = "repeat a dropped heartbeat"
	PrepareDiskBoot Action = "set the host to boot from its disk"
	PowerOn         Action = "power on"
	Freeze          Action = "freeze the node"
	Remove          Action = "remove the node"
)

// Step is a decision. Record must be stored before Action is taken.
type Step struct {
	Record Record
	Action Action
	// Reason is what is awaited, or why a node is frozen.
	Reason string
}

func (s Situation) do(action Action) Step { return Step{Record: s.Record, Action: action} }

func (s Situation) waitFor(what string) Step {
	return Step{Record: s.Record, Action: Wait, Reason: what}
}

func note(record Record) Step { return Step{Record: record, Action: Wait} }
