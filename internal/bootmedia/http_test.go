package bootmedia_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/bootmedia"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func TestEveryRangeMatchesTheWhole(t *testing.T) {
	f := newFixture(t, coreos.Options{Architecture: "aarch64"}, false)
	media := f.add(newHost(0, bmc.PXE))
	random := rand.New(rand.NewPCG(1, 2))
	for _, url := range []string{media.ISO, media.Kernel, media.Initramfs, media.Rootfs} {
		// A recorder takes the path without sendfile, which is also that of TLS.
		recorder := httptest.NewRecorder()
		f.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, url, nil))
		whole := recorder.Body.Bytes()
		ranges := map[string][]byte{"0-": whole, "-700": whole[len(whole)-700:], "5-99999999": whole[5:]}
		for range 40 {
			first := random.IntN(len(whole))
			last := first + random.IntN(len(whole)-first)
			ranges[fmt.Sprintf("%d-%d", first, last)] = whole[first : last+1]
		}
		for spec, want := range ranges {
			response, got := f.request(http.MethodGet, url, "Range", "bytes="+spec)
			if response.StatusCode != http.StatusPartialContent || !bytes.Equal(got, want) {
				t.Fatalf("%s, bytes %s: %s, with %d bytes", url, spec, response.Status, len(got))
			}
		}
		pastTheEnd := fmt.Sprintf("bytes=%d-", len(whole))
		f.wantStatus(http.StatusRequestedRangeNotSatisfiable, http.MethodGet, url, "Range", pastTheEnd)
		f.wantStatus(http.StatusOK, http.MethodGet, url, "Range", "bytes=9-10,0-1")
		head, _ := f.request(http.MethodHead, url)
		if head.ContentLength != int64(len(whole)) || head.Header.Get("Accept-Ranges") != "bytes" {
			t.Errorf("HEAD %s: %v", url, head.Header)
		}
	}
}

func TestConditionalRequestsSeeAChangedImage(t *testing.T) {
	f := newFixture(t, coreos.Options{}, false)
	h := newHost(0, bmc.VirtualMedia)
	media := f.add(h)
	for _, url := range []string{media.ISO, media.Initramfs} {
		head, _ := f.request(http.MethodHead, url)
		etag := head.Header.Get("Etag")
		f.wantStatus(http.StatusNotModified, http.MethodGet, url, "If-None-Match", etag)
		f.wantStatus(http.StatusNotModified, http.MethodGet, url, "If-Modified-Since", head.Header.Get("Last-Modified"))
		f.wantStatus(http.StatusPartialContent, http.MethodGet, url, "If-Range", etag, "Range", "bytes=1-2")
		h.Name += "x"
		f.add(h)
		f.wantStatus(http.StatusOK, http.MethodGet, url, "If-None-Match", etag)
		f.wantStatus(http.StatusOK, http.MethodGet, url, "If-Range", etag, "Range", "bytes=1-2")
	}
}

func TestNothingButThePublishedNamesIsServed(t *testing.T) {
	f := newFixture(t, coreos.Options{}, false)
	h := newHost(0, bmc.VirtualMedia)
	media := f.add(h)
	if !strings.HasSuffix(media.ISO, ".iso") || strings.ContainsAny(media.ISO, "?%") {
		t.Errorf("some BMCs would refuse %s", media.ISO)
	}
	otherKey := bootmedia.NewServer(bootmedia.Options{Key: secret.New("another key")})
	for _, url := range []string{
		"/", "/images/", "/hosts/", path.Dir(media.ISO) + "/", media.ISO + "/", f.iso.Path,
		"/images/" + strings.ReplaceAll(f.iso.Path, "/", "%2f"), "/images/../live.iso", "/images/..%2flive.iso",
		"/hosts/m0/agent.iso", "/hosts/" + h.BootMAC + "/agent.iso",
		otherKey.Paths(attemptOf(h)).ISO, f.Paths(attemptOf(newHost(1, bmc.PXE))).ISO,
		"/v2/_catalog", "/v2/ironic-agent/tags/list", "/v2/ironic-agent/manifests/latest",
		"/v2/ironic-agent/blobs/sha256:" + f.iso.SHA256, "/v2/0123/ironic-agent/manifests/" + f.agent.Digest,
	} {
		f.wantStatus(http.StatusNotFound, http.MethodGet, url)
	}
	f.wantStatus(http.StatusMethodNotAllowed, http.MethodPut, "/v2/ironic-agent/manifests/"+f.agent.Digest)
	f.wantStatus(http.StatusMethodNotAllowed, http.MethodDelete, media.ISO)
	f.Remove(h.ID)
	for _, url := range []string{media.ISO, media.Kernel, media.Initramfs, media.Rootfs} {
		f.wantStatus(http.StatusNotFound, http.MethodGet, url)
	}
}

func TestNothingIsServedUntilBothImagesAreWhole(t *testing.T) {
	f := unpublished(t, coreos.Options{}, false)
	shorter, noManifest := f.iso, f.agent
	shorter.Size--
	noManifest.Digest = "sha256:" + f.iso.SHA256
	must.Contain(t, fmt.Sprint(f.Publish(shorter, f.agent)), "when it was verified")
	must.Contain(t, fmt.Sprint(f.Publish(f.agent.Blobs[f.agent.Digest], f.agent)), "ISO 9660")
	must.Contain(t, fmt.Sprint(f.Publish(f.iso, noManifest)), "no manifest")
	_, err := f.tryAdd(newHost(0, bmc.PXE), f.site)
	must.Contain(t, fmt.Sprint(err), "not published")
	f.wantStatus(http.StatusServiceUnavailable, http.MethodGet, "/images/rhcos-live.iso")
	must.Succeed(t, f.Publish(f.iso, f.agent))
	f.wantStatus(http.StatusOK, http.MethodGet, "/images/rhcos-live.iso")
}

func TestAHostThatAsksForItsRootDuringARestartWaitsLongEnough(t *testing.T) {
	const triesOfCoreOS = 5
	f := unpublished(t, coreos.Options{}, false)
	response, _ := f.request(http.MethodHead, f.Paths(attemptOf(newHost(0, bmc.PXE))).Rootfs)
	if wait := triesOfCoreOS * imagecache.NewStatusError(response).RetryAfter; wait < 2*time.Minute {
		t.Errorf("%s, and the host gives up after %s", response.Status, wait)
	}
}

func TestAFileThatShrinksEndsTheDownloadWithAnError(t *testing.T) {
	f := newFixture(t, coreos.Options{}, false)
	must.Succeed(t, os.Truncate(f.iso.Path, f.iso.Size/2))
	response, err := http.Get(f.url + "/images/rhcos-live.iso")
	must.Succeed(t, err)
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err == nil {
		t.Error("half an ISO passed for the whole")
	}
}

func TestStalledReadersTakeNoMemoryAndHoldNobodyUp(t *testing.T) {
	f := newFixture(t, coreos.Options{RootfsSize: 48 << 20}, true)
	media := f.add(newHost(0, bmc.VirtualMedia))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	var responses []*http.Response
	for range 4 {
		response, err := http.Get(f.url + media.ISO)
		must.Succeed(t, err)
		defer response.Body.Close()
		responses = append(responses, response)
	}
	// The last goes first, while the others wait.
	for _, i := range []int{3, 0} {
		if size, err := io.Copy(io.Discard, responses[i].Body); err != nil || size != f.iso.Size {
			t.Fatalf("got %d bytes: %v", size, err)
		}
	}
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 4<<20 {
		t.Errorf("serving allocated %d bytes", allocated)
	}
}
