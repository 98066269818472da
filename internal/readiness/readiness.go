// Package readiness judges, from what a host's live system has found, whether the host can be installed and
// will then join its cluster. Only what is sure to fail is an error: a working site may get any of the warnings.
package readiness

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/probe"
)

// Facts is all that is known of one host after it has booted the live system.
type Facts struct {
	Config *installconfig.Config
	// ReleaseImage is the one that the host's Plan was made with.
	ReleaseImage string
	Host         host.Host
	// Inventory and Report are of the same boot. Report is nil if none came.
	Inventory *host.Inventory
	Report    *probe.Report
	// ReportedAt is when the report arrived, by our clock.
	ReportedAt time.Time

	// Target is the install disk, as the inventory has it. It is zero if none could be chosen.
	Target host.Disk
	// Wipe holds the kernel names of the disks that the user has asked to wipe. The target may be among them.
	Wipe    []string
	WipeAll bool

	// Inspection means that no install is running, so there is nothing to retry.
	Inspection bool

	// Hostnames holds the hostname in each other host's inventory, by that host's name in the config.
	Hostnames map[string]string
	// Peers holds the addresses that the probe was asked to ping, by their host's name in the config.
	Peers map[string][]netip.Addr
	// Skip holds the names of the checks to leave out.
	Skip []string
}

type check struct {
	name string
	// canJudge says whether the report has the facts for the check. It is nil for one that needs no report.
	canJudge func(*probe.Report) bool
	run      func(Facts) []finding.Finding
}

const (
	// bootLabelCheck can't be skipped, as the host would be overwritten and then not boot.
	bootLabelCheck = "boot-label"
	// probeCheck says which of the others could not be made.
	probeCheck = "probe"
)

func checks() []check {
	hasDisks := func(report *probe.Report) bool { return len(report.Disks) > 0 }
	hasLinks := func(report *probe.Report) bool { return len(report.Links) > 0 }
	hasTime := func(report *probe.Report) bool { return !report.Time.IsZero() }
	return []check{
		{bootLabelCheck, hasDisks, checkBootLabel},
		{"cpu-architecture", nil, checkArchitecture},
		{"address-conflict", hasLinks, checkAddressConflict},
		{"disk-contents", hasDisks, checkDiskContents},
		{"minimum-hardware", nil, checkMinimums},
		{"etcd-disk", nil, checkEtcdDisk},
		{"machine-network", hasLinks, checkMachineNetwork},
		{"default-route", hasLinks, checkDefaultRoute},
		{"host-registry", hasLinks, checkRegistry},
		{"host-dns", hasLinks, checkDNS},
		{"hostname", nil, checkHostname},
		{"host-clock", hasTime, checkClock},
		{"mtu", hasLinks, checkMTU},
		{"bond", hasLinks, checkBonds},
		{"peers", nil, checkPeers},
		{"free-vips", nil, checkVIPs},
	}
}

// Names returns the checks that can be skipped.
func Names() []string {
	var names []string
	for _, c := range checks() {
		if c.name != bootLabelCheck {
			names = append(names, c.name)
		}
	}
	return append(names, probeCheck)
}

// Check returns what is wrong with a host, errors first. It returns nothing for a host that is ready.
func Check(facts Facts) []finding.Finding {
	if facts.Inventory == nil {
		facts.Inventory = &host.Inventory{}
	}
	var findings []finding.Finding
	add := func(name string, found []finding.Finding) {
		for _, f := range found {
			f.Check, f.Host = name, facts.Host.Name
			findings = append(findings, f)
		}
	}
	var notMade []string
	for _, c := range checks() {
		switch {
		case c.name != bootLabelCheck && slices.Contains(facts.Skip, c.name):
		case c.canJudge != nil && (facts.Report == nil || !c.canJudge(facts.Report)):
			notMade = append(notMade, c.name)
		default:
			add(c.name, c.run(facts))
		}
	}
	if len(notMade) > 0 && !slices.Contains(facts.Skip, probeCheck) {
		add(probeCheck, []finding.Finding{missingReport(facts.Report, notMade)})
	}
	// "error" sorts before "warning".
	slices.SortStableFunc(findings, func(a, b finding.Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	return findings
}

const (
	// NoProbeReport means that the live system sent no report, so its disks and network were not checked.
	NoProbeReport finding.Cause = "no-probe-report"
	// PartialProbeReport means that the probe could not list the disks or the network in time.
	PartialProbeReport finding.Cause = "partial-probe-report"
)

func missingReport(report *probe.Report, notMade []string) finding.Finding {
	cause, problem := NoProbeReport, "the live system sent no report"
	if report != nil {
		cause, problem = PartialProbeReport, "the live system's report is incomplete"
	}
	return warning(cause, "%s, so these checks were not made: %s. "+
		"To see why, run `journalctl -u metalstrap-probe` on the host", problem, strings.Join(notMade, ", "))
}

func warning(cause finding.Cause, format string, args ...any) finding.Finding {
	return finding.Finding{Severity: finding.Warning, Cause: cause, Message: fmt.Sprintf(format, args...)}
}

func block(cause finding.Cause, format string, args ...any) finding.Finding {
	return finding.Finding{Severity: finding.Error, Permanent: true, Cause: cause, Message: fmt.Sprintf(format, args...)}
}

func list[T fmt.Stringer](values []T) string {
	var texts []string
	for _, value := range values {
		texts = append(texts, value.String())
	}
	return cmp.Or(strings.Join(texts, ", "), "none")
}
