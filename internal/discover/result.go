package discover

import (
	"fmt"
	"strings"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/configedit"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
)

// Result is what was found and decided. Its JSON holds no password.
type Result struct {
	// Hosts are in the list's order. A row whose BMC could not be read is one host, with an error.
	Hosts []Host `json:"hosts"`
	// Findings are those that concern no single host.
	Findings []finding.Finding `json:"findings"`
	// Edit puts the hosts that have no error into the config.
	Edit configedit.Edit `json:"-"`
}

// Err names the rows of the list that have an error, and is nil if none has.
func (r Result) Err() error {
	const mostNamed = 10
	var failed []string
	for _, h := range r.Hosts {
		if problem, found := finding.FirstError(h.Findings); found {
			failed = append(failed, fmt.Sprintf("line %d (%s)", h.Line, problem.Cause))
		}
	}
	if len(failed) == 0 {
		return nil
	}
	named := strings.Join(failed[:min(len(failed), mostNamed)], ", ")
	if len(failed) > mostNamed {
		named += " and others"
	}
	return fmt.Errorf("%d of %d left out: %s", len(failed), len(r.Hosts), named)
}

// Host is one server. What the BMC doesn't tell is left empty.
type Host struct {
	Name            string     `json:"name"`
	Role            host.Role  `json:"role"`
	BMCAddress      string     `json:"bmcAddress"`
	BootMAC         string     `json:"bootMACAddress"`
	RootDeviceHints host.Hints `json:"rootDeviceHints"`
	// CertificateSHA256 is the fingerprint of the BMC's certificate, and empty without HTTPS.
	CertificateSHA256              string `json:"certificateSHA256,omitempty"`
	DisableCertificateVerification bool   `json:"disableCertificateVerification,omitempty"`
	// Line is the row of the list.
	Line int `json:"line"`
	// InConfig means that the config had this host before.
	InConfig bool `json:"inConfig"`

	System   System            `json:"system"`
	NICs     []NIC             `json:"nics"`
	Disks    []Disk            `json:"disks"`
	Reasons  Reasons           `json:"reasons"`
	Findings []finding.Finding `json:"findings"`
}

// System is the server's make and state.
type System struct {
	bmc.System
	PoweredOn bool `json:"poweredOn"`
	// PowerUnknown means that the BMC didn't say whether the server is on.
	PowerUnknown bool   `json:"powerUnknown,omitempty"`
	Health       string `json:"health"`
	CPUs         int    `json:"cpus"`
	CPUModel     string `json:"cpuModel"`
	Architecture string `json:"architecture"`
	MemoryBytes  int64  `json:"memoryBytes"`
}

// NIC is one of the server's own network ports.
type NIC struct {
	MAC  string   `json:"mac"`
	Link bmc.Link `json:"link"`
}

// Reasons say why each value was chosen. Where none was, a finding says why.
type Reasons struct {
	Name            string `json:"name,omitempty"`
	Role            string `json:"role,omitempty"`
	BMCAddress      string `json:"bmcAddress,omitempty"`
	BootMAC         string `json:"bootMACAddress,omitempty"`
	RootDeviceHints string `json:"rootDeviceHints,omitempty"`
	Certificate     string `json:"certificate,omitempty"`
}

// Failed reports whether the host has an error, and so is not written.
func (h Host) Failed() bool {
	_, failed := finding.FirstError(h.Findings)
	return failed
}

// The checks that findings belong to.
const (
	checkBMC         = "bmc"
	checkCertificate = "certificate"
	checkBootMAC     = "boot-mac"
	checkDisk        = "disk"
	checkList        = "list"
)

func warning(check string, cause finding.Cause, format string, args ...any) finding.Finding {
	return finding.Finding{Check: check, Severity: finding.Warning, Cause: cause, Message: fmt.Sprintf(format, args...)}
}

func failure(check string, cause finding.Cause, format string, args ...any) finding.Finding {
	f := warning(check, cause, format, args...)
	f.Severity, f.Permanent = finding.Error, true
	return f
}

// choice is a decision. It has a value and a reason, or a finding, or both.
type choice[T any] struct {
	value    T
	reason   string
	findings []finding.Finding
}

func chosen[T any](value T, reason string, findings ...finding.Finding) choice[T] {
	return choice[T]{value, reason, findings}
}

func notChosen[T any](why finding.Finding) choice[T] {
	return choice[T]{findings: []finding.Finding{why}}
}
