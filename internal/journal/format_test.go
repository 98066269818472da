package journal

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

// The samples were written by the first release. They must never be edited.
func TestFormat1IsMigratedWhole(t *testing.T) {
	for sample, want := range map[string]map[string]string{
		"format-1.json":             {"m0": "deployed", "m1": "installing, blocked", "m2": "preparing, blocked"},
		"format-1-interrupted.json": {"finished": "deployed", "half": "installing", "blocked": "preparing, blocked"},
	} {
		text := must.Read(t, "testdata/"+sample)
		old, err := Decode([]byte(text))
		must.Succeed(t, err)
		options := listing(t)
		config := options.Directory.Config
		config.ClusterName, config.BaseDomain = old.Cluster.Name, old.Cluster.BaseDomain
		options.Directory.InfraID = old.Cluster.InfraID
		store(t, options.Folder, text)
		run(t, options)

		got := map[string]string{}
		for id, e := range open(t, options).State().Hosts {
			got[e.Name] = string(e.Stage)
			if e.Blocked != "" {
				got[e.Name] += ", blocked"
			}
			if wasBooted := e.Begun() || e.Inventory != nil; e.Booted() != wasBooted || wasBooted && e.BootedBMC() != e.BMC {
				t.Errorf("%s: %s counts as booted through %q", sample, e.Name, e.BootedBMC())
			}
			if e.ID != id || string(id) != e.BootMAC {
				t.Errorf("%s: %s has the key %s and the ID %s", sample, e.BootMAC, id, e.ID)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", sample, diff)
		}
		var before, after struct {
			Format int
			State  any
		}
		must.Succeed(t, json.Unmarshal([]byte(text), &before))
		must.Succeed(t, json.Unmarshal([]byte(content(t, options.Folder)), &after))
		expectKept(t, sample, before.State, after.State)
		// The first release reads the file as one JSON document, and refuses any format above 1.
		if after.Format != 2 {
			t.Errorf("%s: the format is now %d", sample, after.Format)
		}
	}
}

// expectKept checks that every value of one JSON document is in another.
func expectKept(t *testing.T, path string, before, after any) {
	t.Helper()
	switch old := before.(type) {
	case map[string]any:
		now, _ := after.(map[string]any)
		for key, value := range old {
			// The first three only spared a restart the survey of the BMC, and the agent's LLDP was never turned on.
			if !slices.Contains([]string{"checkedWith", "ipmiCipherSuite", "workerSystems", "lldp"}, key) {
				expectKept(t, path+"."+key, value, now[key])
			}
		}
	case []any:
		now, _ := after.([]any)
		if len(now) != len(old) {
			t.Fatalf("%s had %d items, and has %d", path, len(old), len(now))
		}
		for i := range old {
			expectKept(t, path+"[]", old[i], now[i])
		}
	default:
		if before != after {
			t.Errorf("%s was %v, and is %v", path, before, after)
		}
	}
}

// withUpdates returns a journal file as it is before and after the update that finishes a host.
func withUpdates(t testing.TB) (before, after string) {
	t.Helper()
	j := commit(t, Options{Folder: Folder(t.TempDir())})
	must.Succeed(t, j.Put(entry(0, host.Installing)))
	before = must.Read(t, j.Folder().Path(FileName))
	must.Succeed(t, j.Put(entry(0, host.Deployed)))
	return before, must.Read(t, j.Folder().Path(FileName))
}

func TestAFileThatLostItsEndIsNeverReadAsAnEarlierOne(t *testing.T) {
	_, whole := withUpdates(t)
	for length := range len(whole) - len(trailer) {
		if state, err := Decode([]byte(whole[:length])); err == nil {
			t.Fatalf("the first %d bytes were read as %+v", length, state)
		}
	}
}

func TestAnUpdateThatACrashCutShortIsIgnored(t *testing.T) {
	before, after := withUpdates(t)
	header, _, _ := strings.Cut(before, "\n")
	for length := len(before) - len(trailer); length <= len(after); length++ {
		state, err := Decode([]byte(header + after[len(header):length]))
		if err != nil || state.Hosts["id-0"].Stage != host.Installing {
			t.Fatalf("with %d bytes written: %+v, %v", length, state, err)
		}
	}
}

func TestACopyWithOtherWhiteSpaceIsWhole(t *testing.T) {
	_, text := withUpdates(t)
	indented, err := json.MarshalIndent(json.RawMessage(text), "", "\t")
	must.Succeed(t, err)
	folder := Folder(t.TempDir())
	for _, copied := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), string(indented)} {
		store(t, folder, copied)
		if state, err := folder.Read(); err != nil || !state.Hosts["id-0"].Finished() {
			t.Errorf("%v in:\n%s", err, copied)
		}
	}
}

func TestDamageIsNeverTakenForAnEmptyJournal(t *testing.T) {
	options := listing(t)
	_, current := withUpdates(t)
	for _, text := range []string{must.Read(t, "testdata/format-1.json"), current} {
		for _, damaged := range []string{
			"", "{}", "null", text[:len(text)/2], string(make([]byte, len(text))),
			strings.Replace(text, `"deployed"`, `"preparing"`, 1), strings.Replace(current, `2, "sha`, `1, "sha`, 1),
		} {
			store(t, options.Folder, damaged)
			_ = expectRefusal(t, options, "is damaged")
			if content(t, options.Folder) != damaged {
				t.Fatal("the damaged journal was overwritten")
			}
		}
	}
	store(t, options.Folder, strings.Replace(current, `"format": 2`, `"format": 3`, 1))
	_ = expectRefusal(t, options, "use the newer one")
}

func FuzzDecode(f *testing.F) {
	_, text := withUpdates(f)
	f.Add([]byte(text))
	f.Fuzz(func(t *testing.T, text []byte) {
		if state, err := Decode(text); err == nil && state.Hosts["id-0"].Stage != host.Deployed {
			t.Fatalf("a changed journal was accepted: %+v", state)
		}
	})
}
