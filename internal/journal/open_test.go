package journal

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func in(options Options, folder string) Options {
	options.Folder = Folder(folder)
	return options
}

func reinstalling(options Options) Options {
	options.Reinstall = true
	return options
}

func TestAJournalThatHasGoneIsMissed(t *testing.T) {
	options := listing(t)
	run(t, options)
	must.Succeed(t, os.Remove(options.Folder.Path(FileName)))
	_ = expectRefusal(t, options, "is missing")
	_ = expectRefusal(t, in(options, t.TempDir()), "is missing")
	must.Succeed(t, os.RemoveAll(string(options.Folder)))
	_ = expectRefusal(t, options, "its journal can't be read there")
	run(t, reinstalling(options))
	run(t, options)
}

func TestASecondProcessIsRefusedInAnyFolder(t *testing.T) {
	options := listing(t)
	commit(t, options)
	for _, second := range []Options{options, reinstalling(in(options, t.TempDir()))} {
		if err := expectRefusal(t, second, "another metalstrap is using"); !errors.Is(err, syscall.EWOULDBLOCK) {
			t.Errorf("%v doesn't count as a held lock", err)
		}
	}
}

func TestAJournalInAnotherFolderIsFound(t *testing.T) {
	options := listing(t, bootMAC(0))
	elsewhere := in(options, filepath.Join(t.TempDir(), "my state"))
	run(t, elsewhere, entry(0, host.Deployed))
	_ = expectRefusal(t, options, "--state-dir '"+string(elsewhere.Folder)+"'")

	copied := listing(t, secondMAC(0))
	must.Write(t, filepath.Join(copied.Directory.Path, PointerFile),
		must.Read(t, filepath.Join(options.Directory.Path, PointerFile)))
	_ = expectRefusal(t, copied, "knows of an install of m0")

	besideService := listing(t, bootMAC(0))
	besideService.Service = elsewhere.Folder
	_ = expectRefusal(t, besideService, "knows of an install of m0")
	list(besideService, bootMAC(1))
	run(t, besideService)

	store(t, options.Folder, content(t, elsewhere.Folder))
	if !run(t, options).Hosts["id-0"].Finished() {
		t.Error("the advice to copy the journal didn't work")
	}
}

func TestTheInstallDirectorysJournalIsResumedFromAndThenOutdated(t *testing.T) {
	options := listing(t, bootMAC(0), bootMAC(1))
	first := run(t, options, entry(0, host.Deployed), entry(1, host.Installing))
	elsewhere := in(options, t.TempDir())
	again := entry(1, host.Preparing)
	again.Attempt++
	if resumed := run(t, elsewhere, again); resumed.InstallID != first.InstallID || !resumed.Hosts["id-0"].Finished() {
		t.Errorf("it resumed from %+v", resumed)
	}
	run(t, elsewhere, entry(1, host.Deployed))
	_ = expectRefusal(t, options, "knows of an install of m1")
}

func TestAnotherFolderIsSuggestedOnlyWhereItHelps(t *testing.T) {
	options := listing(t, bootMAC(0))
	run(t, options, entry(0, host.Deployed))
	options.Directory.InfraID = "demo-again"
	for _, attempt := range []Options{options, in(options, t.TempDir())} {
		if err := expectRefusal(t, attempt, "another cluster"); strings.Contains(err.Error(), "--state-dir") {
			t.Errorf("the advice leads nowhere: %v", err)
		}
	}
	list(options, bootMAC(1))
	_ = expectRefusal(t, options, "choose another --state-dir")
	if state := run(t, in(options, t.TempDir())); len(state.Hosts) > 0 {
		t.Errorf("it resumed from another cluster's %+v", state)
	}
}

func TestAJournalThatAVMResumedFromIsRefused(t *testing.T) {
	options := listing(t)
	run(t, options)
	must.Succeed(t, options.Folder.MarkHeldBy("demo-bootstrap"))
	_ = expectRefusal(t, options, "the bootstrap VM demo-bootstrap resumed from it")
	_ = expectRefusal(t, in(options, t.TempDir()), "--reinstall")
	if fresh := run(t, reinstalling(options)); fresh.HeldBy != "" || options.Folder.HeldByVM() {
		t.Errorf("after a reinstall: %+v", fresh)
	}
}

func TestReinstallTakesEffectAtCommitAndKeepsEveryBackup(t *testing.T) {
	options := listing(t, bootMAC(0), bootMAC(1))
	old := run(t, options, entry(0, host.Deployed), entry(1, host.Preparing))
	old.SiteIronic = "https://ironic"
	must.Succeed(t, options.Folder.Import(old))
	text := content(t, options.Folder)

	refused := open(t, reinstalling(options))
	must.Succeed(t, refused.Close())
	if len(refused.State().Hosts) > 0 || content(t, options.Folder) != text || options.Folder.Has(backupFile) {
		t.Fatal("want an empty state in memory, and no change on disk")
	}

	second := run(t, reinstalling(options))
	run(t, reinstalling(options))
	if must.Read(t, options.Folder.Path(backupFile)) != text || !options.Folder.Has(backupFile+".2") {
		t.Error("a backup was overwritten")
	}
	resumed := run(t, options)
	want := Replaced{
		BootMACs: []string{bootMAC(0)}, BMCs: []string{"redfish://bmc-0"},
		Installs: []Install{{old.InstallID, "https://ironic"}, {InstallID: second.InstallID}},
	}
	if diff := cmp.Diff(want, resumed.Replaced); diff != "" || !resumed.GuardWaived {
		t.Errorf("the guard is waived: %v; %s", resumed.GuardWaived, diff)
	}
	if !want.Has("redfish://bmc-0") || !want.Has("redfish://alias", bootMAC(0)) ||
		want.Has("redfish://bmc-1", bootMAC(1)) {
		t.Error("only the server that was booted is ours")
	}
}

func TestReinstallReplacesAJournalInAnotherFolder(t *testing.T) {
	options := listing(t, bootMAC(0))
	elsewhere := in(options, t.TempDir())
	run(t, elsewhere, entry(0, host.Deployed))
	options.Service = elsewhere.Folder
	run(t, reinstalling(options))
	if resumed := run(t, options); !resumed.Replaced.Has("redfish://bmc-0") {
		t.Errorf("it replaced %+v", resumed.Replaced)
	}
	_ = expectRefusal(t, elsewhere, "was replaced by a later one")
}

func TestForget(t *testing.T) {
	options := listing(t, bootMAC(0), bootMAC(1))
	state := run(t, options, entry(0, host.Deployed), entry(1, host.Deployed))
	forgetting := options
	forgetting.Forget = []string{bootMAC(0)}
	refuse := func(want string) {
		t.Helper()
		text := content(t, options.Folder)
		_ = expectRefusal(t, forgetting, want)
		if content(t, options.Folder) != text {
			t.Error("a refused --forget changed the journal")
		}
	}
	refuse("still in the config")
	list(options, secondMAC(0), bootMAC(1))
	refuse("under another of its NICs")

	list(options, bootMAC(2), bootMAC(1))
	late := state
	late.IronicStopped = true
	must.Succeed(t, options.Folder.Import(late))
	refuse("too late")

	must.Succeed(t, options.Folder.Import(state))
	run(t, forgetting)
	if repeated := run(t, forgetting); len(repeated.Hosts) != 1 || !repeated.Hosts["id-1"].Finished() {
		t.Errorf("the journal has %+v", repeated.Hosts)
	}
	must.Contain(t, must.Read(t, options.Folder.Path(backupFile)), bootMAC(0))
}

func TestAStoredCorrectionIsReadAsTheDirectorysConfigIs(t *testing.T) {
	const example = "../../config/virtual-media.yaml"
	options := listing(t)
	summary := `{"hosts": [{"name": "master-0", "labels": {"` + installconfig.OSStreamLabel + `": "rhel-10"}}]}`
	must.Write(t, options.Directory.Path+"/"+installconfig.SummaryFile, summary)
	var err error
	options.Directory, err = installconfig.Load(options.Directory.Path, example)
	must.Succeed(t, err)
	j := commit(t, options)
	must.Succeed(t, j.StoreCorrection(must.Read(t, example)))
	must.Succeed(t, j.Close())
	j = commit(t, options)
	must.Succeed(t, j.Close())
	if !j.Corrected() || j.Config().OSImageStream != "rhel-10" {
		t.Errorf("after a restart, the corrected config has the OS stream %q", j.Config().OSImageStream)
	}
}

func TestACorrectionCountsUntilTheConfigIsEdited(t *testing.T) {
	options := listing(t)
	j := commit(t, options)
	must.Succeed(t, j.StoreCorrection(must.Read(t, "../../config/virtual-media.yaml")))
	must.Succeed(t, j.Close())
	corrected := func(text string) bool {
		options.Directory.ConfigText = secret.New(text)
		j := commit(t, options)
		must.Succeed(t, j.Close())
		return j.Corrected() && len(j.Config().Hosts) > 0
	}
	if !corrected("the first config") || corrected("an edited config") || corrected("the first config") {
		t.Error("want the correction to count at first, and never again after an edit")
	}
}
