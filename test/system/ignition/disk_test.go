//go:build system

package ignition_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm/ignition"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

func TestAPackedConfigTakesTheBinaryAndTheCacheFromADisk(t *testing.T) {
	r, disk := stockRig(t), t.TempDir()
	write(t, disk+"/metalstrap", read(t, smallBinary(t)))
	for _, name := range []string{"entries/listed.json", "entries/unlisted.json", "blobs/abc"} {
		write(t, disk+"/cache/"+name, "content")
	}
	directory, err := installconfig.Load(r.Dir, "")
	must(t, err)
	binary, err := ignition.ReadBinary(disk+"/metalstrap", map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH])
	must(t, err)
	result, err := ignition.Build(ignition.Options{Directory: directory, Binary: binary, Disk: &ignition.Disk{
		Device: "/dev/disk/by-id/virtio-metalstrap",
		Sums:   map[string]string{"cache/entries/listed.json": fmt.Sprintf("%x", sha256.Sum256([]byte("content")))},
	}})
	must(t, err)
	write(t, r.Root+"/packed.ign", string(result.Packed()))
	root := applied(t, r.Root+"/packed.ign")
	readDisk := []string{root + "/usr/local/bin/metalstrap-read-disk", disk, root + "/etc/metalstrap/disk.sha256", root + "/usr/local/bin", root + "/cache"}

	write(t, disk+"/cache/entries/listed.json", "damaged")
	output, _ := exec.Command("sh", readDisk...).CombinedOutput()
	wantText(t, string(output), "listed.json: FAILED")
	if _, err := os.Stat(root + ignition.BinaryPath); err == nil {
		t.Error("the binary of a damaged disk was installed")
	}

	write(t, disk+"/cache/entries/listed.json", "content")
	run(t, "sh", readDisk...)
	run(t, "sh", readDisk...) // as after a reboot
	wantMode(t, root+ignition.BinaryPath, 0o755)
	wantText(t, read(t, root+"/cache/entries/listed.json")+read(t, root+"/cache/blobs/abc"), "contentcontent")
	if _, err := os.Stat(root + "/cache/entries/unlisted.json"); err == nil {
		t.Error("a file with no sum was taken")
	}
	verify(t, root, "metalstrap.service", "metalstrap-disk.service", "run-metalstrap-disk.mount")
}
