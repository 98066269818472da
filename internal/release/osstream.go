package release

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

// The OS streams of OpenShift. OKD has one alone, which its release lists under no name.
const (
	rhel9  = "rhel-9"
	rhel10 = "rhel-10"
)

// rereadTimeout bounds the wait of a disconnected site whose cache would do.
const rereadTimeout = 10 * time.Second

// coreOSBuild finds the major version of RHEL or CentOS in a build's name, such as 9.6.20250523-0 or 418.94.2025.
var coreOSBuild = regexp.MustCompile(`^(?:(9|1[0-9])\.|4[0-9]{2}\.([89]))`)

func osMajorOf(build string) string {
	if match := coreOSBuild.FindStringSubmatch(build); match != nil {
		return match[1] + match[2]
	}
	return ""
}

// resolveStream returns the images of the OS stream that the cluster will run, and never those of another.
// With again, the cache's memory of them isn't enough.
func (f *Fetcher) resolveStream(ctx context.Context, again bool) (*catalog, error) {
	found, err := f.resolve(ctx, f.stream, again)
	if err == nil && f.stream == f.release && !found.ListsStreams {
		found, err = f.rereadForStreams(ctx, found)
	}
	if err != nil {
		return nil, err
	}
	return f.chooseStream(found)
}

// rereadForStreams deals with a release that was cached with its RHEL 9 images alone.
func (f *Fetcher) rereadForStreams(ctx context.Context, cached *catalog) (*catalog, error) {
	switch wanted := f.sources.config().OSImageStream; wanted {
	case rhel9:
		return cached, nil
	case "":
	default:
		found, err := f.resolve(ctx, f.release, true)
		if err != nil {
			return nil, fmt.Errorf("the cache doesn't know the OS stream %s of this release: %w", wanted, err)
		}
		return found, nil
	}
	f.rereadOnce.Do(func() {
		// A tag moves only on a refresh.
		if strings.Contains(f.release.entry.Source, "@") {
			ctx, cancel := context.WithTimeout(ctx, rereadTimeout)
			defer cancel()
			if _, err := f.resolve(ctx, f.release, true); err == nil {
				return
			}
		}
		f.log.Warn("the cache doesn't know this release's default OS stream, so RHEL 9 is used, which is right " +
			"before OpenShift 5.0; for a later one, set osImageStream or run 'images fetch --refresh'")
	})
	return f.resolve(ctx, f.release, false)
}

// chooseStream returns a copy of the catalog whose images are those of the cluster's OS stream.
func (f *Fetcher) chooseStream(found *catalog) (*catalog, error) {
	wanted := f.sources.config().OSImageStream
	chosen := *found
	var err error
	if f.stream == f.release {
		err = chosen.choose(wanted)
	} else if !chosen.mayBe(wanted) {
		err = fmt.Errorf("--stream has images of RHEL %s, but the cluster's OS stream is %s; pass the file that "+
			"'openshift-install coreos print-stream-json --stream %[2]s' prints, or leave --stream out",
			chosen.OSMajor, wanted)
	}
	if err != nil {
		return nil, imagecache.Permanent(err)
	}
	f.logStreamOnce.Do(func() {
		f.log.Info("chose the OS stream", zap.String("stream", cmp.Or(chosen.name, "the only one")),
			zap.String("cluster", cmp.Or(wanted, "the release's default")))
	})
	return &chosen, nil
}

// mayBe is false only for images that are known to be of another OS stream.
func (i images) mayBe(stream string) bool {
	return stream == "" || i.OSMajor == "" || strings.HasSuffix(stream, "-"+i.OSMajor)
}

// choose puts one of a release's streams in place of its unnamed one, which is RHEL 9 even where that is not the
// default.
func (c *catalog) choose(wanted string) error {
	names := slices.Sorted(maps.Keys(c.Streams))
	switch {
	case slices.Equal(names, []string{""}):
		// OKD's installer takes its one stream whatever the config says.
		wanted = ""
	case len(names) == 0 && c.LiveISO == nil:
		// Only machine-os-images can have the ISO, under a name that goes by the stream.
		c.name = wanted
		return nil
	case len(names) == 0 && (wanted == rhel10 && c.OSMajor != "10" || !c.mayBe(wanted)):
		return fmt.Errorf("the release has only one OS stream, which is not %s; remove osImageStream, "+
			"or use the release that the Ignition configs were made for", wanted)
	case len(names) == 0:
		return nil
	case wanted != "":
	case len(names) == 1:
		wanted = names[0]
	case c.Major == 0:
		return fmt.Errorf("the release has no version that says which OS stream is its default; "+
			"set osImageStream to one of %s", strings.Join(names, ", "))
	case c.Major < 5:
		wanted = rhel9
	default:
		wanted = rhel10
	}
	stream, found := c.Streams[wanted]
	if !found {
		return fmt.Errorf("the release has no OS stream %s, only %s; set osImageStream to one of them",
			wanted, strings.Join(names, ", "))
	}
	if stream.Unusable != "" {
		return fmt.Errorf("the release's OS stream %s: %s", wanted, stream.Unusable)
	}
	c.images, c.name = stream, wanted
	return nil
}

// isoPrefix begins the name of the chosen stream's ISO in machine-os-images. OKD kept the plain name until 5.0.
func (c *catalog) isoPrefix() string {
	if c.name == rhel10 || c.name != rhel9 && c.Major >= 5 {
		return "coreos10"
	}
	return "coreos"
}
