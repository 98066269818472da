package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestPromise2AFinishedHostIsNeverInstalledAgain(t *testing.T) {
	t.Parallel()
	hosts, h := masters("done", "late")
	spare := rig.NewHost("spare", "worker", 100)
	done, late := h["done"], h["late"]
	late.Password = "mistyped"
	r := rig.ForTest(t, rig.Options{Hosts: append(hosts, spare)})

	daemon := r.Serve()
	expectBlocked(t, awaitSettled(r).Host("late"), "password")
	expectRefusal(t, r, 1, "another metalstrap is using the state folder")
	done.AwaitBoot()
	writes := len(done.BMC.Writes())
	daemon.Kill()
	r.KillChildren()
	r.Must(r.LoseIronicDatabase())

	// The finished host is renamed, moved last, made a worker, and given another disk and BMC address.
	alias, err := done.AddPort("127.0.0.1:0")
	r.Must(err)
	done.Name, done.Role = "renamed", "worker"
	done.Hints, done.Address = rig.Object{"deviceName": "/dev/sda"}, alias.Address(done.Driver)
	spare.Role = "master"
	r.Hosts = []*rig.Host{late, spare, done}
	// The other is pointed at the finished host's server by mistake.
	late.Address, late.Password = done.Port.Address(done.Driver), done.Spec.BMC.Password
	r.Must(r.WriteConfig())
	if code := r.ServeToEnd(); code != 1 || !strings.Contains(r.Log(), "the one that done was installed through") {
		t.Errorf("exit code %d", code)
	}

	late.Address, late.Password = "", ""
	r.Must(r.WriteConfig())
	if code := r.ServeToEnd(); code != 0 {
		t.Errorf("exit code %d", code)
	}
	done.Role = "master"
	r.ExpectInstalled("renamed", "late")
	r.Must(spare.CheckUntouched())
	done.Role = "worker"

	refuseDoubtfulState(t, r, done)
	if now := len(done.BMC.Writes()); now != writes {
		t.Errorf("the finished host's BMC got %+v", done.BMC.Writes()[writes:])
	}

	// The host is installed again only when the user asks for that.
	r.Hosts = []*rig.Host{late}
	r.Must(r.WriteConfig())
	if code, installs := r.ServeToEnd("--reinstall"), len(late.History().FinishedInstalls()); code != 0 || installs != 2 {
		t.Errorf("--reinstall gave exit code %d and %d installs in all", code, installs)
	}
}

func refuseDoubtfulState(t *testing.T, r *rig.Test, done *rig.Host) {
	done.MAC = "02:00:00:00:00:77"
	r.Must(r.WriteConfig())
	expectRefusal(t, r, 2, "no host in the config has its MAC")
	done.MAC = ""
	r.Must(r.WriteConfig())

	journal := filepath.Join(r.StateDir, "journal.json")
	whole, err := os.ReadFile(journal)
	r.Must(err)
	r.Must(os.WriteFile(journal, whole[:len(whole)/2], 0o600))
	expectRefusal(t, r, 2, "is damaged")
	r.Must(os.Remove(journal))
	expectRefusal(t, r, 2, "is missing")
	r.Must(os.WriteFile(journal, whole, 0o600))
	r.Must(r.WriteFile("metadata.json", `{"infraID": "lab-other"}`))
	expectRefusal(t, r, 2, "another cluster")
}
