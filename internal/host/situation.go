package host

import (
	"net/netip"
	"slices"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
)

// Situation is all that a host's next step depends on. It is a value: its methods return changed copies.
type Situation struct {
	Policy       Policy
	Host         Host
	Fingerprints Fingerprints
	// Network is the host's networkConfig, or nil.
	Network Network
	// Readiness makes the checks of the live system, for a record with an inventory. It is given the kernel names
	// of the disks that will be wiped. It must change nothing.
	Readiness func(record Record, wiped []string) []finding.Finding

	// Record is the part that the install journal keeps. All that follows is lost in a restart.
	Record Record
	Clock  Clock
	BMC    BMCChecks
	Signs  Signs

	// Node is Ironic's last report, and nil when it has no node for the host.
	Node *Node
	// NodeIsFresh means that the report is newer than the last action, and than any wait but that in Ironic's queue.
	NodeIsFresh bool
	// IronicFailure is why the last look at Ironic failed, and empty if it didn't.
	IronicFailure string
	// notReady counts the requests in a row that Ironic was not ready for.
	notReady int
	// putBackFailed means that this run has given up on putting the server back.
	putBackFailed bool
	// Notice tells the user what became of a server that we booted and won't install.
	Notice finding.Finding

	Site  Site
	Fleet Fleet
}

// Policy is the user's choices that bear on every host.
type Policy struct {
	// TakeOver names the hosts that may be restarted though they are on, or holds AllHosts.
	TakeOver     []string
	WipeAllDisks bool
	Wipes        []Wipe
	// SkipChecks names the checks that are left out.
	SkipChecks []string
	// Strict makes a warning about a host block it.
	Strict bool
	// InspectOnly stops each host once its inventory has been judged, so that no disk can be written.
	InspectOnly bool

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

// Fingerprints stand for parts of a host's entry, so that the journal can notice a change and yet hold no password.
type Fingerprints struct {
	// Settings covers all that the node and the boot image are made from. The disk hints are applied later.
	Settings string
	// Identity covers what says which server the host is: the BMC's address, the boot MAC and the networkConfig.
	Identity string
	// Login covers the user name and password, and Account those together with the BMC's address.
	Login, Account string
}

// Network is what decisions need of a host's networkConfig.
type Network interface {
	// HasMAC reports whether the NICs prove that the server has this MAC of its own.
	HasMAC(nics []NIC, mac string) bool
	// AssignsMAC reports whether the boot image makes some interface carry this MAC.
	AssignsMAC(mac string) bool
	// CheckNICs explains why the document doesn't fit a server with these NICs.
	CheckNICs(nics []NIC) error
}

// BMCChecks is what this run has learnt from the host's BMC.
type BMCChecks struct {
	// Survey is the last one that succeeded, or nil. SurveyedAt is when it ended.
	Survey     *bmc.Survey
	SurveyedAt time.Time
	// Tried means that the BMC has been asked with the present entry, Passed that its own checks found no error,
	// and Compared that nothing speaks against it among the other BMCs either.
	Tried, Passed, Compared bool
	// Findings holds the warnings.
	Findings []finding.Finding
	// Installed is empty unless the last survey of a spare has led to a server whose install has begun.
	Installed []finding.Finding
}

// Site is what the daemon's servers offer the host.
type Site struct {
	// Lacking names what the daemon lacks to boot a server, such as its images.
	Lacking string
	// ISOServer, MediaURL and IronicURL are where the BMC and the host are told to go.
	ISOServer, MediaURL, IronicURL string
	// StrangeMACs asked for a DHCP lease, and are in no host's entry.
	StrangeMACs []string
}

// Fleet is what bears on a host from the others, and from the install as a whole.
type Fleet struct {
	// BootMACs holds the name of every listed host, by its boot MAC.
	BootMACs map[string]string
	// Reinstalled means that an install which --reinstall has set aside had booted this server.
	Reinstalled bool
	// HasTurn means that the host may start to boot, as not too many others are at it.
	HasTurn bool
	Grace   Grace
	// Peers holds the other inspected hosts' addresses, by name. It is nil while any of them is still booting.
	Peers map[string][]netip.Addr
	// Stopped means that this run will install nothing more, and IronicStopped that Ironic can do nothing more either.
	Stopped, IronicStopped bool
}

// Grace is the time that workers get once the control plane is installed.
type Grace int

// The states of the grace, in order.
const (
	BeforeGrace Grace = iota
	InGrace
	AfterGrace
	// AfterLastWrite means that the workers which were being written when the grace ended have had their time too.
	AfterLastWrite
)
