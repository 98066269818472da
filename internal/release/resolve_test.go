package release

import (
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func TestAMirroredSiteTakesTheISOFromTheRelease(t *testing.T) {
	s := newSite(t, depot.Options{ISOInRelease: true, Architecture: "aarch64"})
	s.Mirror.SetOff(true)
	upstream := depot.StartRegistry()
	defer upstream.Close()
	release := valueOf[depot.Release](t)(depot.NewRelease(upstream.Host+"/art/images", s.Mirror.Stream, depot.Options{
		ISO: writeFile(t, "live.iso", s.iso), ISOInRelease: true, Architecture: "aarch64",
	}))
	s.Registry.Put("mirrored", release["release"])
	sources := Sources{
		ReleaseImage: upstream.Host + "/ocp/release@" + release["release"].Digest(),
		Config: &installconfig.Config{Architecture: "aarch64", Mirrors: []installconfig.Mirror{
			{Source: upstream.Host, Mirrors: []string{s.Mirror.Host + "/dead", s.Registry.Host + "/copy"}},
		}},
	}
	s.wantISO(s.fetcher(sources), s.iso)
	s.wantAgent(s.fetcher(sources), release[agentTag])
	if upstream.Requests() != 0 {
		t.Error("the source was contacted, though a mirror had all")
	}
	if size := len(s.cachedBytes()); size > len(s.iso)+300<<10 {
		t.Errorf("the cache holds %d bytes, so the ISO's layer was kept", size)
	}
	before := s.Requests()
	s.wantISO(s.fetcher(sources), s.iso)
	if s.Requests() != before {
		t.Error("a warm cache made requests")
	}
}

func TestBothWaysToTheISOAreNamedWhenBothFail(t *testing.T) {
	s := newSite(t, depot.Options{})
	s.Mirror.Always(depot.Fault{Status: 403})
	_, err := s.fetcher(Sources{ReleaseImage: s.ReleaseImage}).LiveISO(t.Context())
	must.FailWith(t, err, s.Mirror.ISO.URL, "403", "machine-os-images", "no /coreos/coreos-x86_64.iso")
}

func TestNamesMoveOnlyOnRefresh(t *testing.T) {
	s := newSite(t, depot.Options{})
	sources := Sources{Stream: s.StreamURL, AgentImage: s.AgentImage}
	s.wantAll(sources)

	iso, agent := depot.Noise(8, 1000), depot.NewImage("x86_64", depot.Files{"new": nil})
	s.Registry.Put(agentTag, agent)
	s.Mirror.Put("/stream.json", depot.Stream("x86_64",
		depot.Artifact{URL: s.Mirror.Put("/new.iso", iso), SHA256: depot.Sum(iso)}, s.Mirror.Bootstrap))
	s.wantAll(sources)
	for _, sources.Refresh = range []bool{true, false} {
		s.wantISO(s.fetcher(sources), iso)
		s.wantAgent(s.fetcher(sources), agent)
	}
}

func TestACorrectedStreamIsReadAgain(t *testing.T) {
	s := newSite(t, depot.Options{})
	sources := Sources{Stream: s.StreamURL, AgentImage: s.AgentImage}
	s.Mirror.Put("/stream.json", depot.Stream("x86_64", depot.Artifact{URL: s.Mirror.ISO.URL, SHA256: depot.Sum(nil)},
		s.Mirror.Bootstrap))
	_, err := s.fetcher(sources).LiveISO(t.Context())
	must.FailWith(t, err, "checksum mismatch")
	s.Mirror.Put("/stream.json", s.Mirror.Stream)
	s.wantISO(s.fetcher(sources), s.iso)
}

func TestStreamsThatDifferOnlyInTheirQueryAreKeptApart(t *testing.T) {
	s := newSite(t, depot.Options{})
	s.wantISO(s.fetcher(Sources{Stream: s.StreamURL + "?v=1", AgentImage: s.AgentImage}), s.iso)
	s.SwitchOff()
	_, err := s.fetcher(Sources{Stream: s.StreamURL + "?v=2", AgentImage: s.AgentImage}).LiveISO(t.Context())
	must.FailWith(t, err, "the stream "+s.StreamURL)
}

func TestTheAgentIsThatOfTheControlPlanesArchitecture(t *testing.T) {
	s := newSite(t, depot.Options{})
	images := map[string]depot.Image{"x86_64": s.Release[agentTag],
		"aarch64": depot.NewImage("aarch64", depot.Files{"arm": nil})}
	index := depot.NewIndex(images)
	s.Registry.Put("multi", index)
	s.Registry.Put("x86-only", depot.NewIndex(map[string]depot.Image{"x86_64": images["x86_64"]}))
	fetcher := func(architecture, suffix string) *Fetcher {
		return s.fetcher(Sources{Stream: s.StreamURL,
			AgentImage: s.Registry.Host + "/lab/agent" + suffix, Config: &installconfig.Config{Architecture: architecture}})
	}
	_, err := fetcher("aarch64", ":"+agentTag).AgentImage(t.Context())
	must.FailWith(t, err, "built for amd64", "aarch64")
	_, err = fetcher("aarch64", ":x86-only").AgentImage(t.Context())
	must.FailWith(t, err, "linux/arm64")
	if !imagecache.IsPermanent(err) {
		t.Errorf("%v should be permanent", err)
	}
	for _, off := range []bool{false, true} {
		s.Registry.SetOff(off)
		for architecture, image := range images {
			s.wantAgent(fetcher(architecture, "@"+index.Digest()), image)
		}
	}
}

func TestLayersResumeAndRottedOnesAreReplaced(t *testing.T) {
	s := newSite(t, depot.Options{})
	sources := Sources{Stream: s.StreamURL, AgentImage: s.AgentImage}
	s.Registry.Always(depot.Fault{DropAfter: 100 << 10})
	image := s.wantAgent(s.fetcher(sources), s.Release[agentTag])
	for _, file := range image.Blobs {
		if err := os.WriteFile(file.Path, []byte("rot"), 0o644); err != nil {
			t.Fatal(err)
		}
		s.Registry.Always(depot.Fault{})
		s.wantAgent(s.fetcher(sources), s.Release[agentTag])
	}
}

func TestBootstrapOSImageOverridesOnlyTheVMsImage(t *testing.T) {
	s := newSite(t, depot.Options{})
	disk := depot.Noise(9, 1000)
	config := &installconfig.Config{ClusterOSImage: s.Mirror.URL + "/never"}
	config.Bootstrap.OSImage = s.Mirror.Put("/own.qcow2.gz", depot.Gzip(disk)) + "?sha256=" +
		strings.ToUpper(depot.Sum(disk))
	f := s.fetcher(Sources{ReleaseImage: s.ReleaseImage, Config: config})
	got := valueOf[imagecache.File](t)(f.BootstrapImage(t.Context()))
	if got.SHA256 != depot.Sum(disk) || s.Requests() != 1 {
		t.Errorf("got %+v with %d requests", got, s.Requests())
	}
	s.wantISO(f, s.iso)
	if got := valueOf[*artifact](t)(parseOSImage("http://m/x?b=%2f&sha256=" + depot.Sum(disk) +
		"&a=1")); got.URL != "http://m/x?b=%2f&a=1" {
		t.Errorf("the server would be asked for %s", got.URL)
	}
}

func TestCallsAtOnceReadTheReleaseOnce(t *testing.T) {
	s := newSite(t, depot.Options{})
	f := s.fetcher(Sources{ReleaseImage: s.ReleaseImage})
	var all sync.WaitGroup
	for range 5 {
		all.Go(func() {
			if got, err := f.IronicImage(t.Context()); got != s.Registry.Host+"/lab/release@"+s.Release[ironicTag].Digest() {
				t.Error(got, err)
			}
		})
	}
	all.Wait()
	if s.Requests() != 3 {
		t.Errorf("%d requests, want a ping, the manifest and the top layer", s.Requests())
	}
}

func TestWrongImagesAreNamed(t *testing.T) {
	s := newSite(t, depot.Options{})
	for reference, want := range map[string]string{s.AgentImage: "not an OpenShift or OKD release",
		s.ReleaseImage + "-typo": "manifest unknown"} {
		err := s.fetcher(Sources{ReleaseImage: reference}).Reachable(t.Context())
		must.FailWith(t, err, reference, want)
		if !imagecache.IsPermanent(err) {
			t.Errorf("%v should be permanent", err)
		}
	}
}
