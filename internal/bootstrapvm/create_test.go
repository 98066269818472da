package bootstrapvm

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/journal"
)

func TestAReinstallThatMadeNothingLosesNoJournal(t *testing.T) {
	for name, state := range map[string]journal.State{
		"saved":  {Hosts: map[host.ID]journal.Entry{"52:54:00:aa:00:01": {}}, IronicStopped: true},
		"marked": {HeldBy: "demo-bootstrap"},
	} {
		folder, noMirror := journal.Folder(t.TempDir()), errors.New("no mirror")
		path := folder.Path(journal.FileName)
		if err := folder.Import(state); err != nil {
			t.Fatal(err)
		}
		before, _ := os.ReadFile(path)
		creation := Creation{Journal: journal.Options{Folder: folder, Reinstall: true}}
		creation.Prepare = func(context.Context, *journal.Journal) (Contents, error) { return Contents{}, noMirror }
		if _, _, err := creation.prepare(t.Context()); !errors.Is(err, noMirror) {
			t.Errorf("%s: got %v", name, err)
		}
		if after, _ := os.ReadFile(path); string(after) != string(before) {
			t.Errorf("%s: the journal became %s", name, after)
		}

		creation.Prepare = func(context.Context, *journal.Journal) (Contents, error) { return Contents{}, nil }
		local, _, err := creation.prepare(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if now := local.State(); len(now.Hosts) > 0 || now.HeldBy != "" {
			t.Errorf("%s: a reinstall resumes from %+v", name, now)
		}
		local.Close()
	}
}

// failedStart leaves a domain in a state, as a missing bridge or too little memory does.
type failedStart struct {
	left        State
	undefineErr error
}

func (f *failedStart) start(Machine) error          { return errors.New("no such bridge") }
func (f *failedStart) state(Machine) (State, error) { return f.left, nil }

func (f *failedStart) undefine(Machine) error {
	if f.undefineErr == nil {
		f.left = Undefined
	}
	return f.undefineErr
}

func TestTheMarkStaysWhileThereIsADomainToStart(t *testing.T) {
	for _, c := range []struct {
		start failedStart
		want  State
	}{
		{failedStart{left: Undefined}, Undefined},
		{failedStart{left: ShutOff}, Undefined},
		{failedStart{left: ShutOff, undefineErr: errors.New("connection lost")}, ShutOff},
		{failedStart{left: Paused}, Paused},
	} {
		local, err := journal.Open(journal.Options{Folder: journal.Folder(t.TempDir())})
		if err == nil {
			err = local.Commit()
		}
		if err != nil {
			t.Fatal(err)
		}
		err = sampleVM(t).firstStart(&c.start, local)
		if marked := local.State().HeldBy != ""; err == nil || c.start.left != c.want || marked != (c.want != Undefined) {
			t.Errorf("want the VM %s; it is %s, marked is %v, and the error is %v", c.want, c.start.left, marked, err)
		}
		local.Close()
	}
}

func TestACopyThatSomeoneKeptIsNotOurVolume(t *testing.T) {
	for name, want := range map[string]bool{
		"console.log": true, "console.log.0": true, "root.qcow2": true,
		"console.log.bak": false, "console.log.20270101": false, "console.log-first-try": false, "root.qcow2.1": false,
	} {
		if isOurVolume(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}
