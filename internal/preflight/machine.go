package preflight

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"syscall"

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

// checkPorts binds each address for a moment, as the daemon would: even before the address is this machine's.
func checkPorts(ctx context.Context, addresses []netip.AddrPort) []Finding {
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
		// If this fails, so does the bind that needed it.
		return socket.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_IP, unix.IP_FREEBIND, 1) })
	}}
	var findings []Finding
	for _, address := range addresses {
		listener, err := config.Listen(ctx, "tcp", address.String())
		switch {
		case err == nil:
			listener.Close()
		case errors.Is(err, syscall.EADDRINUSE):
			findings = append(findings, one(Error, "%s is in use; find by what with 'ss -ltnp sport = :%d', and stop it", address, address.Port())...)
		default:
			findings = append(findings, one(Error, "%v", err)...)
		}
	}
	if len(findings) == 0 && len(addresses) > 0 {
		return one(OK, "free: %v", addresses)
	}
	return findings
}

func (c Checker) checkIronic(started bool) []Finding {
	if !started {
		return nil
	}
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
