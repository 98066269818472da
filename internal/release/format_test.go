package release

import (
	"os"
	"testing"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

// The sample was filled from servers on these loopback ports, which are closed now.
const (
	sampleRelease   = "127.0.0.1:3/lab/release:release"
	sampleStreamURL = "http://127.0.0.1:2/stream.json"
	sampleAgent     = "127.0.0.1:3/lab/release:agent"
)

func TestACacheOfFormat1StaysWarm(t *testing.T) {
	s := &site{t: t, cacheDir: t.TempDir()}
	if err := os.CopyFS(s.cacheDir, os.DirFS("testdata/cache-1")); err != nil {
		t.Fatal(err)
	}
	for _, sources := range []Sources{{ReleaseImage: sampleRelease}, {Stream: sampleStreamURL, AgentImage: sampleAgent}} {
		f := s.fetcher(sources)
		s.wantISO(f, []byte("a live ISO\n"))
		image := valueOf[imagecache.Container](t)(f.AgentImage(t.Context()))
		if image.Digest != "sha256:df86c7070d02671cf643f820074e1a55b60b8275582833fa63ab60cbadd10eb8" {
			t.Errorf("got the agent %+v", image)
		}
		disk := valueOf[imagecache.File](t)(f.BootstrapImage(t.Context()))
		if got, _ := os.ReadFile(disk.Path); string(got) != "a bootstrap disk\n" {
			t.Errorf("got the bootstrap image %q", got)
		}
	}
}
