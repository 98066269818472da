package host

import "slices"

// Action is one thing that can be done for a host.
type Action string

// The actions that only read.
const (
	Wait    Action = "wait"
	Survey  Action = "survey the BMC"
	Compare Action = "compare the BMCs"
	Look    Action = "look at the node"
	// AskAgent learns how the write went, where Ironic was interrupted and can't tell.
	AskAgent Action = "ask the agent about the write"
	// Conclude ends a host that is only inspected, once its findings are stored.
	Conclude Action = "conclude the inspection"
)

// The other actions. Only Clean and Install lead to a write on a disk, as does a record's Request to wipe one.
const (
	Enroll           Action = "enroll"
	Verify           Action = "verify the BMC"
	BuildImages      Action = "build the boot images"
	Inspect          Action = "inspect"
	SendInventory    Action = "give Ironic the inventory"
	PinDisk          Action = "pin the disk"
	AttachMedia      Action = "attach the boot ISO again"
	MakeAvailable    Action = "make available"
	Clean            Action = "wipe disks"
	Install          Action = "install"
	PassHeartbeat    Action = "give Ironic the agent's heartbeat"
	PrepareDiskBoot  Action = "set the host to boot from its disk"
	PowerOn          Action = "power on"
	PutInMaintenance Action = "put the node in maintenance"
	Remove           Action = "remove the node"
	PutBack          Action = "put the server back"
	PowerBackOn      Action = "power the server on again"
)

// AsksIronic reports whether the action waits for Ironic, during which the host can't be observed.
func (a Action) AsksIronic() bool {
	return !slices.Contains([]Action{Wait, Survey, Compare, AskAgent, Conclude, BuildImages, PutBack, PowerBackOn}, a)
}

// Step is a decision. Record must be stored before Action is taken.
type Step struct {
	Record Record
	Action Action
	// Reason is what is awaited, or why a node is put in maintenance. A Wait with no reason is either
	// a change of the record, after which the next step is due at once, or a host that is at rest.
	Reason string
}

func (s Situation) do(action Action) Step { return Step{Record: s.Record, Action: action} }

func (s Situation) doAndWaitFor(action Action, what string) Step {
	return Step{Record: s.Record, Action: action, Reason: what}
}

func (s Situation) waitFor(what string) Step { return s.doAndWaitFor(Wait, what) }

func note(record Record) Step { return Step{Record: record, Action: Wait} }

// followsJudging reports whether the action is taken only once the present inventory has been judged.
func (a Action) followsJudging() bool {
	return slices.Contains([]Action{Conclude, PinDisk, AttachMedia, MakeAvailable, Clean, Install}, a)
}
