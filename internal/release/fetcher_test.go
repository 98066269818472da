package release

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/test/lab/depot"
)

// site is a depot, and a cache that outlasts each fetcher.
type site struct {
	*depot.Depot
	t        *testing.T
	iso      []byte
	cacheDir string
}

func newSite(t *testing.T, options depot.Options) *site {
	t.Parallel()
	s := &site{t: t, iso: depot.Noise(7, 300<<10), cacheDir: t.TempDir()}
	options.ISO = writeFile(t, "live.iso", s.iso)
	s.Depot = valueOf[*depot.Depot](t)(depot.Start(options))
	t.Cleanup(s.Close)
	return s
}

func valueOf[T any](t *testing.T) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func writeFile(t *testing.T, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (s *site) fetcher(sources Sources) *Fetcher {
	s.t.Helper()
	cache := valueOf[*imagecache.Cache](s.t)(imagecache.Open(s.cacheDir))
	s.t.Cleanup(func() { cache.Close() })
	return valueOf[*Fetcher](s.t)(NewFetcher(cache, sources, zap.NewNop(), nil))
}

func (s *site) wantISO(f *Fetcher, want []byte) imagecache.File {
	s.t.Helper()
	file := valueOf[imagecache.File](s.t)(f.LiveISO(s.t.Context()))
	if got, _ := os.ReadFile(file.Path); !bytes.Equal(got, want) || file.Size != int64(len(want)) ||
		file.SHA256 != depot.Sum(want) {
		s.t.Fatalf("%+v is not the ISO", file)
	}
	return file
}

func (s *site) wantAgent(f *Fetcher, want depot.Image) imagecache.Container {
	s.t.Helper()
	image := valueOf[imagecache.Container](s.t)(f.AgentImage(s.t.Context()))
	if image.Digest != want.Digest() || image.MediaType != want.MediaType || len(image.Blobs) != len(want.Blobs)+1 {
		s.t.Fatalf("got the agent %+v, want %s", image, want.Digest())
	}
	for digest, file := range image.Blobs {
		if got, _ := os.ReadFile(file.Path); "sha256:"+depot.Sum(got) != digest {
			s.t.Fatalf("%s doesn't hold %s", file.Path, digest)
		}
	}
	return image
}

func (s *site) wantAll(sources Sources) {
	s.t.Helper()
	f := s.fetcher(sources)
	if err := f.Reachable(s.t.Context()); err != nil {
		s.t.Fatal(err)
	}
	s.wantISO(f, s.iso)
	s.wantAgent(f, s.Release[agentTag])
	got := valueOf[imagecache.File](s.t)(f.BootstrapImage(s.t.Context()))
	if got.SHA256 != s.Mirror.Bootstrap.UnpackedSHA256 {
		s.t.Fatalf("got the bootstrap image %+v", got)
	}
}

// cachedBytes returns all that the cache's files hold.
func (s *site) cachedBytes() (all []byte) {
	_ = filepath.WalkDir(s.cacheDir, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path)
		all = append(all, content...)
		return nil
	})
	return all
}

func TestEachKindOfSourceFillsACacheThatThenNeedsNoNetwork(t *testing.T) {
	for name, sources := range map[string]func(*site) Sources{
		"release by tag": func(s *site) Sources { return Sources{ReleaseImage: s.ReleaseImage} },
		"bootstrap.ign": func(s *site) Sources {
			pinned := s.Registry.Host + "/lab/release@" + s.Release["release"].Digest()
			return Sources{BootstrapIgnition: writeFile(s.t, "bootstrap.ign", depot.BootstrapIgnition(pinned))}
		},
		"stream URL": func(s *site) Sources { return Sources{Stream: s.StreamURL, AgentImage: "docker://" + s.AgentImage} },
		"stream file with a BOM": func(s *site) Sources {
			return Sources{Stream: writeFile(s.t, "stream.json", append([]byte("\uFEFF"), s.Mirror.Stream...)),
				ReleaseImage: s.ReleaseImage}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, depot.Options{})
			s.wantAll(sources(s))
			s.SwitchOff()
			before := s.Requests()
			s.wantAll(sources(s))
			if made := s.Requests() - before; made != 0 {
				t.Errorf("a warm cache made %d requests", made)
			}
		})
	}
}
