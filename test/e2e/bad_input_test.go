package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestServeRefusesBadInputBeforeItTouchesAnything(t *testing.T) {
	t.Parallel()
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 0)})
	expectRefusal(t, r, 2, "a server can't connect to 0.0.0.0", "--advertise-address", "0.0.0.0")
	expectRefusal(t, r, 2, "--ironic-credentials", "--ironic-url", "http://user:password@127.0.0.1:1")
	expectRefusal(t, r, 2, "can never be skipped", "--skip-check", "disk")
	expectRefusal(t, r, 2, "still in the config", "--forget", strings.ToUpper(r.Hosts[0].BootMAC()))
	expectRefusal(t, r, 2, "choose another --state-dir", "--state-dir", "a\nb")
	expectRefusal(t, r, 2, "choose another --state-dir", "--state-dir", "$HOME")
	expectRefusal(t, r, 2, "--stream", "--stream=")

	for variable, words := range map[string]string{
		"METALSTRAP_BOOT_TIMEOUT=soon": "METALSTRAP_BOOT_TIMEOUT",
		"STATE_DIRECTORY=" + r.Root:    "would wipe the hosts again at every restart",
	} {
		r.Env = []string{variable}
		expectRefusal(t, r, 2, words, "--reinstall")
	}
	r.Env = nil
	r.Edit = func(config rig.Object) { rig.Platform(config)["loadBalancer"] = rig.Object{"type": "UserManaged"} }
	r.Must(r.WriteConfig())
	expectRefusal(t, r, 2, "pass --advertise-address")
	r.Edit = nil
	r.Must(r.WriteConfig())
	r.Must(os.Remove(filepath.Join(r.Dir, "master.ign")))
	expectRefusal(t, r, 2, "master.ign")
	r.Hosts[0].MAC = "not a MAC"
	r.Must(r.WriteConfig())
	expectRefusal(t, r, 2, "line ")
	r.Must(r.Hosts[0].CheckUntouched())
}
