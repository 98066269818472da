package host

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/probe"
)

// Stage is how far a host's install has come. It only goes back once the host is known not to have finished.
type Stage string

// The stages.
const (
	// Preparing means that no install is under way.
	Preparing Stage = "preparing"
	// Installing is recorded before the install is asked for.
	Installing Stage = "installing"
	// Written means that CoreOS is on the disk, and the host is not yet set to boot from it.
	Written Stage = "written"
	// Bootable means that only the power-on is left.
	Bootable Stage = "bootable"
	// Deployed means that the host has been powered on, to boot from its disk.
	Deployed Stage = "deployed"
	// Adopted means that the cluster has the host's record.
	Adopted Stage = "handed-off"
)

// AtLeast reports whether the stage is other, or one that comes after it.
func (s Stage) AtLeast(other Stage) bool {
	order := []Stage{Preparing, Installing, Written, Bootable, Deployed, Adopted}
	return slices.Index(order, s) >= slices.Index(order, other)
}

// Record is what the install journal keeps of one host. It holds no secret.
type Record struct {
	ID           ID     `json:"id,omitempty"`
	Name         string `json:"name"`
	Role         Role   `json:"role"`
	MachineIndex int    `json:"machineIndex"`
	BootMAC      string `json:"bootMACAddress"`
	// BMC, SystemID and SerialNumber recognise the server, should another entry be pointed at it.
	BMC          string `json:"bmc"`
	SystemID     string `json:"systemID,omitempty"`
	SerialNumber string `json:"serialNumber,omitempty"`

	Stage Stage `json:"stage"`
	// Attempt numbers the host's nodes in Ironic and its boot images. Raising it starts the host again.
	Attempt int `json:"attempt"`
	// Failures counts the attempts that spent a boot and failed, and LastFailure says how the last of them did.
	Failures    int    `json:"failures,omitempty"`
	LastFailure string `json:"lastFailure,omitempty"`
	// Interruptions counts the attempts that ended because Ironic was restarted or lost a conductor.
	Interruptions int `json:"interruptions,omitempty"`
	// ReinstallFrom is the first attempt after a person last said that the host is to be installed again.
	ReinstallFrom int `json:"reinstallFrom,omitempty"`

	// TakeOver is the BMC address whose server a person has allowed us to restart, with a retry.
	TakeOver string `json:"takeOver,omitempty"`
	// Wipes names the disks that a person has asked us to clear, with a retry.
	Wipes []string `json:"wipes,omitempty"`
	// WipesReplaceFlags means that a retry has taken back the disks that --wipe named, as one could not be found.
	WipesReplaceFlags bool `json:"wipesReplaceFlags,omitempty"`
	// WipePins holds the disk that each word given to --wipe has been found to mean.
	WipePins map[string]WipePin `json:"wipePins,omitempty"`
	// Request is what the probe has been asked to do, and has not yet answered.
	Request *probe.Request `json:"request,omitempty"`

	// Original is recorded before a server is first booted, and is dropped once it has been put back.
	Original *Original `json:"original,omitempty"`
	// PutBack means that the server must be put back before anything else is done.
	PutBack bool `json:"putBack,omitempty"`
	// BootedNode is the node in Ironic that was asked to boot the server in this attempt.
	BootedNode string `json:"bootedNode,omitempty"`

	Inventory *Inventory `json:"inventory,omitempty"`
	// InventoryOf is the node whose boot gave Inventory.
	InventoryOf string `json:"inventoryOf,omitempty"`
	// Probe is what the live system reported ahead of its agent in the last boot, or nil.
	Probe    *probe.Report `json:"probe,omitempty"`
	ProbedAt time.Time     `json:"probedAt,omitzero"`
	Target   *Target       `json:"target,omitempty"`
	// Peers holds the other hosts' addresses, by name, once the probe has been asked to ping them.
	Peers map[string][]netip.Addr `json:"peers,omitempty"`
	// Findings holds what the checks of the live system have found.
	Findings []finding.Finding `json:"findings,omitempty"`

	// Blocked is why the host waits for a person, and Cause is the code of that or of Trouble.
	Blocked string        `json:"blocked,omitempty"`
	Cause   finding.Cause `json:"cause,omitempty"`
	// BlockedHints and BlockedOptions are what an inventory was judged with when it blocked the host.
	// With other ones it is judged again, which needs no new boot.
	BlockedHints   *Hints `json:"blockedHints,omitempty"`
	BlockedOptions string `json:"blockedOptions,omitempty"`
	// RefusedWith is the fingerprint of the account whose login the BMC refused.
	RefusedWith string `json:"refusedWith,omitempty"`
	// WrongWith is the fingerprint of the identity that the server turned out not to have. Only a boot disproves it.
	WrongWith string `json:"wrongWith,omitempty"`
	// Uncertain means that only a person can tell whether the install finished.
	Uncertain bool `json:"uncertain,omitempty"`
	// Left is why a worker was given up, and left to the cluster.
	Left string `json:"left,omitempty"`
	// Withheld means that the host's server may run something, so that the cluster must not be given it as a spare.
	Withheld bool `json:"withheld,omitempty"`

	// Trouble is the last thing that went wrong and is being tried again.
	Trouble string `json:"trouble,omitempty"`
	// Backoff starts anew with each run.
	Backoff Backoff `json:"-"`
}

// Original is a server as it was before we booted it, and how to reach it again.
type Original struct {
	BMC string `json:"bmc"`
	// Login is the fingerprint of the user name and password, which the config may since have moved to another entry.
	Login                          string `json:"login,omitempty"`
	DisableCertificateVerification bool   `json:"disableCertificateVerification,omitempty"`
	// Server is its make, model and serial number, if its BMC told them.
	Server string    `json:"server,omitempty"`
	State  bmc.State `json:"state,omitzero"`
	// Restored means that all but the power is as it was. Repeating the rest would restart the server's own system.
	Restored bool `json:"restored,omitempty"`
}

func (o *Original) String() string {
	if o.Server == "" {
		return "the server at " + o.BMC
	}
	return fmt.Sprintf("the server at %s (%s)", o.BMC, o.Server)
}

// Backoff is the pauses between the tries of something that fails.
type Backoff struct {
	// Action is the one that failed, if the trouble is an action's.
	Action Action
	// Since is when the trouble began, on the host's clock.
	Since   time.Duration
	Tries   int
	RetryAt time.Time
}

// Booted reports whether this install has booted the host's server, which is then ours to restart.
func (r Record) Booted() bool { return r.Original != nil || r.Begun() }

// BootedBMC is the address through which the server was booted, which a corrected entry may no longer have.
func (r Record) BootedBMC() string {
	switch {
	case r.Original != nil:
		return r.Original.BMC
	case r.Begun():
		return r.BMC
	default:
		return ""
	}
}

// Begun reports whether the host's disk may hold an install of ours.
func (r Record) Begun() bool { return r.Stage.AtLeast(Installing) }

// Finished reports whether the host is installed, and must never be touched again.
func (r Record) Finished() bool { return r.Stage.AtLeast(Deployed) }

// hasInventory reports whether the agent of this attempt has reported.
func (r Record) hasInventory() bool { return r.BootedNode != "" && r.InventoryOf == r.BootedNode }

// block stops work on the host until it is retried.
func (r Record) block(cause finding.Cause, reason string) Record {
	r = r.recovered()
	r.Blocked, r.Cause = reason, cause
	r.Withheld = r.Withheld || showsServerInUse(cause)
	if r.Stage.AtLeast(Written) {
		// The user may now boot the host from its disk, after which we must not power it off.
		r.Uncertain = true
		r.Blocked += ". CoreOS is on the disk. Once the host runs from it, retry with --installed. " +
			"To start again instead, retry with --reinstall"
	}
	return r
}

// recovered ends the back-off.
func (r Record) recovered() Record {
	r.Trouble, r.Backoff = "", Backoff{}
	if r.Blocked == "" && r.Left == "" {
		r.Cause = ""
	}
	return r
}

// startAgain ends the attempt. Its node, its boot image and its agent's path are of no more use.
func (r Record) startAgain() Record {
	r.Stage, r.BootedNode, r.Request, r.Peers = Preparing, "", nil, nil
	r.Attempt++
	return r
}
