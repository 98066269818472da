//go:build system

package ignition_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm/ignition"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/test/lab/firstboot"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestAPackedConfigTakesTheBinaryAndTheCacheFromADisk(t *testing.T) {
	r, disk := stockRig(t), t.TempDir()
	must.Write(t, disk+"/metalstrap", must.Read(t, rig.EmptyBinary(t)))
	for _, name := range []string{"entries/listed.json", "entries/unlisted.json", "blobs/abc"} {
		must.Write(t, disk+"/cache/"+name, "content")
	}
	directory, err := installconfig.Load(r.Dir, "")
	must.Succeed(t, err)
	binary, err := ignition.ReadBinary(disk+"/metalstrap", "x86_64")
	must.Succeed(t, err)
	result, err := ignition.Build(ignition.Options{Directory: directory, Binary: binary, Disk: &ignition.Disk{
		Device: "/dev/disk/by-id/virtio-metalstrap",
		Sums:   map[string]string{"cache/entries/listed.json": fmt.Sprintf("%x", sha256.Sum256([]byte("content")))},
	}})
	must.Succeed(t, err)
	must.Write(t, r.Root+"/packed.ign", string(result.Packed()))
	root := applied(t, r.Root+"/packed.ign")
	readDisk := []string{
		root + "/usr/local/bin/metalstrap-read-disk",
		disk, root + "/etc/metalstrap/disk.sha256", root + "/usr/local/bin", root + "/cache",
	}

	must.Write(t, disk+"/cache/entries/listed.json", "damaged")
	output, _ := exec.Command("sh", readDisk...).CombinedOutput()
	must.Contain(t, string(output), "listed.json: FAILED")
	if _, err := os.Stat(root + ignition.BinaryPath); err == nil {
		t.Error("the binary of a damaged disk was installed")
	}

	must.Write(t, disk+"/cache/entries/listed.json", "content")
	must.Run(t, "sh", readDisk...)
	must.Run(t, "sh", readDisk...) // as after a reboot
	wantMode(t, root+ignition.BinaryPath, 0o755)
	for _, name := range []string{"entries/listed.json", "blobs/abc"} {
		must.Contain(t, must.Read(t, root+"/cache/"+name), "content")
	}
	if _, err := os.Stat(root + "/cache/entries/unlisted.json"); err == nil {
		t.Error("a file with no sum was taken")
	}
	firstboot.ExpectSoundUnits(t, root, "metalstrap.service", "metalstrap-disk.service", "run-metalstrap-disk.mount")
}
