// Package preflight checks BMCs and the site over the network, and changes nothing.
package preflight

import "slices"

// Severity says whether a finding stops the install.
type Severity string

// The severities.
const (
	OK      Severity = "ok"
	Warning Severity = "warning"
	Error   Severity = "error"
)

// Finding is the outcome of one check. It never holds a secret.
type Finding struct {
	Check string `json:"check"`
	// Host is empty for a check of the site.
	Host     string   `json:"host,omitempty"`
	Severity Severity `json:"severity"`
	// Cause tells the failures of the check "bmc" apart.
	Cause Cause `json:"cause,omitempty"`
	// Lasting is set where trying again won't help until a person acts.
	Lasting bool   `json:"lasting,omitempty"`
	Message string `json:"message"`
}

// HostReport is what one BMC said.
type HostReport struct {
	Findings []Finding
	// IPMICipherSuite is the suite with which a session was opened, for Ironic's ipmi_cipher_suite.
	IPMICipherSuite string
	// SystemID is the UUID that a Redfish BMC gives the system, if it has a real one.
	SystemID  string
	PoweredOn bool
}

// Failure returns the first error among the findings.
func (r HostReport) Failure() (Finding, bool) {
	i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Severity == Error })
	if i < 0 {
		return Finding{}, false
	}
	return r.Findings[i], true
}
