package preflight

import (
	"fmt"

	"github.com/metalstrap/metalstrap/internal/finding"
)

// one returns a single finding, as the list that a check gives. Its caller names the check and the host.
func one(severity finding.Severity, cause finding.Cause, format string, args ...any) []finding.Finding {
	return []finding.Finding{{Severity: severity, Cause: cause, Message: fmt.Sprintf(format, args...)}}
}

func pass(format string, args ...any) []finding.Finding { return one(finding.OK, "", format, args...) }

func warn(cause finding.Cause, format string, args ...any) []finding.Finding {
	return one(finding.Warning, cause, format, args...)
}

func fail(cause finding.Cause, format string, args ...any) []finding.Finding {
	return one(finding.Error, cause, format, args...)
}

// refuse returns an error that lasts until a person acts.
func refuse(cause finding.Cause, format string, args ...any) []finding.Finding {
	findings := fail(cause, format, args...)
	findings[0].Permanent = true
	return findings
}
