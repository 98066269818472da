package usecase

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/configedit"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/provision"
)

// InspectReport is what an inspection has found.
type InspectReport struct {
	// Passed means that no host would be blocked, and that every server is as it was found.
	Passed bool            `json:"passed"`
	Hosts  []InspectedHost `json:"hosts"`
	// Wrote means that the config has been given the hosts' suggestions.
	Wrote bool   `json:"wrote,omitempty"`
	Error string `json:"error,omitempty"`
}

// InspectResult sums up one host.
type InspectResult string

// The results.
const (
	// Ready means that an install would go ahead.
	Ready InspectResult = "ready"
	// Blocked means that an install would stop at this host, before any write.
	Blocked InspectResult = "blocked"
	// NotInspected is a host that the inspection didn't come to, or only had to put back.
	NotInspected InspectResult = "not-inspected"
)

// InspectedHost is one host of an InspectReport.
type InspectedHost struct {
	Name    string        `json:"name"`
	Role    host.Role     `json:"role"`
	BootMAC string        `json:"bootMACAddress"`
	Result  InspectResult `json:"result"`
	// Server is the make, model and serial number that the BMC gives.
	Server    string          `json:"server,omitempty"`
	Inventory *host.Inventory `json:"inventory,omitempty"`
	// Disk is the name of the one in the inventory that an install would overwrite.
	Disk string `json:"disk,omitempty"`
	// SuggestedBootMAC and SuggestedHints fill the gaps in the host's entry, where there is one right value.
	SuggestedBootMAC string     `json:"suggestedBootMACAddress,omitempty"`
	SuggestedHints   host.Hints `json:"suggestedRootDeviceHints,omitzero"`
	// AsFound is false only for a server that was booted, and could not be put back.
	AsFound  bool              `json:"asFound"`
	Findings []finding.Finding `json:"findings"`
}

func reportInspection(snapshots []*provision.Snapshot) InspectReport {
	report := InspectReport{Hosts: []InspectedHost{}}
	for _, s := range snapshots {
		if s.Host.Install || s.Notice.Message != "" {
			report.Hosts = append(report.Hosts, inspectedHost(s))
		}
	}
	return report
}

func inspectedHost(s *provision.Snapshot) InspectedHost {
	record, suggestion := s.Record, s.Suggest()
	h := InspectedHost{
		Name: s.Host.Name, Role: s.Host.Role, BootMAC: s.Host.BootMAC, Result: NotInspected, Inventory: record.Inventory,
		SuggestedBootMAC: suggestion.BootMAC, SuggestedHints: suggestion.Hints,
		AsFound: !record.Booted(), Findings: []finding.Finding{},
	}
	if s.BMC.Survey != nil {
		h.Server = s.BMC.Survey.System.String()
	}
	if record.Target != nil && (s.Signs.Judged || record.Blocked != "") {
		h.Disk = record.Target.Disk.Name
	}
	switch {
	case record.Blocked != "" && s.Host.Install:
		h.Result = Blocked
		h.Findings = append(h.Findings, finding.Finding{
			Check: "inspect", Host: h.Name, Severity: finding.Error, Cause: record.Cause, Permanent: true,
			Message: record.Blocked,
		})
	case s.Signs.Judged:
		h.Result = Ready
	}
	for _, found := range slices.Concat(record.Findings, s.BMC.Findings) {
		// What has blocked the host is in the message above already.
		if found.Severity != finding.OK && !strings.Contains(record.Blocked, found.Message) {
			h.Findings = append(h.Findings, found)
		}
	}
	if s.Notice.Cause == host.CauseNotPutBack {
		h.Findings = append(h.Findings, s.Notice)
	}
	return h
}

func (r *InspectReport) write(configPath string) (err error) {
	var edit configedit.Edit
	for _, h := range r.Hosts {
		if h.SuggestedBootMAC != "" || !h.SuggestedHints.IsEmpty() {
			edit.Fill = append(edit.Fill, configedit.Host{Name: h.Name, BootMAC: h.SuggestedBootMAC, Hints: h.SuggestedHints})
		}
	}
	if len(edit.Fill) > 0 {
		r.Wrote, err = configedit.Update(configPath, edit)
	}
	return err
}

// concluded adds what the hosts have come to, to a failure of the inspection as a whole.
func (r InspectReport) concluded(failure error) (InspectReport, error) {
	var blocked, changed []string
	for _, h := range r.Hosts {
		if h.Result == Blocked {
			blocked = append(blocked, fmt.Sprintf("%s (%s)", h.Name, h.Findings[0].Cause))
		}
		if !h.AsFound {
			changed = append(changed, h.Name)
		}
	}
	if len(blocked) > 0 {
		failure = errors.Join(failure, fmt.Errorf("an install would block %s", strings.Join(blocked, ", ")))
	}
	if len(changed) > 0 {
		failure = errors.Join(failure, fmt.Errorf("%s could not be put back; the next inspection tries again",
			strings.Join(changed, ", ")))
	}
	if failure != nil {
		r.Error = failure.Error()
	}
	r.Passed = failure == nil
	return r, failure
}
