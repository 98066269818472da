package e2e

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestGatherHoldsEverythingButSecrets(t *testing.T) {
	t.Parallel()
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 1), Edit: func(config rig.Object) {
		config["siteNotes"] = "unknown-key-canary"
		config["proxy"] = rig.Object{"httpProxy": "http://me:proxy-canary@127.0.0.1:1", "noProxy": "*"}
	}})
	config, err := os.ReadFile(filepath.Join(r.Dir, "install-config.yaml"))
	r.Must(err)
	r.Must(r.WriteFile("install-config.yaml", "# the login is comment-canary\n"+string(config)))
	canaries := []string{
		"unknown-key-canary", "comment-canary", "proxy-canary", rig.PullPassword,
		r.Hosts[0].Spec.BMC.Password, r.Hosts[1].Spec.BMC.Password,
	}
	// The agent's error goes to its own log, to Ironic's, to the daemon's, to the install journal and to the status.
	r.Hosts[0].SetFaults(lab.Faults{InstallError: "the disk \x1b[2J is on fire " + strings.Join(canaries[2:], " ")})

	remote := fmt.Sprint("127.0.0.1:", r.Ports.Spare)
	daemon := r.Serve("--attempts", "1", "--remote-status-listen", remote)
	r.AwaitHost("m0", "blocked")
	shown := expectCommand(t, r, 0, "status --remote "+remote, `\u001b[2J`)
	if strings.Contains(shown.Stdout+r.Log(), "\x1b") {
		t.Error("the agent's escape character reached the table or the log")
	}
	expectCommand(t, r, 1, "status --remote "+strings.TrimPrefix(r.StatusURL(), "http://"), "doesn't speak HTTPS")

	// The provisioning host has the credentials, and nothing else of a daemon in a VM.
	credentials := t.TempDir()
	for _, name := range []string{"status-token", "status-authority.pem", "url-key"} {
		text, err := os.ReadFile(filepath.Join(r.StateDir, name))
		r.Must(err)
		r.Must(os.WriteFile(filepath.Join(credentials, name), text, 0o600))
		canaries = append(canaries, strings.TrimSpace(string(text)))
	}
	canaries = append(canaries, "PRIVATE KEY", "\x1b", base64.StdEncoding.EncodeToString([]byte("lab:"+rig.PullPassword)))
	expectCommand(t, r, 0, "gather -o remote.tar.gz --remote "+remote+" --state-dir "+credentials)
	expectCommand(t, r, 2, "gather -o remote.tar.gz", "file exists")
	expectBundle(t, r, "remote.tar.gz", canaries,
		map[string]string{"status.json": `"phase": "blocked"`, "status.txt": "m0 is blocked"})

	daemon.Kill()
	expectCommand(t, r, 0, "gather -o dead.tar.gz", "no daemon answers")
	expectBundle(t, r, "dead.tar.gz", canaries, map[string]string{"contents.txt": `"status.json" is left out`})
}

func TestGatherWorksAfterOnlyPreflight(t *testing.T) {
	t.Parallel()
	hosts := rig.Hosts(1, 0)
	hosts[0].Spec.BMC.Firmware = "7.10.30.00"
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	expectCommand(t, r, 0, "preflight --skip-check free-space")
	expectCommand(t, r, 0, "gather -o early.tar.gz")
	text := must.Run(t, "tar", "-xzOf", filepath.Join(r.Root, "early.tar.gz"))
	must.Contain(t, text, `"m0": {`, "7.10.30.00", ", commit ", "address 127.0.0.1/8")
	if strings.Contains(text, hosts[0].Spec.BMC.Password) {
		t.Error("the bundle holds the BMC's password")
	}
}

func expectBundle(t *testing.T, r *rig.Test, name string, canaries []string, parts map[string]string) {
	t.Helper()
	archive, folder := filepath.Join(r.Root, name), t.TempDir()
	for _, private := range []string{archive, filepath.Join(r.StateDir, "metalstrap.log")} {
		if info, err := os.Stat(private); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s is not private: %v", private, err)
		}
	}
	must.Run(t, "tar", "-xzf", archive, "--strip-components=1", "-C", folder)
	files := os.DirFS(folder)
	r.Must(fs.WalkDir(files, ".", func(path string, _ fs.DirEntry, err error) error {
		text, _ := fs.ReadFile(files, path)
		for _, canary := range canaries {
			if strings.Contains(string(text), canary) {
				t.Errorf("%s of %s holds %q", path, name, canary)
			}
		}
		return err
	}))
	parts["install-config.yaml"], parts["journal.json"] = r.Hosts[0].BootMAC(), r.Hosts[0].Spec.Disks[0].Serial
	parts["logs/metalstrap.log"], parts["logs/ironic.log"] = "is on fire", "is on fire"
	parts["logs/agents/m0_*/journal"] = "boot from"
	parts["serve.json"], parts["build.txt"], parts["hosts.txt"] = `"attempts": "1"`, ", commit ", "m0 "
	for pattern, part := range parts {
		found, _ := fs.Glob(files, pattern)
		if text, _ := fs.ReadFile(files, append(found, pattern)[0]); !strings.Contains(string(text), part) {
			t.Errorf("%s of %s lacks %q:\n%s", pattern, name, part, text)
		}
	}
}
