package probe

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Disk is a whole disk, or one path to it.
type Disk struct {
	// Name is the kernel's, such as /dev/sda, as in the agent's inventory of the same boot.
	Name      string `json:"name"`
	SizeBytes int64  `json:"sizeBytes"`
	// SerialNumbers and WWNs hold each form that the agent matches a hint with. The first is the inventory's.
	SerialNumbers []string `json:"serialNumbers,omitempty"`
	WWNs          []string `json:"wwns,omitempty"`
	// Removable is set for a USB disk, and for a drive whose medium can be taken out.
	Removable bool `json:"removable,omitempty"`
	// Holds says in words what is on the disk, such as "LVM". It is empty for a blank disk.
	Holds []string `json:"holds,omitempty"`
	// HasBootLabel means that the disk or one of its partitions is a filesystem labelled boot.
	HasBootLabel bool `json:"hasBootLabel,omitempty"`
	// HasBootMirror means that it has one half of the software RAID that a mirrored CoreOS boots from.
	HasBootMirror bool `json:"hasBootMirror,omitempty"`
	// LUN is the same for all paths to one disk. It is empty for a disk with a single path.
	LUN string `json:"lun,omitempty"`
	// Wiped means that the probe has wiped the disk in this boot.
	Wiped bool `json:"wiped,omitempty"`
}

// Disk returns the disk with this kernel name. A nil report has none.
func (r *Report) Disk(name string) (Disk, bool) {
	if r == nil {
		return Disk{}, false
	}
	i := slices.IndexFunc(r.Disks, func(disk Disk) bool { return disk.Name == name })
	if i < 0 {
		return Disk{}, false
	}
	return r.Disks[i], true
}

// SameAs reports whether both are one disk, seen by the same path or by two.
func (d Disk) SameAs(other Disk) bool {
	return d.Name == other.Name || d.LUN != "" && d.LUN == other.LUN
}

// Paths returns the kernel names of all paths to a disk.
func (r *Report) Paths(disk Disk) []string {
	var names []string
	for _, other := range r.Disks {
		if disk.SameAs(other) {
			names = append(names, other.Name)
		}
	}
	return names
}

// FindDisk returns the one disk that a user names by serial number, WWN or kernel name.
// As the names of disks move between boots, a removable disk is never found by its name.
func (r *Report) FindDisk(text string) (Disk, error) {
	text = strings.TrimSpace(text)
	var found []Disk
	for _, disk := range r.Disks {
		named := disk.Name == text || disk.Name == "/dev/"+text
		if (named || disk.hasIdentifier(text)) && !slices.ContainsFunc(found, disk.SameAs) {
			found = append(found, disk)
		}
	}
	switch {
	case len(found) == 0:
		return Disk{}, fmt.Errorf("no disk has the serial number, WWN or name %q; the disks are %s",
			text, r.describe(r.Disks))
	case len(found) > 1:
		return Disk{}, fmt.Errorf("%q fits %d disks; name one of %s", text, len(found), r.describe(found))
	case found[0].Removable && !found[0].hasIdentifier(text):
		return Disk{}, fmt.Errorf("%s is a removable or USB disk; name it by its serial number or WWN",
			r.describe(found))
	}
	return found[0], nil
}

func (d Disk) hasIdentifier(text string) bool {
	isSerial := func(serial string) bool { return strings.EqualFold(serial, text) }
	isWWN := func(wwn string) bool {
		return strings.EqualFold(wwn, text) || strings.EqualFold(wwn, "0x"+text)
	}
	return slices.ContainsFunc(d.SerialNumbers, isSerial) || slices.ContainsFunc(d.WWNs, isWWN)
}

// plainWord needs no quotes in a shell, and can't be taken for a flag.
var plainWord = regexp.MustCompile(`^\w[\w.:-]*$`)

// Identify returns a word by which FindDisk finds the disk, and which holds in later boots if any does.
func (r *Report) Identify(disk Disk) string {
	for _, word := range slices.Concat(disk.SerialNumbers, disk.WWNs) {
		if r.identifies(word, disk) {
			return word
		}
	}
	return disk.Name
}

func (r *Report) identifies(word string, disk Disk) bool {
	fitsAnother := func(other Disk) bool { return other.hasIdentifier(word) && !other.SameAs(disk) }
	return plainWord.MatchString(word) && !slices.ContainsFunc(r.Disks, fitsAnother)
}

func (r *Report) describe(disks []Disk) string {
	var texts []string
	for _, disk := range disks {
		text := disk.Name
		if word := r.Identify(disk); word != disk.Name {
			text += " (" + word + ")"
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, ", ")
}
