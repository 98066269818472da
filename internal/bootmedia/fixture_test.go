package bootmedia_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_2"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/bootmedia"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

const staticNetwork = `
interfaces:
  - name: eno1
    type: ethernet
    state: up
    ipv4: {enabled: true, address: [{ip: 192.0.2.10, prefix-length: 24}]}
`

// fixture is a published server on loopback.
type fixture struct {
	*bootmedia.Server
	t     *testing.T
	iso   imagecache.File
	agent imagecache.Container
	url   string
	site  bootmedia.Site

	mu   sync.Mutex
	seen []reported
	// busy counts the requests whose handlers have not returned.
	busy sync.WaitGroup
}

type reported struct {
	attempt host.Attempt
	event   host.Event
}

func newFixture(t *testing.T, shape coreos.Options, fullISO bool) *fixture {
	t.Helper()
	f := unpublished(t, shape, fullISO)
	must.Succeed(t, f.Publish(f.iso, f.agent))
	return f
}

func unpublished(t *testing.T, shape coreos.Options, fullISO bool) *fixture {
	t.Helper()
	f := &fixture{t: t}
	report := func(attempt host.Attempt, event host.Event) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.seen = append(f.seen, reported{attempt, event})
	}
	f.Server = bootmedia.NewServer(bootmedia.Options{Key: secret.New("key"), FullISO: fullISO, Report: report})
	path := filepath.Join(t.TempDir(), "live.iso")
	must.Succeed(t, coreos.BuildISO(path, shape))
	f.iso = describe(t, path)
	f.agent = agentImage(t)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	f.url = "http://" + listener.Addr().String()
	f.site = bootmedia.Site{
		MediaURL:  f.url,
		IronicURL: "https://127.0.0.1:6385/hosts/abc",
		IronicCA:  "our CA\n",
		Config:    &installconfig.Config{},
	}
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- bootmedia.Serve(ctx, listener, http.HandlerFunc(f.count), nil, nil) }()
	t.Cleanup(func() {
		stop()
		must.Succeed(t, <-done)
		must.Succeed(t, f.Close())
	})
	return f
}

func (f *fixture) count(w http.ResponseWriter, r *http.Request) {
	f.busy.Add(1)
	defer f.busy.Done()
	f.ServeHTTP(w, r)
}

func describe(t *testing.T, path string) imagecache.File {
	t.Helper()
	file, err := os.Open(path)
	must.Succeed(t, err)
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	must.Succeed(t, err)
	return imagecache.File{Path: path, SHA256: fmt.Sprintf("%x", hash.Sum(nil)), Size: size}
}

func agentImage(t *testing.T) imagecache.Container {
	image := imagecache.Container{
		MediaType: "application/vnd.oci.image.manifest.v1+json",
		Blobs:     map[string]imagecache.File{},
	}
	for _, content := range []string{"a layer", "a manifest"} {
		path := filepath.Join(t.TempDir(), "blob")
		must.Succeed(t, os.WriteFile(path, []byte(content), 0o600))
		blob := describe(t, path)
		image.Digest = "sha256:" + blob.SHA256
		image.Blobs[image.Digest] = blob
	}
	return image
}

func newHost(number int, path bmc.BootPath) host.Host {
	return host.Host{
		ID:      host.ID(fmt.Sprint("id", number)),
		Name:    fmt.Sprintf("m%d", number),
		BootMAC: fmt.Sprintf("52:54:00:ab:00:%02x", number),
		BMC:     bmc.Access{Address: bmc.Address{BootPath: path}},
	}
}

func attemptOf(h host.Host) host.Attempt { return host.Attempt{Host: h.ID} }

func (f *fixture) tryAdd(h host.Host, site bootmedia.Site) (bootmedia.Media, error) {
	f.Add(h, attemptOf(h), site)
	return f.Paths(attemptOf(h)), f.Build(attemptOf(h))
}

func (f *fixture) add(h host.Host) bootmedia.Media {
	f.t.Helper()
	media, err := f.tryAdd(h, f.site)
	must.Succeed(f.t, err)
	return media
}

// request takes header names and values in turn.
func (f *fixture) request(method, path string, headers ...string) (*http.Response, []byte) {
	f.t.Helper()
	request, err := http.NewRequest(method, f.url+strings.TrimPrefix(path, f.url), nil)
	must.Succeed(f.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	must.Succeed(f.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must.Succeed(f.t, err)
	return response, body
}

func (f *fixture) get(path string) []byte {
	f.t.Helper()
	response, body := f.request(http.MethodGet, path)
	if response.StatusCode != http.StatusOK {
		f.t.Fatalf("GET %s: %s", path, response.Status)
	}
	return body
}

func (f *fixture) wantStatus(want int, method, path string, headers ...string) {
	f.t.Helper()
	if response, _ := f.request(method, path, headers...); response.StatusCode != want {
		f.t.Errorf("%s %s %q: got %s, want %d", method, path, headers, response.Status, want)
	}
}

func (f *fixture) boot(h host.Host) *coreos.Boot {
	f.t.Helper()
	boot, err := coreos.BootISO(bytes.NewReader(f.get(f.add(h).ISO)), true)
	must.Succeed(f.t, err)
	return boot
}

// events returns those since its last call, once every request has been handled.
func (f *fixture) events() []reported {
	f.busy.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	seen := f.seen
	f.seen = nil
	return seen
}

// applied returns the files and units of a boot's Ignition, by path and by name.
func applied(t *testing.T, boot *coreos.Boot) map[string]string {
	t.Helper()
	config, report, err := v3_2.Parse(boot.Files["config.ign"])
	if err != nil || len(report.Entries) > 0 {
		t.Fatalf("Ignition: %v %s", err, report)
	}
	contents := map[string]string{}
	for _, file := range config.Storage.Files {
		for _, resource := range append(file.Append, file.Contents) {
			if resource.Source != nil {
				text, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(*resource.Source, "data:;base64,"))
				must.Succeed(t, err)
				contents[file.Path] += string(text)
			}
		}
	}
	for _, unit := range config.Systemd.Units {
		if unit.Contents != nil {
			contents[unit.Name] = *unit.Contents
		}
	}
	return contents
}
