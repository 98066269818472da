package readiness

import (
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

func checkBootLabel(facts Facts) []finding.Finding {
	if facts.WipeAll || facts.Target.Name == "" {
		return nil
	}
	var findings []finding.Finding
	for _, disk := range facts.Report.Disks {
		paths := facts.Report.Paths(disk)
		if disk.Name != paths[0] || facts.isTarget(disk) || facts.willWipe(disk) {
			continue
		}
		name := strings.Join(paths, " = ")
		command := "metalstrap retry " + facts.Host.Name + " --wipe " + facts.Report.Identify(disk)
		switch {
		case disk.HasBootLabel:
			findings = append(findings, block(OldBootLabel,
				`%s, which holds %s, has a filesystem labelled "boot", and CoreOS won't start from %s beside it. `+
					"Take that disk out, or clear it alone and lose its data with `%s`",
				name, strings.Join(disk.Holds, ", "), facts.Target.Name, command))
		case disk.HasBootMirror:
			findings = append(findings, warning(OldBootMirror,
				"%s has half of an old CoreOS's boot mirror, which the firmware may start instead of %s. "+
					"Clear it and lose its data with `%s`", name, facts.Target.Name, command))
		}
	}
	return findings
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
					"If that is the wrong disk, change rootDeviceHints", disk.Name, strings.Join(disk.Holds, ", "))}
		}
	}
	return nil
}
