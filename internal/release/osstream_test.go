package release

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

// streamSite has a release of some version whose streams each have an ISO and a VM image of their own.
type streamSite struct {
	*site
	reference string
}

func isoOf(stream string) []byte { return []byte("the ISO of " + stream) }

func newStreamSite(t *testing.T, version string, builds map[string]string) *streamSite {
	s := &streamSite{site: newSite(t, depot.Options{})}
	spec := depot.Streams{Version: version, Named: map[string][]byte{}, ISOs: map[string][]byte{}}
	for name, build := range builds {
		spec.Named[name] = s.streamOf(name, build)
		prefix := "coreos10"
		if name == rhel9 {
			prefix = "coreos"
		}
		spec.ISOs[prefix] = isoOf(name)
	}
	unnamed := spec.Named[rhel9]
	if unnamed == nil {
		unnamed = s.streamOf("", "9.6.1")
	}
	release := valueOf[depot.Release](t)(depot.NewReleaseWith(s.Registry.Host+"/art", unnamed, depot.Options{}, spec))
	for tag, image := range release {
		s.Registry.Put("streams-"+tag, image)
	}
	s.reference = s.Registry.Host + "/ocp/release@" + release["release"].Digest()
	return s
}

func (s *streamSite) streamOf(name, build string) []byte {
	put := func(path string, content []byte) depot.Artifact {
		return depot.Artifact{URL: s.Mirror.Put(path, content), SHA256: depot.Sum(content)}
	}
	disk := []byte("the disk of " + name)
	bootstrap := put("/"+name+"-os.qcow2.gz", depot.Gzip(disk))
	bootstrap.UnpackedSHA256 = depot.Sum(disk)
	stream := depot.Stream("x86_64", put("/"+name+"-os.iso", isoOf(name)), bootstrap)
	return bytes.ReplaceAll(stream, []byte(`"release": "1"`), []byte(`"release": "`+build+`"`))
}

func (s *streamSite) fetcherOf(stream string) *Fetcher {
	return s.fetcher(Sources{ReleaseImage: s.reference, Config: &installconfig.Config{OSImageStream: stream}})
}

func bothStreams() map[string]string { return map[string]string{rhel9: "9.8.1", rhel10: "10.2.1"} }

func TestHostsAndTheVMGetTheClustersOSStream(t *testing.T) {
	for _, c := range []struct {
		version       string
		builds        map[string]string
		cluster, want string
	}{
		{"4.22.0", bothStreams(), "", rhel9},
		{"4.22.0", bothStreams(), rhel10, rhel10},
		{"5.0.0-ec.1", bothStreams(), "", rhel10},
		{"5.0.0", bothStreams(), rhel9, rhel9},
		{"5.0.0-okd-scos.1", map[string]string{"": "10.0.1"}, "centos-10", ""},
	} {
		t.Run(c.version+"/"+c.cluster, func(t *testing.T) {
			s := newStreamSite(t, c.version, c.builds)
			s.wantISO(s.fetcherOf(c.cluster), isoOf(c.want))
			disk := valueOf[imagecache.File](t)(s.fetcherOf(c.cluster).BootstrapImage(t.Context()))
			if disk.SHA256 != depot.Sum([]byte("the disk of "+c.want)) {
				t.Errorf("the VM's image is not that of %q", c.want)
			}
			entries := valueOf[[]imagecache.Entry](t)(s.fetcherOf(c.cluster).Entries(t.Context()))
			if !slices.ContainsFunc(entries, func(e imagecache.Entry) bool { return e.SHA256 == depot.Sum(isoOf(c.want)) }) {
				t.Error("the ISO is not among the install's entries, so it would be pruned")
			}

			// A disconnected site takes the same ISO out of machine-os-images.
			s.cacheDir = t.TempDir()
			s.Mirror.Always(depot.Fault{Status: 403})
			s.wantISO(s.fetcherOf(c.cluster), isoOf(c.want))
		})
	}
}

func TestOneCacheKeepsTheStreamsOfAReleaseApart(t *testing.T) {
	s := newStreamSite(t, "5.0.0", bothStreams())
	s.Mirror.Always(depot.Fault{Status: 403})
	for _, off := range []bool{false, true} {
		s.Registry.SetOff(off)
		for stream := range bothStreams() {
			s.wantISO(s.fetcherOf(stream), isoOf(stream))
		}
	}
}

func TestAnotherOSStreamIsNeverTakenInstead(t *testing.T) {
	for want, c := range map[string]struct {
		version string
		builds  map[string]string
		cluster string
	}{
		"no OS stream rhel-11, only rhel-10, rhel-9": {"5.0.0", bothStreams(), "rhel-11"},
		"only one OS stream, which is not rhel-10":   {"4.20.1", nil, rhel10},
		"set osImageStream to one of":                {"", bothStreams(), ""},
	} {
		t.Run(want, func(t *testing.T) {
			f := newStreamSite(t, c.version, c.builds).fetcherOf(c.cluster)
			_, err := f.LiveISO(t.Context())
			must.FailWith(t, err, want)
			must.FailWith(t, f.Reachable(t.Context()), want)
		})
	}
}

func TestAGivenStreamMustBeOfTheClustersOS(t *testing.T) {
	s := newStreamSite(t, "5.0.0", nil)
	sources := Sources{AgentImage: s.AgentImage, Config: &installconfig.Config{OSImageStream: rhel10}}
	sources.Stream = s.Mirror.Put("/nine.json", s.streamOf(rhel9, "418.94.1"))
	_, err := s.fetcher(sources).LiveISO(t.Context())
	must.FailWith(t, err, "images of RHEL 9", "print-stream-json --stream rhel-10")
	sources.Stream = s.Mirror.Put("/ten.json", s.streamOf(rhel10, "10.2.1"))
	s.wantISO(s.fetcher(sources), isoOf(rhel10))
}

func TestANamedStreamFollowsTheClustersOS(t *testing.T) {
	for _, c := range [][3]string{
		{"rhcos-4.22", "", "release-4.22/data/data/coreos/coreos-rhel-9.json"},
		{"rhcos-4.22", rhel10, "release-4.22/data/data/coreos/coreos-rhel-10.json"},
		{"rhcos-5.0", "", "release-5.0/data/data/coreos/coreos-rhel-10.json"},
		{"rhcos-5.0", rhel9, "release-5.0/data/data/coreos/coreos-rhel-9.json"},
	} {
		got := Sources{Stream: c[0], Config: &installconfig.Config{OSImageStream: c[1]}}.streamURL()
		if !strings.HasSuffix(got, c[2]) {
			t.Errorf("%s for %q is %s", c[0], c[1], got)
		}
	}
}

func TestAReleaseThatWasCachedWithoutItsStreamsIsReadAgain(t *testing.T) {
	for _, cluster := range []string{"", rhel10} {
		t.Run(cluster, func(t *testing.T) {
			s := newStreamSite(t, "5.0.0", bothStreams())
			f := s.fetcherOf(cluster)
			found := valueOf[*catalog](t)(f.resolve(t.Context(), f.release, false))
			if err := f.remember(t.Context(), f.release.entry,
				&catalog{images: found.Streams[rhel9], Images: found.Images}); err != nil {
				t.Fatal(err)
			}
			s.wantISO(s.fetcherOf(cluster), isoOf(rhel10))
		})
	}
}
