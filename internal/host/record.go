package host

import (
	"fmt"
	"time"
)

// Stage is how far a host's install has come. It only goes back once the host is known not to have finished.
type Stage string

// The stages, in order.
const (
	// Preparing means that no install is under way.
	Preparing Stage = "preparing"
	// Installing is recorded before the install is asked for.
	Installing Stage = "installing"
	// Written means that CoreOS is on the disk, and the host is not yet set to boot from it.
	Written Stage = "written"
	// Bootable means that only the power-on is left.
	Bootable Stage = "bootable"
	Deployed Stage = "deployed"
	// Adopted means that the cluster has the host's record.
	Adopted Stage = "handed-off"
)

// Record is what the journal keeps of one control-plane host.
type Record struct {
	ID           ID     `json:"id,omitempty"`
	Name         string `json:"name"`
	Role         Role   `json:"role"`
	MachineIndex int    `json:"machineIndex"`
	BootMAC      string `json:"bootMACAddress"`
	// BMC and SystemID recognise the server, should another entry be pointed at it.
	BMC      string `json:"bmc"`
	SystemID string `json:"systemID,omitempty"`

	Stage Stage `json:"stage"`
	// Attempt numbers the host's nodes in Ironic. Starting again is raising it.
	Attempt int `json:"attempt"`
	// Failures counts the attempts that spent a boot and failed.
	Failures int `json:"failures,omitempty"`

	// CheckedWith is the fingerprint of the settings that passed the preflight checks.
	CheckedWith     string `json:"checkedWith,omitempty"`
	IPMICipherSuite string `json:"ipmiCipherSuite,omitempty"`

	Inventory *Inventory `json:"inventory,omitempty"`
	// InventoryOf is the node that reported Inventory.
	InventoryOf string  `json:"inventoryOf,omitempty"`
	Target      *Target `json:"target,omitempty"`

	// Blocked is why the host waits for a person.
	Blocked string `json:"blocked,omitempty"`
	// BlockedHints is the hints that named no single disk. New ones need no new boot.
	BlockedHints *Hints `json:"blockedHints,omitempty"`
	// RefusedWith is the fingerprint of the settings whose login the BMC refused.
	RefusedWith string `json:"refusedWith,omitempty"`
	// Uncertain means that only a person can tell whether the install finished.
	Uncertain bool `json:"uncertain,omitempty"`

	// Trouble is the last thing that went wrong and is being tried again.
	Trouble string `json:"trouble,omitempty"`
	// The back-off starts anew with each run.
	TroubleSince time.Time `json:"-"`
	Delays       int       `json:"-"`
	RetryAt      time.Time `json:"-"`
}

// Begun reports whether the host's disk may hold an install of ours.
func (r Record) Begun() bool { return r.Stage != Preparing }

// Finished reports whether the host is installed, and must never be touched again.
func (r Record) Finished() bool { return r.Stage == Deployed || r.Stage == Adopted }

// Block stops work on the host until it is retried.
func (r Record) Block(reason string) Record {
	r = r.Recovered()
	r.Blocked = reason
	if r.Stage == Written || r.Stage == Bootable {
		// The user may now boot the host by hand, after which we must not power it off.
		r.Uncertain = true
		r.Blocked += fmt.Sprintf(". CoreOS is on the disk. Once the host runs from it: metalstrap retry %s --installed. "+
			"To start again instead: metalstrap retry %[1]s --reinstall", r.Name)
	}
	return r
}

// Delay notes trouble that may pass. It backs off, and blocks the host once the trouble has lasted for patience.
func (r Record) Delay(reason string, now time.Time, patience time.Duration) Record {
	const longestDelay = 30 * time.Second
	if r.TroubleSince.IsZero() {
		r.TroubleSince = now
	}
	if lasted := now.Sub(r.TroubleSince); lasted >= patience {
		return r.Block(fmt.Sprintf("%s (tried for %s)", reason, roughly(lasted)))
	}
	r.Trouble = reason
	r.RetryAt = now.Add(min(time.Second<<min(r.Delays, 5), longestDelay))
	r.Delays++
	return r
}

// Recovered ends the back-off.
func (r Record) Recovered() Record {
	r.Trouble, r.TroubleSince, r.Delays, r.RetryAt = "", time.Time{}, 0, time.Time{}
	return r
}

// Unblock lets a blocked host go on, with the given hints. It never makes an uncertain host certain.
func (r Record) Unblock(hints Hints) Record {
	if r.Blocked == "" || r.Uncertain {
		return r
	}
	if r.Begun() {
		r.Blocked = ""
		return r
	}
	onlyHintsWereWrong := r.BlockedHints != nil && !r.BlockedHints.Equal(hints)
	if !onlyHintsWereWrong {
		r = r.Reinstall()
	}
	r.Blocked, r.BlockedHints, r.Failures = "", nil, 0
	return r
}

// Reinstall starts the host from the beginning, on a person's word that it isn't installed.
func (r Record) Reinstall() Record {
	r = r.Recovered().startAgain()
	r.Blocked, r.BlockedHints, r.Uncertain, r.Failures = "", nil, false, 0
	r.CheckedWith, r.SystemID, r.Target = "", "", nil
	return r
}

// ConfirmInstalled finishes an uncertain host, on a person's word that it runs the installed system.
func (r Record) ConfirmInstalled() Record {
	r.Stage, r.Blocked, r.Uncertain = Deployed, "", false
	return r
}

func (r Record) startAgain() Record {
	r.Stage = Preparing
	r.Attempt++
	return r
}
