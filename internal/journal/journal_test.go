package journal

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func expectStored(t *testing.T, j *Journal) {
	t.Helper()
	stored, err := j.Folder().Read()
	must.Succeed(t, err)
	if diff := cmp.Diff(j.State(), stored); diff != "" {
		t.Error(diff)
	}
}

func TestHostsAreStoredAtOnce(t *testing.T) {
	j := commit(t, listing(t))
	var hosts sync.WaitGroup
	for n := range 100 {
		hosts.Go(func() {
			for _, stage := range []host.Stage{host.Preparing, host.Installing, host.Deployed} {
				if err := j.Put(entry(n, stage)); err != nil || j.Entry(entry(n, stage).ID).Stage != stage {
					t.Errorf("host %d is not %s: %v", n, stage, err)
				}
			}
		})
	}
	must.Succeed(t, j.Update(func(state *State) { state.SiteIronic = "https://ironic" }))
	hosts.Wait()
	must.Succeed(t, j.Remove("id-7"))
	if state := j.State(); len(state.Hosts) != 99 || state.SiteIronic == "" {
		t.Errorf("%d hosts, and the Ironic %q", len(state.Hosts), state.SiteIronic)
	}
	expectStored(t, j)
}

func withHosts(t testing.TB, count int) *Journal {
	t.Helper()
	j := commit(t, Options{Folder: Folder(t.TempDir())})
	must.Succeed(t, j.Update(func(state *State) {
		for n := range count {
			state.Hosts[entry(n, host.Installing).ID] = entry(n, host.Installing)
		}
	}))
	return j
}

func TestStoringAHostWritesTheSameAmong3And300(t *testing.T) {
	written := func(count int) int64 {
		j := withHosts(t, count)
		before, err := os.Stat(j.Folder().Path(FileName))
		must.Succeed(t, err)
		must.Succeed(t, j.Put(entry(1, host.Deployed)))
		after, err := os.Stat(j.Folder().Path(FileName))
		must.Succeed(t, err)
		if !os.SameFile(before, after) {
			t.Errorf("among %d hosts, the whole file was written", count)
		}
		expectStored(t, j)
		return after.Size() - before.Size()
	}
	if few, many := written(3), written(300); few != many {
		t.Errorf("%d bytes among 3 hosts, and %d among 300", few, many)
	}
}

func BenchmarkPut(b *testing.B) {
	for _, count := range []int{3, 300} {
		b.Run(fmt.Sprint(count, " hosts"), func(b *testing.B) {
			j := withHosts(b, count)
			for b.Loop() {
				must.Succeed(b, j.Put(entry(1, host.Deployed)))
			}
		})
	}
}

func TestTheFileStaysSmall(t *testing.T) {
	j := withHosts(t, 1)
	large := entry(0, host.Installing)
	large.Trouble = strings.Repeat("x", growthSlack/4)
	for range 30 {
		must.Succeed(t, j.Put(large))
	}
	if size := len(content(t, j.Folder())); size > 3*growthSlack {
		t.Errorf("it has grown to %d bytes", size)
	}
	must.Succeed(t, j.Close())
	if count := strings.Count(content(t, j.Folder()), `"stage"`); count != 1 {
		t.Errorf("a closed journal has the host %d times", count)
	}
}

func TestAFileThatWasRemovedOrCutMeanwhileIsWrittenAnew(t *testing.T) {
	j := withHosts(t, 2)
	must.Succeed(t, os.Remove(j.Folder().Path(FileName)))
	must.Succeed(t, j.Put(entry(0, host.Deployed)))
	expectStored(t, j)
	must.Succeed(t, os.Truncate(j.Folder().Path(FileName), 200))
	must.Succeed(t, j.Put(entry(1, host.Deployed)))
	expectStored(t, j)
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	j := withHosts(t, 3)
	before := j.State()
	must.Succeed(t, os.RemoveAll(string(j.Folder())))
	if j.Put(entry(0, host.Deployed)) == nil || j.Remove("id-1") == nil || !cmp.Equal(before, j.State()) {
		t.Errorf("a write to a folder that is gone counted: %+v", j.State())
	}
}

func TestNothingIsStoredBeforeCommit(t *testing.T) {
	options := listing(t)
	j := open(t, options)
	if j.Put(entry(0, host.Deployed)) == nil || j.StoreCorrection("") == nil || options.Folder.Has(FileName, KeyFile) {
		t.Error("something was stored")
	}
}
