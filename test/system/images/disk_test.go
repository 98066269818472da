//go:build system

package images

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// mountSmallDisk puts a tmpfs of 2 MiB on dir. Only this goroutine and the commands that it starts
// see it, and its thread is never unlocked, so that the mount ends with the test.
func mountSmallDisk(r *rig.Test, dir string) {
	runtime.LockOSThread()
	r.Must(unix.Unshare(unix.CLONE_NEWNS))
	r.Must(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	r.Must(os.MkdirAll(dir, 0o755))
	r.Must(unix.Mount("tmpfs", dir, "tmpfs", 0, "size=2m"))
}

func TestAFullDiskIsAClearErrorThatDamagesNothing(t *testing.T) {
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 0)})
	mountSmallDisk(r, r.CacheDir)
	defer func() { r.Must(unix.Unmount(r.CacheDir, 0)) }()
	mirror, iso, disk := r.Depot.Mirror, depot.Noise(1, 3<<20), make([]byte, 3<<20)
	packed := depot.Gzip(disk)
	mirror.Put("/stream.json", depot.Stream("x86_64",
		depot.Artifact{URL: mirror.Put("/big.iso", iso), SHA256: depot.Sum(iso)},
		depot.Artifact{URL: mirror.Put("/big.qcow2.gz", packed), SHA256: depot.Sum(packed), UnpackedSHA256: depot.Sum(disk)}))
	r.Must(os.WriteFile(filepath.Join(r.Root, "big.iso"), iso, 0o644))
	expect(t, r.Run("images", "fetch", "--only", "agent"), 0, "ironic-agent")

	full := "the disk of the image cache " + r.CacheDir + " is full"
	partial := filepath.Join(r.CacheDir, "partial", depot.Sum(iso))
	r.Must(os.WriteFile(partial, iso[:100e3], 0o644))
	expect(t, r.Run("images", "fetch", "--only", "iso"), 1, full, "MiB needed")
	_, err := os.Stat(partial)
	r.Must(err)
	expect(t, r.Run("images", "fetch", "--only", "bootstrap"), 1, full)
	expect(t, r.Run("images", "import", "big.iso"), 1, full)
	expect(t, r.Run("images", "verify"), 0, "Sound files: 5")
	var space unix.Statfs_t
	r.Must(unix.Statfs(r.CacheDir, &space))
	if space.Bfree < space.Blocks*3/4 {
		t.Errorf("only %d of %d blocks are free again", space.Bfree, space.Blocks)
	}

	// With no byte left, pruning still works.
	if err := os.WriteFile(filepath.Join(r.CacheDir, "filler"), iso, 0o644); err == nil {
		t.Fatal("the disk should be full")
	}
	expect(t, r.Run("images", "prune", "--all"), 0, "Removed ironic-agent")

	r.Must(unix.Mount("", r.CacheDir, "", unix.MS_REMOUNT, "size=16m"))
	expect(t, r.Run("images", "fetch"), 0, depot.Sum(iso), depot.Sum(disk))

	r.Depot.SwitchOff()
	r.Must(unix.Mount("", r.CacheDir, "", unix.MS_REMOUNT|unix.MS_RDONLY, ""))
	expect(t, r.Run("images", "fetch"), 0, depot.Sum(iso))
	expect(t, r.Run("images", "import", r.CacheDir, "--cache-dir", "seeded"), 0, depot.Sum(iso))
	expect(t, r.Run("images", "fetch", "--cache-dir", "seeded"), 0, depot.Sum(iso), depot.Sum(disk))
}
