package host

// Milestone is a point that a host passes on its way into the cluster.
type Milestone string

// The milestones, in the order that a host passes them.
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

// Sighting is a sign of life from a host, seen by one of the services that it uses.
type Sighting struct {
	BootMAC   string
	Milestone Milestone
	// Bytes is how much was sent since the last sighting of this milestone.
	Bytes int64
	// Boot marks the one request in each boot that loads the kernel, so that a loop can be counted.
	Boot   bool
	Detail string
}
