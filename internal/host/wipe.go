package host

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/probe"
)

// The causes for which disks are not wiped.
const (
	// CauseWipeDisk is a disk named with --wipe that can't be told for sure.
	CauseWipeDisk finding.Cause = "wipe-disk-unknown"
	// CauseWipeFailed is a wipe that the live system failed at, or never answered.
	CauseWipeFailed finding.Cause = "wipe-failed"
	// CauseWipeRemovable is a removable disk that --wipe-all-disks would erase, though nobody has named it.
	CauseWipeRemovable finding.Cause = "wipe-removable"
)

// probeTimeout is how long the probe may take over a request.
const probeTimeout = 2 * time.Minute

// Wipe is one more disk of one host to clear, named by serial number, WWN or kernel name.
type Wipe struct{ Host, Disk string }

// ParseWipe reads HOST:DISK.
func ParseWipe(text string) (Wipe, error) {
	name, disk, _ := strings.Cut(text, ":")
	wipe := Wipe{Host: strings.TrimSpace(name), Disk: strings.TrimSpace(disk)}
	if wipe.Host == "" || wipe.Disk == "" {
		return Wipe{}, fmt.Errorf("%q is not HOST:DISK, such as m0:S4EVNX0M123456 or m0:/dev/sdb", text)
	}
	return wipe, nil
}

// WipesOf returns the disks of the named host that --wipe asks to clear.
func (p Policy) WipesOf(name string) (disks []string) {
	for _, wipe := range p.Wipes {
		if wipe.Host == name {
			disks = append(disks, wipe.Disk)
		}
	}
	return disks
}

func (s Situation) askedWipes() []string {
	if s.Record.WipesReplaceFlags {
		return s.Record.Wipes
	}
	return slices.Concat(s.Policy.WipesOf(s.Host.Name), s.Record.Wipes)
}

// findWipes returns the disks that are to be cleared, and the record with each one pinned. A kernel name may
// mean another disk in the next boot, so from the first boot on it stands for the disk that it meant then.
func (s Situation) findWipes(record Record) (Record, []probe.Disk, error) {
	var disks []probe.Disk
	report, pins := record.Probe, maps.Clone(record.WipePins)
	for _, asked := range s.askedWipes() {
		if report == nil {
			return record, nil, errors.New("--wipe needs the live system's probe, which has sent no report. " +
				"Clear the disk in another way, or pass --wipe-all-disks instead")
		}
		pin, pinned := pins[asked]
		if pinned && pin.BootID != "" && pin.BootID != report.BootID {
			continue
		} else if !pinned {
			pin.Disk = asked
		}
		disk, err := report.FindDisk(pin.Disk)
		if err != nil {
			return record, nil, fmt.Errorf("--wipe %s: %w", asked, err)
		}
		pin.Disk = report.Identify(disk)
		if pin.Disk == disk.Name {
			pin.BootID = report.BootID
		}
		if pins == nil {
			pins = map[string]WipePin{}
		}
		pins[asked] = pin
		disks = append(disks, disk)
	}
	record.WipePins = pins
	return record, disks, nil
}

// WipePin is the disk that a word given to --wipe stands for.
type WipePin struct {
	// Disk is its serial number or WWN. If it has neither it is its kernel name, which holds only in the boot BootID.
	Disk   string `json:"disk"`
	BootID string `json:"bootID,omitempty"`
}

// unnamedRemovableDisk returns the name of one that Ironic's wipe of all disks would erase, or nothing.
func unnamedRemovableDisk(record Record, wipes []probe.Disk) string {
	for _, disk := range DistinctDisks(record.Inventory.Disks) {
		named := slices.ContainsFunc(wipes, func(wipe probe.Disk) bool { return wipe.Name == disk.Name })
		if disk.Removable && !named && !disk.sameAs(record.Target.Disk) {
			return disk.Name
		}
	}
	return ""
}

// nextToWipe asks the probe to clear the named disks. The request is in the journal before it is served.
func (s Situation) nextToWipe() (step Step, pending bool) {
	_, disks, _ := s.findWipes(s.Record)
	if len(disks) == 0 {
		return Step{}, false
	}
	request := s.Record.Probe.WipeRequest(disks...)
	if len(request.Wipe) == 0 {
		return Step{}, false
	}
	s.Record.Request = &request
	return note(s.Record), true
}

// awaitProbe waits for the answer to the record's request.
func (s Situation) awaitProbe() Step {
	record, request := s.Record, *s.Record.Request
	answered, isWipe := record.Probe.Answers(request), len(request.Wipe) > 0
	record.Request = nil
	switch {
	case answered && isWipe && record.Probe.WipeError != "":
		return note(record.block(CauseWipeFailed, "the live system could not wipe the disk: "+record.Probe.WipeError))
	case answered:
		return note(record)
	case s.since(s.Signs.RequestSince) < probeTimeout && isWipe:
		return s.waitFor("the live system to wipe a disk")
	case s.since(s.Signs.RequestSince) < probeTimeout/2:
		return s.waitFor("the live system to make its checks again")
	case isWipe:
		return note(record.block(CauseWipeFailed, fmt.Sprintf(
			"the live system has not wiped %s in %s. Look at the host's console", request.Wipe[0].Name, roughly(probeTimeout))))
	case len(request.Ping) > 0:
		return note(record)
	default:
		return note(record.startAgain())
	}
}

// ProbeRequest is what the probe is to be told when it asks, or nil.
func (s Situation) ProbeRequest() *probe.Request {
	if s.atRest() {
		return nil
	}
	return s.Record.Request
}
