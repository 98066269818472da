package preflight

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/imagecache"
)

// The causes of the findings about images.
const (
	// ImagesUnavailable means that the live ISO or the agent image is neither cached nor to be had.
	ImagesUnavailable finding.Cause = "images-unavailable"
	// ImageURLUnreachable means that bootstrapOSImage or clusterOSImage doesn't answer with an image.
	ImageURLUnreachable finding.Cause = "image-url-unreachable"
)

// siteTimeout keeps the checks of a site whose mirror is silent under 15 s.
const siteTimeout = 12 * time.Second

// Site is what the daemon needs besides the BMCs. A field left zero is not checked.
type Site struct {
	// Images says whether the images are cached or can be had.
	Images func(context.Context) error
	// Transport reaches bootstrapOSImage and clusterOSImage.
	Transport          http.RoundTripper
	CacheDir, StateDir string
	Ports              *Ports
	// StartsIronic is false where a running Ironic is used. RunningIronic says whether that one is ready.
	StartsIronic  bool
	RunningIronic func(context.Context) error
	// IronicImage says whether the release's Ironic image is at hand or can be had.
	IronicImage func(context.Context) error
	// MayRunElsewhere is set where the daemon may run in the bootstrap VM,
	// so that this machine's ports and programs are only warned about.
	MayRunElsewhere bool
	// RunsElsewhere is set too where it will, so that this machine needs no Ironic.
	RunsElsewhere bool
}

// Site runs the checks that concern no one host, all at once and within 15 s.
func (c Checker) Site(ctx context.Context, s Site) []finding.Finding {
	ctx, cancel := context.WithTimeout(ctx, siteTimeout)
	defer cancel()
	checks := []struct {
		name string
		run  func() []finding.Finding
	}{
		{CheckImages, func() []finding.Finding { return checkImages(ctx, s.Images) }},
		{CheckImageURLs, func() []finding.Finding {
			return checkImageURL(ctx, s.Transport, "bootstrapOSImage", c.Config.Bootstrap.OSImage)
		}},
		{CheckImageURLs, func() []finding.Finding {
			return checkImageURL(ctx, s.Transport, "clusterOSImage", c.Config.ClusterOSImage)
		}},
		{CheckFreeSpace, func() []finding.Finding { return checkSpace(s.CacheDir, cacheNeeds()) }},
		{CheckFreeSpace, func() []finding.Finding { return checkSpace(s.StateDir, stateNeeds()) }},
		{CheckPorts, func() []finding.Finding { return s.onThisMachine(c.checkPorts(ctx, s.Ports)) }},
		{CheckIronic, func() []finding.Finding { return c.checkIronic(ctx, s) }},
		{CheckIronic, func() []finding.Finding { return checkIronicImage(ctx, s) }},
	}
	found := make([][]finding.Finding, len(checks))
	var all sync.WaitGroup
	for i, check := range checks {
		if c.runs(check.name) {
			all.Go(func() {
				for _, f := range check.run() {
					f.Check = check.name
					found[i] = append(found[i], f)
				}
			})
		}
	}
	all.Wait()
	return slices.Concat(found...)
}

func (s Site) onThisMachine(findings []finding.Finding) []finding.Finding {
	for i, f := range findings {
		if s.MayRunElsewhere && f.Severity == finding.Error {
			findings[i].Severity = finding.Warning
			findings[i].Message += " (this matters only if serve runs here, and not in the bootstrap VM)"
		}
	}
	return findings
}

func checkImages(ctx context.Context, reachable func(context.Context) error) []finding.Finding {
	if reachable == nil {
		return nil
	}
	if err := reachable(ctx); err != nil {
		return fail(ImagesUnavailable, "%v", err)
	}
	return pass("the live ISO and the agent image are cached, or can be fetched")
}

func checkImageURL(ctx context.Context, transport http.RoundTripper, field, address string) []finding.Finding {
	if transport == nil || address == "" {
		return nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, address, nil)
	if err != nil {
		return fail(ImageURLUnreachable, "%s is not a URL", field)
	}
	shown := imagecache.Redact(address)
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		return fail(ImageURLUnreachable, "%s: %s cannot be reached: %v", field, shown, imagecache.WithoutURL(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fail(ImageURLUnreachable, "%s: %s answers HEAD with status %d; correct the URL, or put the image there",
			field, shown, response.StatusCode)
	}
	return pass("%s: %s answers", field, shown)
}
