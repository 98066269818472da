package imagecache

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

const imageSize = 2 << 20

// fixture is an empty cache, and a mirror with one image.
type fixture struct {
	*Cache
	t        *testing.T
	mirror   *depot.Mirror
	image    []byte
	download Download
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{Cache: openCache(t, t.TempDir()), t: t, mirror: depot.StartMirror(), image: depot.Noise(1, imageSize)}
	t.Cleanup(f.mirror.Close)
	f.download = f.offer(f.image)
	return f
}

func openCache(t *testing.T, dir string) *Cache {
	t.Helper()
	cache, err := Open(dir)
	must.Succeed(t, err)
	t.Cleanup(func() { cache.Close() })
	return cache
}

func client(stall time.Duration) *http.Client {
	return &http.Client{Transport: Watch(&http.Transport{DisableKeepAlives: true}, stall)}
}

func (f *fixture) offer(content []byte) Download {
	sum := depot.Sum(content)
	return Download{
		Want:   Want{SHA256: sum, Unpack: true},
		URL:    f.mirror.Put("/"+sum[:8], content),
		Entry:  Entry{ID: FileID(sum), Name: "image-" + sum[:8]},
		Client: client(time.Hour),
		Log:    zap.NewNop(),
		Report: func(int64, int64) {},
	}
}

func (f *fixture) fetch(d Download, want []byte) File {
	f.t.Helper()
	file, err := f.Fetch(f.t.Context(), d)
	must.Succeed(f.t, err)
	got, _ := os.ReadFile(file.Path)
	if !bytes.Equal(got, want) || file.SHA256 != depot.Sum(want) || file.Size != int64(len(want)) {
		f.t.Fatalf("%+v is not the file wanted", file)
	}
	return file
}

// refuse checks that d fails for good, and leaves nothing behind.
func (f *fixture) refuse(d Download, parts ...string) {
	f.t.Helper()
	_, err := f.Fetch(f.t.Context(), d)
	must.FailWith(f.t, err, parts...)
	if !IsPermanent(err) {
		f.t.Errorf("%v should be permanent", err)
	}
	left, _ := filepath.Glob(f.path("*", "*"))
	for _, path := range left {
		if !strings.HasSuffix(path, ".lock") {
			f.t.Errorf("%s was left", path)
		}
	}
}

// sent waits for the mirror's handlers, which count after they have sent.
func (f *fixture) sent() int64 {
	f.mirror.Close()
	return f.mirror.Bytes()
}

func write(t *testing.T, path string, content []byte) string {
	t.Helper()
	must.Succeed(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must.Succeed(t, os.WriteFile(path, content, 0o644))
	return path
}

func rot(t *testing.T, path string) {
	t.Helper()
	content, err := os.ReadFile(path)
	must.Succeed(t, err)
	content[len(content)/2] ^= 1
	write(t, path, content)
}
