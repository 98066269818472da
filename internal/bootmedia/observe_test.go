package bootmedia_test

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"testing"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

type total struct{ bytes, boots int }

func (f *fixture) wantSeen(h host.Host, want map[host.Milestone]total) {
	f.t.Helper()
	got := map[host.Milestone]total{}
	for _, one := range f.events() {
		if one.attempt != attemptOf(h) {
			f.t.Errorf("another host was seen: %+v", one)
		}
		seen := one.event.(host.Reached)
		sum := got[seen.Milestone]
		sum.bytes += int(seen.Bytes)
		if seen.Boot {
			sum.boots++
		}
		got[seen.Milestone] = sum
	}
	if !maps.Equal(got, want) {
		f.t.Errorf("saw %v, want %v", got, want)
	}
}

func TestAVirtualMediaBootIsSeenOnce(t *testing.T) {
	for _, fullISO := range []bool{false, true} {
		f := newFixture(t, coreos.Options{}, fullISO)
		h := newHost(0, bmc.VirtualMedia)
		f.add(newHost(1, bmc.VirtualMedia))
		url := f.add(h).ISO
		head, _ := f.request(http.MethodHead, url)
		f.wantSeen(h, map[host.Milestone]total{host.ImageRead: {}})

		const chunk = 64 << 10
		f.request(http.MethodGet, url, "Range", fmt.Sprintf("bytes=0-%d", chunk-1))
		f.wantSeen(h, map[host.Milestone]total{host.ImageRead: {chunk, 0}})
		for offset := int64(0); offset < head.ContentLength; offset += chunk {
			f.request(http.MethodGet, url, "Range", fmt.Sprintf("bytes=%d-%d", offset, offset+chunk-1))
		}
		f.wantSeen(h, map[host.Milestone]total{host.ImageRead: {int(head.ContentLength), 1}})
	}
}

func TestACopyOfTheWholeISOIsABootOnlyWhereTheFirmwareFetchesItSo(t *testing.T) {
	f := newFixture(t, coreos.Options{}, false)
	for path, boots := range map[bmc.BootPath]int{bmc.VirtualMedia: 0, bmc.UEFIHTTP: 2} {
		h := newHost(0, path)
		url := f.add(h).ISO
		size := len(f.get(url))
		f.request(http.MethodGet, url, "Range", "bytes=0-")
		f.wantSeen(h, map[host.Milestone]total{host.ImageRead: {2 * size, boots}})
	}
}

func TestAnAttemptsImagesEndWithTheNext(t *testing.T) {
	f := newFixture(t, coreos.Options{}, false)
	h := newHost(0, bmc.PXE)
	first, second := f.add(h), host.Attempt{Host: h.ID, Number: 1}
	f.Add(h, second, f.site)
	f.wantStatus(http.StatusNotFound, http.MethodGet, first.ISO)
	f.wantStatus(http.StatusOK, http.MethodGet, f.Paths(second).ISO)
	must.Contain(t, string(f.get("/ipxe/52-54-00-ab-00-00")), f.Paths(second).Kernel)
}

func TestEachStepOfAPXEBootIsSeen(t *testing.T) {
	f := newFixture(t, coreos.Options{}, false)
	h := newHost(0, bmc.PXE)
	media := f.add(h)
	f.get("/ipxe/52-54-00-AB-00-00")
	images := len(f.get(media.Kernel)) + len(f.get(media.Initramfs))
	f.wantSeen(h, map[host.Milestone]total{
		host.BootScript: {}, host.ImageRead: {images, 1}, host.RootFetched: {len(f.get(media.Rootfs)), 0},
	})
	f.get("/images/ironic-python-agent.kernel")
	f.get("/v2/ironic-agent/manifests/" + f.agent.Digest)
	f.wantSeen(h, nil)
}

func TestTheUnitsImageCanBePulledAndIsSeen(t *testing.T) {
	f := newFixture(t, coreos.Options{}, false)
	h := newHost(0, bmc.VirtualMedia)
	unit := applied(t, f.boot(h))["ironic-agent.service"]
	f.events()
	image := regexp.MustCompile(`podman pull --tls-verify=false ([^/]+)/(\S+)@(\S+)`).FindStringSubmatch(unit)
	repository := "http://" + image[1] + "/v2/" + image[2]
	f.get("/v2/")
	response, manifest := f.request(http.MethodGet, repository+"/manifests/"+image[3])
	if string(manifest) != "a manifest" || response.Header.Get("Content-Type") != f.agent.MediaType {
		t.Errorf("the manifest is %q, with %v", manifest, response.Header)
	}
	size := len(manifest)
	for digest := range f.agent.Blobs {
		size += len(f.get(repository + "/blobs/" + digest))
	}
	f.wantSeen(h, map[host.Milestone]total{host.AgentImagePulled: {size, 0}})
}
