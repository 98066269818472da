package host

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/metalstrap/metalstrap/internal/probe"
)

const (
	gibibyte = 1 << 30
	// MinimumDiskSize holds CoreOS's boot partitions and the 8 GiB root that it insists on.
	MinimumDiskSize = 10 * gibibyte
	byPathPrefix    = "/dev/disk/by-path/"
	// shortWWN is the length of a WWN without its vendor extension: 0x and 16 digits.
	shortWWN = 18
)

// plainIdentifier is a value in which Ironic's hint language can find no operator.
var plainIdentifier = regexp.MustCompile(`^[\w/][\w ./:+-]*$`)

// addProbed adds what only the probe can see. Both name the disk in the same boot.
func (d *Disk) addProbed(report *probe.Report) {
	if probed, found := report.Disk(d.Name); found {
		d.Removable, d.Holds = d.Removable || probed.Removable, probed.Holds
		d.OtherSerialNumbers = slices.DeleteFunc(slices.Clone(probed.SerialNumbers),
			func(serial string) bool { return serial == d.SerialNumber })
	}
}

// serialNumbers returns each form that the agent matches: the inventory's, and udev's two.
// Without the probe's word, udev's long form is put together as udev does for SATA and for SCSI.
func (d Disk) serialNumbers() []string {
	forms := append([]string{d.SerialNumber}, d.OtherSerialNumbers...)
	if len(d.OtherSerialNumbers) == 0 && d.SerialNumber != "" {
		forms = append(forms, strings.Join(strings.Fields(d.Model+" "+d.SerialNumber), "_"))
	}
	if digits, isNAA := strings.CutPrefix(d.WWN, "0x"); isNAA && len(d.OtherSerialNumbers) == 0 {
		forms = append(forms, "3"+digits)
	}
	return forms
}

// wwns returns both forms that the agent matches: with the vendor's extension, and without it.
func (d Disk) wwns() []string {
	if strings.HasPrefix(d.WWN, "0x") && len(d.WWN) > shortWWN {
		return []string{d.WWN, d.WWN[:shortWWN]}
	}
	return []string{d.WWN}
}

// sameAs reports whether both are one disk, seen by the same path or by two paths to one LUN.
func (d Disk) sameAs(other Disk) bool {
	sameLUN := d.WWN != "" && d.SerialNumber != "" && d.WWN == other.WWN && d.SerialNumber == other.SerialNumber &&
		d.WWNWithExtension == other.WWNWithExtension && d.SizeBytes == other.SizeBytes
	return d.Name == other.Name || sameLUN
}

// NamesPath reports whether deviceName is a by-path link rather than a kernel name.
func (h Hints) NamesPath() bool { return strings.HasPrefix(h.DeviceName, byPathPrefix) }

// Matches reports whether disk meets every hint, by the rules of the agent that will write to it.
func (h Hints) Matches(disk Disk) bool {
	name := disk.Name
	if h.NamesPath() {
		name = disk.ByPath
	}
	equal := func(hint string, forms ...string) bool {
		return hint == "" || slices.ContainsFunc(forms, func(form string) bool { return agentForm(hint) == agentForm(form) })
	}
	within := func(hint, value string) bool { return strings.Contains(agentForm(value), agentForm(hint)) }
	return equal(h.DeviceName, name) &&
		equal(h.HCTL, disk.HCTL) &&
		equal(h.SerialNumber, disk.serialNumbers()...) &&
		equal(h.WWN, disk.wwns()...) &&
		equal(h.WWNWithExtension, disk.WWNWithExtension) &&
		equal(h.WWNVendorExtension, disk.WWNVendorExtension) &&
		within(h.Model, disk.Model) &&
		within(h.Vendor, disk.Vendor) &&
		disk.SizeBytes/gibibyte >= int64(h.MinSizeGigabytes) &&
		(h.Rotational == nil || *h.Rotational == disk.Rotational)
}

// agentForm is the text that the agent compares: trimmed, in lower case and URL-quoted.
func agentForm(text string) string {
	quoted := url.QueryEscape(strings.ToLower(strings.TrimSpace(text)))
	return strings.ReplaceAll(strings.ReplaceAll(quoted, "+", "%20"), "%2F", "/")
}

// matching returns the disks that meet the hints, each by the first of its paths that does.
func (h Hints) matching(disks []Disk) []Disk {
	var found []Disk
	for _, disk := range disks {
		// An empty card reader or virtual drive is no disk.
		if disk.SizeBytes > 0 && h.Matches(disk) && !slices.ContainsFunc(found, disk.sameAs) {
			found = append(found, disk)
		}
	}
	return found
}

// identifiers returns the hints that name a disk by what it is, and not by where it is or what it is like.
func (h Hints) identifiers() Hints {
	return Hints{WWN: h.WWN, WWNWithExtension: h.WWNWithExtension, SerialNumber: h.SerialNumber}
}

// DistinctDisks returns each disk once, however many paths lead to it.
func DistinctDisks(disks []Disk) []Disk { return Hints{}.matching(disks) }

// Target is the disk that a host is installed on.
type Target struct {
	Disk Disk `json:"disk"`
	// ChosenBy is the config's hints at the time of the choice.
	ChosenBy Hints `json:"chosenBy"`
	// Pin is what the agent is told. It finds the same disk when names move between boots.
	Pin Hints `json:"pin"`
}

// ChooseDisk returns the one disk that the hints name. Its error lists the disks and hints to paste.
// A removable disk is chosen only by its serial number or WWN.
func ChooseDisk(hints Hints, disks []Disk) (Target, error) {
	matched := hints.matching(disks)
	found := slices.DeleteFunc(slices.Clone(matched), func(disk Disk) bool {
		return disk.Removable && hints.identifiers().IsEmpty()
	})
	var problem string
	switch {
	case len(DistinctDisks(disks)) == 0:
		return Target{}, errors.New("the agent found no disk. If the disks are behind a RAID controller, create a volume")
	case len(matched) == 0:
		problem = fmt.Sprintf("no disk matches the root device hints {%s}", hints)
	case len(found) == 0:
		problem = matched[0].Name + " is a removable or USB disk, which is written only if named by serial number or WWN"
	case len(found) > 1 && hints.IsEmpty():
		problem = fmt.Sprintf("the host has %d disks and no rootDeviceHints", len(found))
	case len(found) > 1:
		problem = fmt.Sprintf("%d disks match the root device hints {%s}", len(found), hints)
	case found[0].SizeBytes < MinimumDiskSize:
		problem = fmt.Sprintf("%s is too small: it has %s, and CoreOS needs %s",
			found[0].Name, found[0].sizeText(), humanize.IBytes(MinimumDiskSize))
	default:
		return Target{Disk: found[0], ChosenBy: hints, Pin: pin(hints, found[0], disks)}, nil
	}
	return Target{}, diskError(problem, disks)
}

// findAgain returns the target as a later boot's inventory shows it.
func (t Target) findAgain(disks []Disk) (Target, error) {
	found := t.Pin.matching(disks)
	isSame := len(found) == 1 && found[0].SizeBytes == t.Disk.SizeBytes &&
		(!found[0].Removable || !t.ChosenBy.identifiers().IsEmpty())
	if !isSame {
		problem := fmt.Sprintf("the disk that was chosen on an earlier boot {%s} can't be found again", t.Pin)
		return Target{}, diskError(problem, disks)
	}
	t.Disk = found[0]
	return t, nil
}

// pin keeps hints that name the disk by what it is, in the very form that the agent has reported.
func pin(hints Hints, disk Disk, disks []Disk) Hints {
	identifiers := hints.identifiers()
	asReported := (hints.SerialNumber == "" || agentForm(hints.SerialNumber) == agentForm(disk.SerialNumber)) &&
		(hints.WWN == "" || agentForm(hints.WWN) == agentForm(disk.WWN))
	byPlace := hints.DeviceName != "" || hints.HCTL != ""
	if !identifiers.IsEmpty() && len(identifiers.matching(disks)) == 1 && asReported && !byPlace {
		return hints
	}
	return IdentifyDisk(disk, disks)
}

// IdentifyDisk returns the most stable hint that fits disk alone.
// RAID volumes can share a WWN, and cheap disks a serial number.
func IdentifyDisk(disk Disk, disks []Disk) Hints {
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
		if found := candidate.hints.matching(disks); usable && len(found) == 1 && found[0].sameAs(disk) {
			return candidate.hints
		}
	}
	return Hints{DeviceName: disk.Name}
}
