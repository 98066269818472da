package host

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

const (
	gibibyte = 1 << 30
	// smallestDisk holds CoreOS's boot partitions and the 8 GiB root that it insists on.
	smallestDisk = 10 * gibibyte
	byPathPrefix = "/dev/disk/by-path/"
)

// plainIdentifier is a value in which Ironic's hint language can find no operator.
var plainIdentifier = regexp.MustCompile(`^[\w/][\w ./:+-]*$`)

// NamesPath reports whether deviceName is a by-path link rather than a kernel name.
func (h Hints) NamesPath() bool { return strings.HasPrefix(h.DeviceName, byPathPrefix) }

// Matches reports whether disk meets every hint, by the rules of the agent that will write to it.
func (h Hints) Matches(disk Disk) bool {
	name := disk.Name
	if h.NamesPath() {
		name = disk.ByPath
	}
	equal := func(hint, value string) bool { return hint == "" || agentForm(hint) == agentForm(value) }
	within := func(hint, value string) bool { return strings.Contains(agentForm(value), agentForm(hint)) }
	return equal(h.DeviceName, name) && equal(h.HCTL, disk.HCTL) && equal(h.SerialNumber, disk.SerialNumber) &&
		equal(h.WWN, disk.WWN) && equal(h.WWNWithExtension, disk.WWNWithExtension) &&
		equal(h.WWNVendorExtension, disk.WWNVendorExtension) &&
		within(h.Model, disk.Model) && within(h.Vendor, disk.Vendor) &&
		disk.SizeBytes/gibibyte >= int64(h.MinSizeGigabytes) &&
		(h.Rotational == nil || *h.Rotational == disk.Rotational)
}

// agentForm is the text that the agent compares: trimmed, in lower case and URL-quoted.
func agentForm(text string) string {
	quoted := url.QueryEscape(strings.ToLower(strings.TrimSpace(text)))
	return strings.NewReplacer("+", "%20", "%2F", "/").Replace(quoted)
}

func (h Hints) matching(disks []Disk) []Disk {
	var found []Disk
	for _, disk := range disks {
		// An empty card reader or virtual drive is no disk.
		if disk.SizeBytes > 0 && h.Matches(disk) {
			found = append(found, disk)
		}
	}
	return found
}

// Target is the disk that a host is installed on.
type Target struct {
	Disk Disk `json:"disk"`
	// ChosenBy is the config's hints at the time of the choice.
	ChosenBy Hints `json:"chosenBy"`
	// Pin is what the agent is told. It finds the same disk when names move between boots.
	Pin Hints `json:"pin"`
}

// ChooseDisk returns the one disk that the hints name. Its error lists the disks and hints to paste.
func ChooseDisk(hints Hints, disks []Disk) (Target, error) {
	var problem string
	found := hints.matching(disks)
	switch {
	case len(Hints{}.matching(disks)) == 0:
		return Target{}, errors.New("the agent found no disk. If the disks are behind a RAID controller, create a volume there")
	case len(found) == 0:
		problem = fmt.Sprintf("no disk matches the root device hints {%s}", hints)
	case len(found) > 1 && hints.IsEmpty():
		problem = fmt.Sprintf("the host has %d disks and no rootDeviceHints", len(found))
	case len(found) > 1:
		problem = fmt.Sprintf("%d disks match the root device hints {%s}", len(found), hints)
	case found[0].SizeBytes < smallestDisk:
		problem = fmt.Sprintf("%s is too small: it has %s, and CoreOS needs %s",
			found[0].Name, sizeText(found[0].SizeBytes), sizeText(smallestDisk))
	default:
		return Target{Disk: found[0], ChosenBy: hints, Pin: pin(hints, found[0], disks)}, nil
	}
	return Target{}, diskError(problem, disks)
}

// findAgain returns the target as a later boot's inventory shows it.
func (t Target) findAgain(disks []Disk) (Target, error) {
	found := t.Pin.matching(disks)
	if len(found) != 1 || found[0].SizeBytes != t.Disk.SizeBytes {
		return Target{}, diskError(fmt.Sprintf("the disk that was chosen on an earlier boot {%s} can't be found again", t.Pin), disks)
	}
	t.Disk = found[0]
	return t, nil
}

// pin keeps hints that name the disk by what it is, and not by where it is.
func pin(hints Hints, disk Disk, disks []Disk) Hints {
	lasting := Hints{WWN: hints.WWN, WWNWithExtension: hints.WWNWithExtension, SerialNumber: hints.SerialNumber}
	if !lasting.IsEmpty() && len(lasting.matching(disks)) == 1 && hints.DeviceName == "" && hints.HCTL == "" {
		return hints
	}
	return identify(disk, disks)
}

// identify returns the most lasting hint that fits disk alone. RAID volumes can share a WWN, and cheap disks a serial.
func identify(disk Disk, disks []Disk) Hints {
	for _, candidate := range []struct {
		value string
		hints Hints
	}{
		{disk.WWN, Hints{WWN: disk.WWN}},
		{disk.WWNWithExtension, Hints{WWNWithExtension: disk.WWNWithExtension}},
		{disk.SerialNumber, Hints{SerialNumber: disk.SerialNumber}},
		{disk.ByPath, Hints{DeviceName: disk.ByPath}},
	} {
		// The agent reads a missing value as "none".
		usable := plainIdentifier.MatchString(candidate.value) && agentForm(candidate.value) != "none"
		if found := candidate.hints.matching(disks); usable && len(found) == 1 && found[0] == disk {
			return candidate.hints
		}
	}
	return Hints{DeviceName: disk.Name}
}
