// Package finding is the one shape in which every check reports its outcome.
package finding

import "slices"

// Severity says whether a finding stops the install.
type Severity string

// The severities.
const (
	OK      Severity = "ok"
	Warning Severity = "warning"
	Error   Severity = "error"
)

// Cause is a stable code for what is wrong, which scripts can match and the troubleshooting page is keyed by.
// Each one is a constant of this type, declared beside the check that reports it.
type Cause string

// Finding is the outcome of one check. It never holds a secret.
type Finding struct {
	// Check is the name that --skip-check takes.
	Check string `json:"check"`
	// Host is empty for a check of the site.
	Host     string   `json:"host,omitempty"`
	Severity Severity `json:"severity"`
	// Cause is set on every warning and error.
	Cause Cause `json:"cause,omitempty"`
	// Permanent means that trying again won't help until a person acts.
	Permanent bool `json:"lasting,omitempty"`
	// Message says what is wrong, and how to fix it.
	Message string `json:"message"`
}

// FirstError returns the first finding that stops the install.
func FirstError(findings []Finding) (Finding, bool) {
	i := slices.IndexFunc(findings, func(f Finding) bool { return f.Severity == Error })
	if i < 0 {
		return Finding{}, false
	}
	return findings[i], true
}
