package discover

import (
	"cmp"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
)

const (
	// NoDiskListed means that the BMC lists no disk that could be installed on, or not all of its disks.
	NoDiskListed finding.Cause = "no-disk-listed"
	// SeveralDisks means that more than one disk could be installed on, so the user must choose.
	SeveralDisks finding.Cause = "several-disks"
	// NoSmallestDisk means that --disk smallest found a tie, or no solid-state disk that is big enough.
	NoSmallestDisk finding.Cause = "no-smallest-disk"
	// DiskNotIdentified means that Linux may know the chosen disk by other identifiers than the BMC shows.
	DiskNotIdentified finding.Cause = "disk-not-identified"
)

// DiskRule says how to choose among several disks.
type DiskRule string

// The rules.
const (
	// OnlyDisk chooses nothing where there is more than one.
	OnlyDisk DiskRule = "only"
	// SmallestDisk chooses the smallest solid-state disk or volume that is big enough.
	SmallestDisk DiskRule = "smallest"
)

const (
	// bigEnough is OpenShift's minimum for a node's disk.
	bigEnough = 100 * humanize.GByte
	// nearTie is the ratio below which two disks are of one size. A volume is a little smaller than its drives.
	nearTie = 1.01

	askInspect = "'metalstrap inspect' shows the disks as Linux sees them"
)

func chooseDisk(s bmc.Survey, rule DiskRule) choice[host.Hints] {
	disks := disksOf(s)
	usable := candidates(disks)
	switch unread := s.Unread[bmc.PartStorage]; {
	case unread != nil:
		return noDisk(NoDiskListed, "not every disk could be read (%s); "+askInspect, unread.Message)
	case len(disks) == 0:
		return noDisk(NoDiskListed, "the BMC lists no disk, as some don't while the server is off; "+askInspect)
	case len(usable) == 0:
		return noDisk(NoDiskListed, "the BMC lists no disk that the OS could be installed on; "+
			"if its drives are behind a RAID controller, create a volume there")
	case len(usable) == 1:
		return identified(usable[0], "the only disk to install on")
	case rule == SmallestDisk:
		return chooseSmallest(usable)
	}
	return noDisk(SeveralDisks, "%d disks could be installed on; "+
		"uncomment one in the config, or run again with --disk smallest", len(usable))
}

func chooseSmallest(usable []Disk) choice[host.Hints] {
	// A disk of unknown kind or size stays in, as it may be the smallest.
	fitting := slices.DeleteFunc(usable, func(d Disk) bool {
		return d.media == hdd || d.SizeBytes > 0 && d.SizeBytes < bigEnough
	})
	slices.SortStableFunc(fitting, func(a, b Disk) int { return cmp.Compare(a.SizeBytes, b.SizeBytes) })
	const uncomment = "; uncomment one in the config"
	if len(fitting) == 0 {
		return noDisk(NoSmallestDisk, "no solid-state disk or volume has %s or more"+uncomment, humanize.IBytes(bigEnough))
	}
	switch smallest := fitting[0]; {
	case smallest.SizeBytes <= 0:
		return noDisk(NoSmallestDisk, "the BMC doesn't give the size of every disk; "+askInspect)
	case len(fitting) > 1 && float64(fitting[1].SizeBytes) < nearTie*float64(smallest.SizeBytes):
		return noDisk(NoSmallestDisk, "two or more disks tie for the smallest, at %s"+uncomment, smallest.Size())
	case smallest.media == "" && !smallest.isVolume:
		return noDisk(NoSmallestDisk, "the BMC doesn't say whether the smallest disk (%s) is solid-state"+uncomment, smallest)
	default:
		return identified(smallest, "the smallest solid-state disk or volume that is big enough")
	}
}

func identified(disk Disk, reason string) choice[host.Hints] {
	if disk.Hints.IsEmpty() {
		return noDisk(DiskNotIdentified, "%s (%s) may have other identifiers in Linux than the BMC shows; "+
			"a server with one disk needs no hint, and "+askInspect, reason, disk)
	}
	return chosen(disk.Hints, reason+": "+disk.String())
}

func noDisk(cause finding.Cause, format string, args ...any) choice[host.Hints] {
	return notChosen[host.Hints](warning(checkDisk, cause, "no disk was chosen: "+format, args...))
}
