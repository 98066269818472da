// Package status is the daemon's endpoint, and its client.
package status

import (
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/imagecache"
)

// Phase is how far the daemon has come.
type Phase string

// The phases, in order.
const (
	Starting     Phase = "starting"
	Fetching     Phase = "fetching"
	Provisioning Phase = "provisioning"
	HandingOff   Phase = "handing-off"
	Done         Phase = "done"
)

// Status is the reply to GET /status.
type Status struct {
	Cluster string `json:"cluster"`
	// InfraID tells this cluster from an earlier one of the same name.
	InfraID string `json:"infraID"`
	// InstallID tells this install from an earlier one of the same cluster.
	InstallID string    `json:"installID"`
	Phase     Phase     `json:"phase"`
	Since     time.Time `json:"since"`
	// Now is the daemon's clock, so that ages are right on a machine whose own differs.
	Now time.Time `json:"now"`
	// WaitingFor is what the daemon as a whole waits for, beyond its hosts.
	WaitingFor string `json:"waitingFor"`
	// WaitingSince is when that wait began.
	WaitingSince time.Time `json:"waitingSince,omitzero"`
	// Diagnosis says what has probably gone wrong when that wait grows long.
	Diagnosis string `json:"diagnosis,omitempty"`
	// Error is why the hand-off has stopped and needs a person, or why a daemon that has ended failed.
	Error string `json:"error,omitempty"`
	// Cause is the code of Error or of Diagnosis.
	Cause finding.Cause `json:"cause,omitempty"`
	// RecordsToApply is the folder of the hand-off's records, when there is no kubeconfig to apply them with.
	RecordsToApply string `json:"recordsToApply,omitempty"`
	// IronicStopped means that Ironic and DHCP have stopped for good.
	IronicStopped bool                  `json:"letGo"`
	Images        []imagecache.Progress `json:"images"`
	// Hosts lists the hosts that metalstrap installs: the control plane, and with --workers those too.
	Hosts []Host `json:"hosts"`
	// Workers counts the config's other hosts, which are left to the cluster.
	Workers int `json:"workers"`
	// Withheld names the hosts that the cluster is not given, as their servers may run something.
	Withheld []string `json:"withheld,omitempty"`
	// Warnings are those about the hand-off, and about the withheld hosts that aren't among Hosts.
	Warnings []finding.Finding `json:"warnings,omitempty"`
	// Ended means that this is the last status of a daemon that is no longer running.
	Ended bool `json:"ended,omitempty"`
	Invocation
}

// Invocation is how the user's commands reach this install. The daemon may run in a VM, so these are the paths on the
// user's machine, and not its own.
type Invocation struct {
	// Dir is the install directory.
	Dir string `json:"dir,omitempty"`
	// Flags holds the other flags that status, retry and gather need, each followed by its value.
	Flags []string `json:"flags,omitempty"`
	// Sudo means that only root can read the daemon's token, as when it runs as a service.
	Sudo bool `json:"sudo,omitempty"`
	// InVM means that 'metalstrap vm create' made the daemon's machine.
	InVM bool `json:"inVM,omitempty"`
	// ByInstall means that 'metalstrap install' did, which also takes the steps after the hand-off.
	ByInstall bool `json:"byInstall,omitempty"`
}

// Host is one host that metalstrap installs.
type Host struct {
	Name       string     `json:"name"`
	Role       host.Role  `json:"role"`
	BootMAC    string     `json:"bootMACAddress"`
	Phase      host.Phase `json:"phase"`
	Since      time.Time  `json:"since"`
	WaitingFor string     `json:"waitingFor"`
	// WaitingSince is when that wait began.
	WaitingSince time.Time `json:"waitingSince,omitzero"`
	// Attempt counts the host's boots of the agent from 1, and Attempts is how many it gets before it is blocked.
	Attempt  int `json:"attempt"`
	Attempts int `json:"attempts"`
	// NextTry is when metalstrap will try again by itself, at the latest, unless the host makes progress.
	NextTry time.Time `json:"nextTry,omitzero"`
	// Error is why the host is blocked.
	Error string `json:"error"`
	// Cause is the code of Error or of Diagnosis.
	Cause finding.Cause `json:"cause,omitempty"`
	// Remedies lists the ways out for a blocked host, where a plain retry is not enough.
	Remedies []host.Remedy `json:"remedies,omitempty"`
	// DiskChoices is set when the host is blocked because its root device hints name no single usable disk.
	DiskChoices []DiskChoice `json:"diskChoices,omitempty"`
	// LastFailure is why the attempt before this one ended.
	LastFailure string `json:"lastFailure,omitempty"`
	// Survey is what the BMC said of the server, before metalstrap first started it.
	Survey *bmc.Survey `json:"survey,omitempty"`
	// BootProgress is the BMC's own word on how far the firmware has come.
	BootProgress string `json:"bootProgress,omitempty"`
	// Findings holds the warnings of the checks of the BMC and of the live system.
	Findings []finding.Finding `json:"findings,omitempty"`
	// Diagnosis is what has probably gone wrong with a host that isn't blocked.
	Diagnosis string          `json:"diagnosis,omitempty"`
	Timeline  host.Timeline   `json:"timeline,omitempty"`
	Inventory *host.Inventory `json:"inventory,omitempty"`
	// Disk is the name of the chosen one among the inventory's disks.
	Disk string `json:"disk,omitempty"`
}

// DiskChoice is a disk that a host could be installed on.
type DiskChoice struct {
	host.Disk
	// Hint is the line for the host's entry in the config that chooses this disk and no other.
	Hint string `json:"hint"`
}

// NewDiskChoice pairs a disk with the hints that identify it.
func NewDiskChoice(disk host.Disk, hints host.Hints) DiskChoice {
	return DiskChoice{Disk: disk, Hint: "rootDeviceHints: {" + hints.String() + "}"}
}
