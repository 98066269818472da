package host

import (
	"fmt"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/finding"
)

// The causes for which an inventory doesn't fit the host's entry.
const (
	// CauseDiskChoice is root device hints that don't name exactly one disk that can be installed on.
	CauseDiskChoice finding.Cause = "disk-choice"
	// CauseNetworkMismatch is a networkConfig that names NICs which the server lacks.
	CauseNetworkMismatch finding.Cause = "network-mismatch"
)

// judgeInventory returns the record with its target disk and its findings, or blocked.
func (s Situation) judgeInventory() Record {
	record := s.Record
	if s.Network != nil {
		if err := s.Network.CheckNICs(record.Inventory.NICs); err != nil {
			return record.block(CauseNetworkMismatch, err.Error())
		}
	}
	target, diskErr := s.chooseDisk()
	record.Target = target
	record, wipes, wipeErr := s.findWipes(record)

	// These checks are made even with no disk, so that a person sees all that is wrong after one boot.
	if s.Readiness != nil {
		var wiped []string
		for _, disk := range wipes {
			wiped = append(wiped, disk.Name)
		}
		record.Findings = s.Readiness(record, wiped)
	}
	cause, reason := s.Policy.stops(record.Findings)
	switch {
	case diskErr != nil:
		cause, reason = CauseDiskChoice, diskErr.Error()
	case wipeErr != nil:
		cause, reason = CauseWipeDisk, wipeErr.Error()
	case s.Policy.WipeAllDisks && unnamedRemovableDisk(record, wipes) != "":
		cause, reason = CauseWipeRemovable, fmt.Sprintf("--wipe-all-disks would also erase the removable or USB disk %s. "+
			"Unplug it, or name it too with --wipe, or leave that flag out and name each disk to clear",
			unnamedRemovableDisk(record, wipes))
	case reason == "":
		return record
	}
	record.BlockedHints, record.BlockedOptions = new(s.Host.DiskHints()), s.judgingOptions()
	return record.block(cause, reason)
}

// chooseDisk keeps to the disk that the same hints chose in an earlier boot.
func (s Situation) chooseDisk() (*Target, error) {
	hints, disks, earlier := s.Host.DiskHints(), s.Record.Inventory.Disks, s.Record.Target
	target, err := ChooseDisk(hints, disks)
	if earlier != nil && earlier.ChosenBy.Equal(hints) {
		target, err = earlier.findAgain(disks)
	}
	if err != nil {
		return nil, err
	}
	return &target, nil
}

// judgingOptions spells out all but the hints that a person can change about how an inventory is judged.
func (s Situation) judgingOptions() string {
	options := slices.Concat(s.Policy.SkipChecks, s.askedWipes())
	if s.Policy.Strict {
		options = append(options, "--strict")
	}
	return strings.Join(options, " ")
}

// stops returns why the findings block a host, and the cause of the first. It returns nothing if they don't.
func (p Policy) stops(findings []finding.Finding) (finding.Cause, string) {
	stopping := withSeverity(findings, finding.Error)
	if p.Strict {
		for _, warning := range withSeverity(findings, finding.Warning) {
			warning.Message += fmt.Sprintf(" (--strict makes this warning of the check %s an error)", warning.Check)
			stopping = append(stopping, warning)
		}
	}
	if len(stopping) == 0 {
		return "", ""
	}
	var messages []string
	for _, found := range stopping {
		messages = append(messages, found.Message)
	}
	return stopping[0].Cause, strings.Join(messages, "\n")
}

// Warnings returns all that the host's checks have warned of.
func (s Situation) Warnings() []finding.Finding {
	all := slices.Concat(s.BMC.Findings, s.Record.Findings, []finding.Finding{s.Notice, s.WithheldWarning()})
	return withSeverity(all, finding.Warning)
}

func withSeverity(findings []finding.Finding, severity finding.Severity) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return f.Severity != severity })
}
