package preflight

import (
	"context"

	"github.com/metalstrap/metalstrap/internal/ironic"
)

// checkIronicImage looks for the release's Ironic image wherever serve may need it: here under podman,
// or in the bootstrap VM.
func checkIronicImage(ctx context.Context, s Site) []Finding {
	launcher, err := ironic.FindLauncher()
	neededHere := err == nil && launcher.NeedsImage()
	if !s.StartsIronic || s.IronicImage == nil || !neededHere && !s.MayRunElsewhere {
		return nil
	}
	err = s.IronicImage(ctx)
	if err == nil {
		return []Finding{{Severity: OK, Message: "the release's Ironic image is cached, or can be pulled"}}
	}
	failure := Finding{
		Severity: Error, Cause: Cause(ironic.ImageUnavailable), Message: "Ironic's image can't be pulled: " + err.Error(),
	}
	if launcher.Program != "" {
		failure.Severity = Warning
		failure.Message += " (this matters only in the bootstrap VM, as this machine has Ironic on PATH)"
	}
	return []Finding{failure}
}
