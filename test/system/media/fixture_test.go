//go:build system

// Package media_test has the real tools read what the image server makes.
package media_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/bootmedia"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

const staticNetwork = `
interfaces:
  - name: eno1
    type: ethernet
    state: up
    ipv4: {enabled: true, address: [{ip: 192.0.2.10, prefix-length: 24}]}
`

func labISO(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "live.iso")
	must.Succeed(t, coreos.BuildISO(path, coreos.Options{}))
	return path
}

// hostISO serves base, and saves the ISO of a host that has a static network.
func hostISO(t *testing.T, base string, full bool, config installconfig.Config) string {
	t.Helper()
	manifest := filepath.Join(t.TempDir(), "manifest")
	must.Write(t, manifest, "{}")
	digest := "sha256:" + cached(t, manifest).SHA256

	server := bootmedia.NewServer(bootmedia.Options{Key: secret.Generate(), FullISO: full})
	defer server.Close()
	must.Succeed(t, server.Publish(cached(t, base), imagecache.Container{
		Digest: digest, Blobs: map[string]imagecache.File{digest: cached(t, manifest)},
	}))
	attempt := host.Attempt{Host: "m0"}
	server.Add(
		host.Host{Name: "m0", BootMAC: "52:54:00:00:00:01", NetworkConfig: []byte(staticNetwork)}, attempt,
		bootmedia.Site{MediaURL: "http://[::1]:6180", IronicURL: "https://[::1]:6385", IronicCA: "our CA\n", Config: &config})
	must.Succeed(t, server.Build(attempt))

	response := httptest.NewRecorder()
	server.ServeHTTP(response, httptest.NewRequest(http.MethodGet, server.Paths(attempt).ISO, nil))
	path := filepath.Join(t.TempDir(), "host.iso")
	must.Write(t, path, response.Body.String())
	return path
}

func cached(t *testing.T, path string) imagecache.File {
	content := must.Read(t, path)
	return imagecache.File{Path: path, SHA256: depot.Sum([]byte(content)), Size: int64(len(content))}
}

func wantFile(t *testing.T, path string, mode os.FileMode, text string) {
	t.Helper()
	info, err := os.Stat(path)
	must.Succeed(t, err)
	if content := must.Read(t, path); info.Mode() != mode || !strings.Contains(content, text) {
		t.Errorf("%s has mode %v, want %v with %q in:\n%s", path, info.Mode(), mode, text, content)
	}
}
