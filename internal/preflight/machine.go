package preflight

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/ironic"
)

// The causes of the findings about this machine's folders and programs.
const (
	// FolderUnusable means that the cache or state folder can't be made or written.
	FolderUnusable finding.Cause = "folder-unusable"
	// LowDiskSpace means that the cache or state folder has less room than it usually takes.
	LowDiskSpace finding.Cause = "low-disk-space"
	// IronicUnavailable means that Ironic can't be started here, or that the one at --ironic-url can't be used.
	IronicUnavailable finding.Cause = "ironic-unavailable"
	// NoIPMITool means that a host uses IPMI, and Ironic would find no ipmitool.
	NoIPMITool finding.Cause = "no-ipmitool"
)

// needs is the room that a folder takes. Streams give no sizes, so these are typical ones.
type needs struct {
	what, flag   string
	least, usual int64
}

func cacheNeeds() needs { return needs{"the images", "--cache-dir", 1 << 30, 4 << 30} }

func stateNeeds() needs {
	return needs{"Ironic's database and the logs", "--state-dir", 16 << 20, 256 << 20}
}

// checkSpace counts what the folder holds already towards its needs, so that a warm cache passes.
func checkSpace(dir string, n needs) []finding.Finding {
	if dir == "" {
		return nil
	}
	existing := nearestExisting(dir)
	var disk unix.Statfs_t
	if err := unix.Statfs(existing+"/", &disk); err != nil {
		return fail(FolderUnusable, "%s cannot hold %s (%v); choose another %s", dir, n.what, err, n.flag)
	}
	free, held := int64(disk.Bavail)*disk.Bsize, bytesIn(dir)
	writable := unix.Access(existing, unix.W_OK) == nil
	switch {
	case !writable && held == 0:
		return fail(FolderUnusable, "%s is not writable, and must hold %s; choose another %s", dir, n.what, n.flag)
	case !writable:
		return warn(FolderUnusable, "%s is not writable, so it must hold all that is needed already", dir)
	case free+held >= n.usual:
		return pass("%s free for %s in %s", humanize.IBytes(uint64(free)), n.what, dir)
	}
	severity := finding.Warning
	if free+held < n.least {
		severity = finding.Error
	}
	return one(severity, LowDiskSpace, "only %s free in %s, and %s take up to %s; make room, or choose another %s",
		humanize.IBytes(uint64(free)), dir, n.what, humanize.IBytes(uint64(n.usual)), n.flag)
}

// nearestExisting returns the folder, or the closest of its parents that exists.
func nearestExisting(dir string) string {
	_, err := os.Stat(dir)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return nearestExisting(parent)
	}
	return dir
}

func bytesIn(dir string) (total int64) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}

func (c Checker) checkIronic(ctx context.Context, s Site) []finding.Finding {
	switch {
	case s.StartsIronic && s.RunsElsewhere:
		return nil
	case s.StartsIronic:
		return s.onThisMachine(c.checkLauncher())
	case s.RunningIronic == nil:
		return nil
	}
	if err := s.RunningIronic(ctx); err != nil {
		return fail(IronicUnavailable, "--ironic-url: %v", err)
	}
	return pass("the Ironic at --ironic-url accepts us, and has a conductor")
}

func (c Checker) checkLauncher() []finding.Finding {
	launcher, err := ironic.FindLauncher()
	if err != nil {
		return fail(IronicUnavailable, "%v", err)
	}
	usesIPMI := func(h host.Host) bool { return h.Install && h.BMC.Address.Family == bmc.IPMI }
	if !launcher.HasIPMITool && slices.ContainsFunc(c.Config.Hosts, usesIPMI) {
		return fail(NoIPMITool, "Ironic needs ipmitool on PATH for the hosts with IPMI; install it")
	}
	return pass("would start %s", launcher)
}
