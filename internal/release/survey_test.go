package release

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func TestReachableThroughAViewChangesNothing(t *testing.T) {
	s := newSite(t, depot.Options{})
	dir := filepath.Join(s.cacheDir, "absent")
	f := valueOf[*Fetcher](t)(NewFetcher(valueOf[*imagecache.Cache](t)(imagecache.View(dir)),
		Sources{Stream: s.StreamURL, ReleaseImage: s.ReleaseImage}, zap.NewNop(), nil))
	if err := f.Reachable(t.Context()); err != nil || s.Mirror.Bytes() > 1 {
		t.Errorf("%v, after %d bytes", err, s.Mirror.Bytes())
	}
	s.Mirror.Always(depot.Fault{Status: 404})
	must.FailWith(t, f.Reachable(t.Context()), s.Mirror.ISO.URL, "404")
	if _, err := os.Stat(dir); err == nil {
		t.Error("the cache was made")
	}
}

func TestTheFilesOfAnInstallsEntriesMakeAWarmCache(t *testing.T) {
	s := newSite(t, depot.Options{})
	sources := Sources{ReleaseImage: s.ReleaseImage}
	_, err := s.fetcher(sources).Entries(t.Context())
	must.FailWith(t, err, s.ReleaseImage, "the cache doesn't know it")
	s.wantAll(sources)
	other := depot.NewImage("x86_64", depot.Files{"other": nil})
	s.Registry.Put("other", other)
	s.wantAgent(s.fetcher(Sources{Stream: s.StreamURL, AgentImage: s.Registry.Host + "/lab/agent:other"}), other)
	s.SwitchOff()

	entries := valueOf[[]imagecache.Entry](t)(s.fetcher(sources).Entries(t.Context()))
	copied := fstest.MapFS{}
	for _, path := range imagecache.Paths(entries) {
		copied[path] = &fstest.MapFile{Data: valueOf[[]byte](t)(os.ReadFile(filepath.Join(s.cacheDir, path)))}
	}
	s.cacheDir = t.TempDir()
	if err := os.CopyFS(s.cacheDir, copied); err != nil || bytes.Contains(s.cachedBytes(), other.Manifest) {
		t.Fatalf("the copy holds another install's agent, or failed: %v", err)
	}
	s.wantAll(sources)
}
