package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// The daemon reads a copy of the config that is never corrected, as it does in a bootstrap VM.
func TestRetryCorrectsOneHostAtATime(t *testing.T) {
	t.Parallel()
	hosts := rig.Hosts(4, 0)
	password, hint, mac, restart := hosts[0], hosts[1], hosts[2], hosts[3]
	rightHint := hint.Hints
	password.Password, restart.Password = "mistyped-0", "mistyped-3"
	hint.Hints, mac.MAC = rig.Object{"deviceName": "/dev/sdz"}, "52:54:00:ee:ee:ee"
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	uncorrected := filepath.Join(r.Root, "uncorrected.yaml")
	r.Must(os.Rename(filepath.Join(r.Dir, "install-config.yaml"), uncorrected))
	daemon := r.Serve("--install-config", uncorrected)

	waited := expectCommand(t, r, 1, "status --wait",
		"every unfinished host is blocked: m0, m1, m2, m3", "m1 is blocked:", "rootDeviceHints: {")
	table := waited.Stdout[strings.LastIndex(waited.Stdout, "lab.test: provisioning, 0 of 4"):]
	for line := range strings.SplitSeq(table, "\n") {
		// A command is never broken, so that it can be pasted.
		if len(line) > 100 && !strings.HasPrefix(strings.TrimSpace(line), "metalstrap ") {
			t.Errorf("this line has %d columns: %s", len(line), line)
		}
	}
	password.Password, restart.Password, hint.Hints, mac.MAC = "", "", rightHint, ""
	r.Must(r.WriteConfig())
	expectRetriesRefused(t, r)

	othersWrites := r.BMCWrites() - len(hint.BMC.Writes())
	expectCommand(t, r, 0, "retry m1", "m1 is being tried again")
	r.AwaitHost("m1", "deployed")
	if boots := hint.History().LiveBoots(); boots != 1 {
		t.Errorf("a corrected hint cost %d boots in all, want 1", boots)
	}
	current, _ := r.Status()
	if current.Host("m0").Phase != "blocked" || r.BMCWrites()-len(hint.BMC.Writes()) != othersWrites {
		t.Error("the retry of m1 moved another host")
	}
	expectCommand(t, r, 2, "retry m1", "m1 is installed, and is not installed again unless")

	restart.BMC.SetFaults(redfish.Faults{RefusesLogins: true})
	for _, name := range []string{"m0", "m2", "m3"} {
		expectCommand(t, r, 0, "retry "+name)
	}
	r.AwaitHost("m0", "deployed")
	r.AwaitHost("m2", "deployed")
	r.AwaitHost("m3", "blocked")

	daemon.Stop()
	restart.BMC.SetFaults(redfish.Faults{})
	r.Serve("--install-config", uncorrected, "--exit-when-done")
	// Until it listens, the command would read the last daemon's result.
	r.AwaitStatus("the new daemon", func(rig.Status) bool { return true })
	expectCommand(t, r, 0, "status --wait", "4 of 4 hosts installed")
	r.ExpectInstalled()
}

func expectRetriesRefused(t *testing.T, r *rig.Test) {
	t.Helper()
	before := r.BMCWrites()
	elsewhere := t.TempDir()
	expectCommand(t, r, 2, "retry m0 --state-dir "+elsewhere, "read the daemon's token")
	r.Must(os.WriteFile(filepath.Join(elsewhere, "status-token"), []byte("another daemon's"), 0o600))
	expectCommand(t, r, 2, "retry m0 --state-dir "+elsewhere, "the daemon refuses the token")
	expectCommand(t, r, 2, "retry", "name one host")
	expectCommand(t, r, 2, "retry m9", "m9 is not a host of this install")
	expectCommand(t, r, 2, "retry m0 --installed", "m0 isn't one")
	expectCommand(t, r, 2, "retry m0 --installed --reinstall", "not both")
	expectCommand(t, r, 2, "retry m0 --install-config "+filepath.Join(r.Dir, "master.ign"), "is not valid")
	if current, _ := r.Status(); current.Host("m0").Phase != "blocked" || r.BMCWrites() != before {
		t.Error("a refused retry moved a host")
	}
}

func TestRetryTakesAPersonsWordOnAnUncertainInstall(t *testing.T) {
	t.Parallel()
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(3, 0)})
	for _, h := range r.Hosts {
		h.SetFaults(lab.Faults{HoldsInstall: true})
	}
	daemon := r.Serve()
	for _, h := range r.Hosts {
		r.Await(h.Name+"'s install to begin", func() bool { return len(h.History().Writes) > 0 })
	}
	daemon.Stop()
	r.Must(r.LoseIronicDatabase())
	r.Serve()
	expectCommand(t, r, 1, "status --wait", "may or may not have finished")
	expectCommand(t, r, 2, "retry m0", "pass --installed or --reinstall")

	vouchedFor := r.Host("m1")
	writes := len(vouchedFor.BMC.Writes())
	expectCommand(t, r, 0, "retry m1 --installed", "m1 now counts as installed")
	expectCommand(t, r, 0, "retry m2 --installed")
	expectCommand(t, r, 0, "retry m0 --reinstall")
	r.Await("m0's second install to begin", func() bool { return len(r.Host("m0").History().Writes) > 1 })

	// A finished host is installed again, with a setting that restarts Ironic while m0 is being written.
	r.Edit = func(config rig.Object) { rig.Platform(config)["additionalNTPServers"] = []string{"127.0.0.1"} }
	r.Must(r.WriteConfig())
	r.Host("m2").SetFaults(lab.Faults{})
	expectCommand(t, r, 2, "retry m2", "unless you pass --reinstall")
	expectCommand(t, r, 0, "retry m2 --reinstall")
	r.Await("m2's second install", func() bool { return len(r.Host("m2").History().Writes) > 1 })
	r.Host("m0").SetFaults(lab.Faults{})
	r.AwaitDone()
	r.ExpectInstalled("m0")
	must.Contain(t, r.Log(), "again, with the corrected settings")
	if writes := r.Host("m0").History().Writes; len(writes) != 2 {
		t.Errorf("the restart cost m0 its write: %v", writes)
	}
	if len(vouchedFor.BMC.Writes()) != writes {
		t.Error("a host that was declared installed was touched")
	}
}
