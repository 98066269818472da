//go:build system

package page

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// mendsARealInstall uses nothing but what the page of a real daemon offers to paste.
func mendsARealInstall(t *testing.T, b browser) {
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(2, 0)})
	m0, m1 := r.Host("m0"), r.Host("m1")
	m0.Hints = nil
	r.Must(r.WriteConfig())
	// Until m1 is mended, the daemon has work left and doesn't exit.
	m1.SetFaults(lab.Faults{AgentNeverCalls: true})
	daemon := r.Serve("--exit-when-done")
	r.AwaitHost("m0", "blocked")

	b.open(r.StatusURL(), desktop)
	b.expect(`texts("#host-m1 .about").includes("found off")`, "true")
	b.screenshot("real")
	var pasted struct {
		Hints rig.Object `yaml:"rootDeviceHints"`
	}
	r.Must(yaml.Unmarshal([]byte(b.evaluate(`texts("#host-m0 .choices li:nth-child(2) code")`)), &pasted))
	m0.Hints = pasted.Hints
	r.Must(r.WriteConfig())
	runInANewShell(t, r, b.evaluate(`texts("#next code")`))

	m1.SetFaults(lab.Faults{})
	r.Run("retry", "m1").Expect(t, 0)
	if code := daemon.Wait(); code != 0 {
		t.Fatalf("serve exits with %d", code)
	}
	r.ExpectInstalled("m0", "m1")
	b.await(connection, "|Finished")
	b.expect(`texts(".verdict span")`, "2 of 2 hosts installed|records to apply")
	b.expect(`texts("#next .step:first-child code")`, "kubectl apply -f "+filepath.Join(r.Dir, ".metalstrap", "handoff"))
}

// runInANewShell runs a command in another folder, and with none of the rig's variables.
func runInANewShell(t *testing.T, r *rig.Test, command string) {
	if !strings.Contains(command, strings.TrimPrefix(r.StatusURL(), "http://")) {
		t.Fatalf("%q doesn't name this test's daemon", command)
	}
	binary, err := rig.Binary()
	r.Must(err)
	folder := t.TempDir()
	r.Must(os.Symlink(binary, filepath.Join(folder, "metalstrap")))
	shell := exec.CommandContext(t.Context(), "sh", "-c", command)
	shell.Dir, shell.Env = folder, []string{"PATH=" + folder}
	must.Output(t, shell)
}
