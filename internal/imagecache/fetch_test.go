package imagecache

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func TestFaultsThatCostNoByteTwice(t *testing.T) {
	for name, faults := range map[string][]depot.Fault{
		"none":                   nil,
		"two drops":              {{DropAfter: imageSize / 3}, {DropAfter: imageSize / 3}},
		"a drop in the magic":    {{DropAfter: 2}},
		"more drops than tries":  slices.Repeat([]depot.Fault{{DropAfter: imageSize / 16}}, triesAnswered+1),
		"429 and 5xx":            {{Status: 429, RetryAfter: "0"}, {Status: 503}, {Status: 500}},
		"a drop, then a 502":     {{DropAfter: imageSize / 2}, {Status: 502}},
		"a drop, then redirects": {{DropAfter: imageSize / 2}, {Redirect: "/moved"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.mirror.Put("/moved", f.image)
			f.mirror.Inject(faults...)
			f.fetch(f.download, f.image)
			if sent := f.sent(); sent != imageSize {
				t.Errorf("the mirror sent %d bytes of a file of %d", sent, imageSize)
			}
		})
	}
}

func TestFaultsThatAreSurvived(t *testing.T) {
	for name, faults := range map[string][]depot.Fault{
		"no Range":                   {{DropAfter: imageSize / 2}, {IgnoreRange: true}},
		"no Range, and drops sooner": {{DropAfter: imageSize / 2}, {IgnoreRange: true, DropAfter: 100}, {IgnoreRange: true}},
		"a corrupt first half":       {{DropAfter: imageSize / 2, Corrupt: true}},
		"a stall":                    {{StallAfter: imageSize / 2}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.download.Client = client(2 * time.Second)
			f.mirror.Inject(faults...)
			f.fetch(f.download, f.image)
		})
	}
}

func TestWhatAKilledRunLeftIsUsedIfSound(t *testing.T) {
	image := depot.Noise(1, imageSize)
	for name, c := range map[string]struct {
		left []byte
		sent int64
	}{
		"nothing":        {nil, imageSize},
		"a quarter":      {image[:imageSize/4], imageSize * 3 / 4},
		"all":            {image, 0},
		"a hole":         {make([]byte, imageSize/4), imageSize * 7 / 4},
		"more than fits": {slices.Concat(image, []byte("more")), imageSize},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			write(t, f.path(partialFolder, f.download.SHA256), c.left)
			f.fetch(f.download, f.image)
			// A 416 has a few bytes of text.
			if sent := f.sent(); sent < c.sent || sent > c.sent+100 {
				t.Errorf("the mirror sent %d bytes, want %d", sent, c.sent)
			}
		})
	}
}

func TestAServerThatChoosesItsOwnRanges(t *testing.T) {
	f := newFixture(t)
	const block = imageSize / 4
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var start int
		_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &start)
		start -= start % block
		w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", start, start+block-1, imageSize))
		w.WriteHeader(http.StatusPartialContent)
		_, _ = w.Write(f.image[start : start+block])
	}))
	defer server.Close()
	write(t, f.path(partialFolder, f.download.SHA256), f.image[:100])
	f.download.URL = server.URL
	f.fetch(f.download, f.image)
}

func TestAMismatchNamesTheURLAndBothSums(t *testing.T) {
	f := newFixture(t)
	other := depot.Noise(2, 1000)
	address := f.mirror.Put("/other", other)
	f.download.URL = strings.Replace(address, "//", "//user:hunter2@", 1) + "?token=hunter2"
	f.refuse(f.download, "download "+address+":", f.download.SHA256, depot.Sum(other))
	if f.mirror.Requests() != 1 {
		t.Errorf("a wrong file was fetched %d times", f.mirror.Requests())
	}
}

func TestRefusals(t *testing.T) {
	f := newFixture(t)
	missing, tooLong, climbing := f.download, f.download, f.download
	missing.URL += "-missing"
	f.refuse(missing, missing.URL, "404 Not Found")
	climbing.SHA256 = "../" + formatFile
	f.refuse(climbing, "is not a SHA-256")
	tooLong.Size = 10
	_, err := f.Fetch(t.Context(), tooLong)
	must.FailWith(t, err, "more than the 10 bytes expected")
}

func TestRotIsFoundAndReplacedOrExplained(t *testing.T) {
	f := newFixture(t)
	rot(t, f.fetch(f.download, f.image).Path)
	rot(t, f.fetch(f.download, f.image).Path)
	f.mirror.SetOff(true)
	_, err := f.Fetch(t.Context(), f.download)
	must.FailWith(t, err, "is damaged", "can't be replaced", f.download.URL)
	if IsPermanent(err) {
		t.Error("a mirror that is off may come back")
	}
}

func TestAnEntryCannotStandInForAPublishedSum(t *testing.T) {
	f := newFixture(t)
	other, err := f.WriteBlob(t.Context(), []byte("another image"))
	must.Succeed(t, err)
	must.Succeed(t, f.Remember(Entry{ID: f.download.Entry.ID, SHA256: other.SHA256}))
	f.download.Unpack = false
	f.fetch(f.download, f.image)
}

func TestCachesOnOneFolderShareADownload(t *testing.T) {
	f := newFixture(t)
	f.mirror.Inject(depot.Fault{DropAfter: imageSize / 2})
	var all sync.WaitGroup
	for range 4 {
		cache := openCache(t, f.dir)
		all.Go(func() {
			if _, err := cache.Fetch(t.Context(), f.download); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if sent := f.sent(); sent != imageSize {
		t.Errorf("the mirror sent %d bytes of a file of %d", sent, imageSize)
	}
}
