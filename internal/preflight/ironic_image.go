package preflight

import (
	"context"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/ironic"
)

// checkIronicImage looks for the release's Ironic image wherever serve may need it: here under podman,
// or in the bootstrap VM.
func checkIronicImage(ctx context.Context, s Site) []finding.Finding {
	launcher, err := ironic.FindLauncher()
	neededHere := err == nil && launcher.NeedsImage()
	if !s.StartsIronic || s.IronicImage == nil || !neededHere && !s.MayRunElsewhere {
		return nil
	}
	err = s.IronicImage(ctx)
	if err == nil {
		return pass("the release's Ironic image is cached, or can be pulled")
	}
	if launcher.Program != "" && !s.RunsElsewhere {
		return warn(ironic.ImageUnavailable, "Ironic's image can't be pulled: %v "+
			"(this matters only in the bootstrap VM, as this machine has Ironic on PATH)", err)
	}
	return fail(ironic.ImageUnavailable, "Ironic's image can't be pulled: %v", err)
}
