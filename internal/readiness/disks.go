package readiness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/probe"
)

const (
	// OldBootLabel means that a disk which won't be overwritten has a filesystem labelled boot.
	// CoreOS's initramfs stops unless there is exactly one.
	OldBootLabel finding.Cause = "old-boot-label"
	// OldBootMirror means that another disk has half of an old CoreOS's mirrored boot filesystem.
	// The initramfs doesn't assemble it, but the firmware may boot it.
	OldBootMirror finding.Cause = "old-boot-mirror"
)

// checkBootLabel offers one command for all such disks, as none is wiped until nothing blocks the host.
func checkBootLabel(facts Facts) []finding.Finding {
	if facts.WipeAll || facts.Target.Name == "" {
		return nil
	}
	var labelled, mirrored, toWipe []string
	for _, disk := range facts.Report.Disks {
		paths := facts.Report.Paths(disk)
		if disk.Name != paths[0] || facts.isTarget(disk) || !disk.HasBootLabel && !disk.HasBootMirror {
			continue
		}
		toWipe = append(toWipe, facts.Report.Identify(disk))
		description := fmt.Sprintf("%s (%s)", strings.Join(paths, " = "), strings.Join(disk.Holds, ", "))
		switch {
		case facts.willWipe(disk):
		case disk.HasBootLabel:
			labelled = append(labelled, description)
		default:
			mirrored = append(mirrored, description)
		}
	}
	how := facts.howToWipe(toWipe)
	switch {
	case len(labelled) > 0:
		return []finding.Finding{block(OldBootLabel,
			`CoreOS won't start from %s beside another filesystem labelled "boot", and there is one on %s. `+
				"Take that out, or clear it and lose its data with %s",
			facts.Target.Name, strings.Join(slices.Concat(labelled, mirrored), " and on "), how)}
	case len(mirrored) > 0:
		return []finding.Finding{warning(OldBootMirror,
			"an old CoreOS's boot mirror is on %s, and the firmware may start it instead of %s. "+
				"Clear it and lose its data with %s", strings.Join(mirrored, " and on "), facts.Target.Name, how)}
	}
	return nil
}

func (f Facts) howToWipe(disks []string) string {
	isKernelName := func(word string) bool { return strings.HasPrefix(word, "/dev/") }
	command, flag := "metalstrap retry "+f.Host.Name, " --wipe "
	switch {
	case f.Inspection && slices.ContainsFunc(disks, isKernelName):
		return "the command that the install will give, as the disk has no name that holds in another boot"
	case f.Inspection:
		command, flag = "metalstrap install", " --wipe "+f.Host.Name+":"
	}
	return "`" + command + flag + strings.Join(disks, flag) + "`"
}

// isTarget reports whether the disk is a path to the install disk.
func (f Facts) isTarget(disk probe.Disk) bool {
	if target, found := f.Report.Disk(f.Target.Name); found {
		return disk.SameAs(target)
	}
	// The agent can make a multipath device, which wasn't there when the probe looked.
	hasWWN := func(wwn string) bool { return strings.EqualFold(wwn, f.Target.WWN) }
	return disk.SizeBytes == f.Target.SizeBytes && slices.ContainsFunc(disk.WWNs, hasWWN)
}

func (f Facts) willWipe(disk probe.Disk) bool {
	return f.WipeAll || slices.ContainsFunc(f.Report.Paths(disk), func(name string) bool {
		return slices.Contains(f.Wipe, name)
	})
}

// InstallDiskInUse means that the install disk holds something, which the install overwrites.
const InstallDiskInUse finding.Cause = "install-disk-in-use"

func checkDiskContents(facts Facts) []finding.Finding {
	for _, disk := range facts.Report.Disks {
		if facts.isTarget(disk) && len(disk.Holds) > 0 && !facts.willWipe(disk) {
			return []finding.Finding{warning(InstallDiskInUse,
				"the install disk %s holds %s, which the install overwrites. "+
					"Only --strict stops for that: then change rootDeviceHints, or confirm the disk with %s",
				disk.Name, strings.Join(disk.Holds, ", "), facts.howToWipe([]string{facts.Report.Identify(disk)}))}
		}
	}
	return nil
}
