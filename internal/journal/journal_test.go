package journal

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/host"
)

const sample = "testdata/format-1.json"

func storedSample(t *testing.T) (Options, []byte) {
	t.Helper()
	text, err := os.ReadFile(sample)
	if err != nil {
		t.Fatal(err)
	}
	state, err := Decode(text)
	if err != nil {
		t.Fatal(err)
	}
	options := Options{Dir: t.TempDir(), Cluster: state.Cluster}
	store(t, options, text)
	return options, text
}

func store(t *testing.T, options Options, text []byte) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(options.Dir, FileName), text, 0o600); err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, options Options) *Journal {
	t.Helper()
	j, err := Open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = j.Close() })
	return j
}

func expectRefusal(t *testing.T, options Options, want string) {
	t.Helper()
	if _, err := Open(options); err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("want an error with %q, got %v", want, err)
	}
}

// The sample was written by a released version. It must never be edited.
func TestFormat1OpensWhole(t *testing.T) {
	options, text := storedSample(t)
	state := open(t, options).State()
	stages := map[string]host.Stage{}
	for _, entry := range state.Hosts {
		stages[entry.Name] = entry.Stage
	}
	if want := map[string]host.Stage{"m0": host.Deployed, "m1": host.Installing, "m2": host.Preparing}; !reflect.DeepEqual(stages, want) {
		t.Errorf("stages: %v", stages)
	}
	if again, _ := state.Encode(); !bytes.Equal(again, text) {
		t.Errorf("something was lost on the way through:\n%s", again)
	}
}

func TestDamageIsNeverTakenForAnEmptyJournal(t *testing.T) {
	options, text := storedSample(t)
	for _, damaged := range [][]byte{
		nil, []byte("{}"), []byte("null"), text[:len(text)/2], make([]byte, len(text)),
		bytes.Replace(text, []byte(`"stage": "deployed"`), []byte(`"stage": "preparing"`), 1),
	} {
		store(t, options, damaged)
		expectRefusal(t, options, "is damaged")
		if kept, _ := os.ReadFile(filepath.Join(options.Dir, FileName)); !bytes.Equal(kept, damaged) {
			t.Fatal("the damaged journal was overwritten")
		}
	}
	store(t, options, bytes.Replace(text, []byte(`"format": 1`), []byte(`"format": 2`), 1))
	expectRefusal(t, options, "use the newer one")
}

func TestAJournalThatHasGoneIsMissed(t *testing.T) {
	options := Options{Dir: t.TempDir()}
	_ = open(t, options).Close()
	if err := os.Remove(filepath.Join(options.Dir, FileName)); err != nil {
		t.Fatal(err)
	}
	expectRefusal(t, options, "is missing")
}

func TestASecondDaemonAndAnotherClusterAreRefused(t *testing.T) {
	options, _ := storedSample(t)
	first := open(t, options)
	expectRefusal(t, options, "another metalstrap is using")
	_ = first.Close()
	options.Cluster.InfraID += "x"
	expectRefusal(t, options, "another cluster")
}

func TestSeedAndReinstall(t *testing.T) {
	options, text := storedSample(t)
	options.Dir, options.Seed = t.TempDir(), sample
	seeded := open(t, options)
	if len(seeded.State().Hosts) != 3 {
		t.Fatal("the seed was not read")
	}
	_ = seeded.Close()
	options.Reinstall = true
	if fresh := open(t, options).State(); len(fresh.Hosts) != 0 || fresh.InstallID == seeded.State().InstallID {
		t.Fatalf("%+v", fresh)
	}
	if kept, _ := os.ReadFile(filepath.Join(options.Dir, FileName+".replaced")); !bytes.Equal(kept, text) {
		t.Fatal("the old journal was not kept")
	}
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	options, _ := storedSample(t)
	j := open(t, options)
	if err := os.RemoveAll(options.Dir); err != nil {
		t.Fatal(err)
	}
	if err := j.Update(func(state *State) { clear(state.Hosts) }); err == nil || len(j.State().Hosts) != 3 {
		t.Fatalf("error %v, %d hosts", err, len(j.State().Hosts))
	}
}

func FuzzDecode(f *testing.F) {
	text, _ := os.ReadFile(sample)
	f.Add(text)
	f.Fuzz(func(t *testing.T, text []byte) {
		if state, err := Decode(text); err == nil && len(state.Hosts) != 3 {
			t.Fatalf("a changed journal was accepted: %+v", state)
		}
	})
}

func TestAJournalThatAVMWentOnFromIsRefused(t *testing.T) {
	options := Options{Dir: t.TempDir()}
	text, _ := State{HeldBy: "demo-bootstrap", Hosts: map[string]Entry{"52:54:00:20:00:01": {}}}.Encode()
	store(t, options, text)
	expectRefusal(t, options, "the bootstrap VM demo-bootstrap went on from it")
	expectRefusal(t, Options{Dir: t.TempDir(), Cluster: options.Cluster, Seed: filepath.Join(options.Dir, FileName)}, "--reinstall")

	options.Reinstall = true
	if fresh := open(t, options).State(); fresh.HeldBy != "" || len(fresh.Hosts) > 0 {
		t.Errorf("after a reinstall: %+v", fresh)
	}
}
