//go:build system

package media_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// skopeo pulls with podman's own library, and checks every digest.
func TestSkopeoPullsTheAgentFromTheDaemon(t *testing.T) {
	hosts := rig.Hosts(1, 0)
	hosts[0].Spec.Timing.Firmware = time.Hour
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	r.Serve()
	r.Await("the BMC to be given its ISO", func() bool { return hosts[0].BMC.Inserted() != "" })
	r.Depot.SwitchOff()

	iso := t.TempDir() + "/host.iso"
	must.Run(t, "curl", "--fail", "--silent", "--show-error", "--noproxy", "*", "--output", iso, hosts[0].BMC.Inserted())
	config := must.Read(t, unpackArchive(t, iso)+"/config.ign")
	public := strings.TrimPrefix(r.MediaURL(), "http://") + "/ironic-agent@" + r.Depot.AgentDigest
	for _, image := range []string{regexp.MustCompile(`[\w.:/-]+@sha256:[0-9a-f]+`).FindString(config), public} {
		folder := t.TempDir()
		must.Run(t, "skopeo", "--insecure-policy", "copy", "--src-tls-verify=false", "--preserve-digests",
			"docker://"+image, "dir:"+folder)
		if got := "sha256:" + depot.Sum([]byte(must.Read(t, folder+"/manifest.json"))); got != r.Depot.AgentDigest {
			t.Errorf("%s gave %s, want %s", image, got, r.Depot.AgentDigest)
		}
	}
}
