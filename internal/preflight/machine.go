package preflight

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/ironic"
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
func checkSpace(dir string, n needs) []Finding {
	if dir == "" {
		return nil
	}
	existing := dir
	for _, err := os.Stat(existing); errors.Is(err, fs.ErrNotExist) && existing != filepath.Dir(existing); _, err = os.Stat(existing) {
		existing = filepath.Dir(existing)
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(existing+"/", &disk); err != nil {
		return one(Error, "%s cannot hold %s (%v); choose another %s", dir, n.what, err, n.flag)
	}
	free, held := int64(disk.Bavail)*disk.Bsize, bytesIn(dir)
	writable := unix.Access(existing, unix.W_OK) == nil
	switch {
	case !writable && held == 0:
		return one(Error, "%s is not writable, and must hold %s; choose another %s", dir, n.what, n.flag)
	case !writable:
		return one(Warning, "%s is not writable, so it must hold all that is needed already", dir)
	case free+held >= n.usual:
		return one(OK, "%d MiB free for %s in %s", free>>20, n.what, dir)
	}
	severity := Warning
	if free+held < n.least {
		severity = Error
	}
	return one(severity, "only %d MiB free in %s, and %s take up to %d MiB; make room, or choose another %s", free>>20, dir, n.what, n.usual>>20, n.flag)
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

func (c Checker) checkIronic(ctx context.Context, s Site) []Finding {
	switch {
	case s.StartsIronic:
		return s.onThisMachine(c.checkLauncher())
	case s.RunningIronic == nil:
		return nil
	}
	if err := s.RunningIronic(ctx); err != nil {
		return one(Error, "--ironic-url: %s", printable(err.Error()))
	}
	return one(OK, "the Ironic at --ironic-url accepts us, and has a conductor")
}

func (c Checker) checkLauncher() []Finding {
	launcher, err := ironic.FindLauncher()
	if err != nil {
		return one(Error, "%v", err)
	}
	usesIPMI := func(h host.Host) bool { return h.BMC.Address.Family == bmc.IPMI }
	if !launcher.HasIPMITool && slices.ContainsFunc(c.Config.ControlPlane(), usesIPMI) {
		return one(Error, "Ironic needs ipmitool on PATH for the hosts with IPMI; install it")
	}
	return one(OK, "would start %s", launcher)
}
