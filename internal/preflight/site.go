package preflight

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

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
}

// Site runs the checks that concern no one host, all at once and within 15 s.
func (c Checker) Site(ctx context.Context, s Site) []Finding {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	checks := []struct {
		name string
		run  func() []Finding
	}{
		{CheckImages, func() []Finding { return checkImages(ctx, s.Images) }},
		{CheckImageURLs, func() []Finding {
			return checkImageURL(ctx, s.Transport, "bootstrapOSImage", c.Config.Bootstrap.OSImage)
		}},
		{CheckImageURLs, func() []Finding { return checkImageURL(ctx, s.Transport, "clusterOSImage", c.Config.ClusterOSImage) }},
		{CheckFreeSpace, func() []Finding { return checkSpace(s.CacheDir, cacheNeeds()) }},
		{CheckFreeSpace, func() []Finding { return checkSpace(s.StateDir, stateNeeds()) }},
		{CheckPorts, func() []Finding { return s.onThisMachine(c.checkPorts(ctx, s.Ports)) }},
		{CheckIronic, func() []Finding { return c.checkIronic(ctx, s) }},
		{CheckIronic, func() []Finding { return checkIronicImage(ctx, s) }},
	}
	found := make([][]Finding, len(checks))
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

func (s Site) onThisMachine(findings []Finding) []Finding {
	for i, f := range findings {
		if s.MayRunElsewhere && f.Severity == Error {
			findings[i].Severity, findings[i].Message = Warning, f.Message+" (this matters only if serve runs here, and not in the bootstrap VM)"
		}
	}
	return findings
}

func one(severity Severity, format string, args ...any) []Finding {
	return []Finding{{Severity: severity, Message: fmt.Sprintf(format, args...)}}
}

func checkImages(ctx context.Context, reachable func(context.Context) error) []Finding {
	if reachable == nil {
		return nil
	}
	if err := reachable(ctx); err != nil {
		return one(Error, "%v", err)
	}
	return one(OK, "the live ISO and the agent image are cached, or can be fetched")
}

func checkImageURL(ctx context.Context, transport http.RoundTripper, field, address string) []Finding {
	if transport == nil || address == "" {
		return nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, address, nil)
	if err != nil {
		return one(Error, "%s is not a URL", field)
	}
	shown := imagecache.Redact(address)
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		return one(Error, "%s: %s cannot be reached: %v", field, shown, imagecache.WithoutURL(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return one(Error, "%s: %s answers HEAD with status %d; correct the URL, or put the image there", field, shown, response.StatusCode)
	}
	return one(OK, "%s: %s answers", field, shown)
}
