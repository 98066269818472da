// Package preflight checks the servers, by what their BMCs say, and the site. It changes nothing.
package preflight

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// The names of the checks, as --skip-check takes them.
const (
	CheckBMC          = "bmc"
	CheckScheme       = "scheme"
	CheckVirtualMedia = "virtual-media"
	CheckBootMode     = "boot-mode"
	CheckBootMAC      = host.CheckBootMAC
	CheckArchitecture = "architecture"
	CheckHealth       = "health"
	CheckRootDevice   = "root-device"
	CheckClock        = "clock"
	// CheckPower is accepted by --skip-check, but only --take-over lifts it.
	CheckPower     = "power"
	CheckIdentity  = host.CheckIdentity
	CheckDNS       = "dns"
	CheckImageURLs = "image-urls"
	CheckImages    = "images"
	CheckFreeSpace = "free-space"
	CheckPorts     = "ports"
	CheckIronic    = "ironic"
)

// Names lists the names that --skip-check takes.
func Names() []string {
	return []string{
		CheckBMC, CheckScheme, CheckVirtualMedia, CheckBootMode, CheckBootMAC, CheckArchitecture, CheckHealth,
		CheckRootDevice, CheckClock, CheckPower, CheckIdentity,
		CheckDNS, CheckImageURLs, CheckImages, CheckFreeSpace, CheckPorts, CheckIronic,
	}
}

// Checker gathers the facts for one config, and runs the checks on them. It is safe for concurrent use.
type Checker struct {
	Config *installconfig.Config
	Skip   []string
	// MayBeOn reports whether a host may be restarted, because the user consents or this install powered it on.
	// Nil means that none may.
	MayBeOn func(host.Host) bool
	// Logins, if set, keeps calls of Host that overlap from each trying the same wrong password.
	Logins *bmc.Logins
	// Resolver is nil for the system's.
	Resolver *net.Resolver
}

// HostReport is what one BMC said, and what the checks make of it.
type HostReport struct {
	// Survey is nil if the BMC could not be read, or the check "bmc" is skipped.
	Survey   *bmc.Survey
	Findings []finding.Finding
}

// Report is the outcome of all the checks.
type Report struct {
	// Findings has the hosts' first, in the config's order, and then the site's.
	Findings []finding.Finding
	// Surveys has one entry for each of the config's hosts, as in HostReport.
	Surveys []*bmc.Survey
}

func (c Checker) runs(check string) bool { return !slices.Contains(c.Skip, check) }

// BMCClient returns a client that trusts the config's CAs, and shares the checker's logins.
func (c Checker) BMCClient() bmc.Client {
	return bmc.Client{Roots: bmc.Roots(c.Config.BMCVerifyCA), Resolver: c.Resolver, Logins: c.Logins}
}

// All runs every check at once. It looks up the VIPs that the config leaves to DNS, before it checks their ports.
func (c Checker) All(ctx context.Context, site Site) Report {
	var hostReports []HostReport
	var hosts sync.WaitGroup
	hosts.Go(func() { hostReports = c.Hosts(ctx) })

	siteCtx, cancel := context.WithTimeout(ctx, siteTimeout)
	defer cancel()
	ofSite := c.checkDNS(siteCtx)
	ofSite = append(ofSite, c.Site(siteCtx, site)...)

	hosts.Wait()
	var report Report
	for _, hostReport := range hostReports {
		report.Findings = append(report.Findings, hostReport.Findings...)
		report.Surveys = append(report.Surveys, hostReport.Survey)
	}
	report.Findings = append(report.Findings, ofSite...)
	return report
}

// Host surveys one host's BMC, and makes the checks of CheckHost.
func (c Checker) Host(ctx context.Context, h host.Host) HostReport {
	return c.surveyAndCheck(ctx, c.BMCClient(), h)
}

// Hosts surveys all the config's hosts at once, and reports in their order. It adds the findings of CompareHosts.
func (c Checker) Hosts(ctx context.Context) []HostReport {
	client := c.BMCClient()
	client.Since = time.Now()
	if client.Logins == nil {
		client.Logins = &bmc.Logins{}
	}
	hosts := c.Config.Hosts
	reports := make([]HostReport, len(hosts))
	surveys := make([]*bmc.Survey, len(hosts))
	var all sync.WaitGroup
	for i, h := range hosts {
		all.Go(func() {
			reports[i] = c.surveyAndCheck(ctx, client, h)
			surveys[i] = reports[i].Survey
		})
	}
	all.Wait()
	for i, compared := range compareHosts(hosts, surveys, c.Skip) {
		reports[i].Findings = Merge(reports[i].Findings, compared)
	}
	return reports
}

func (c Checker) surveyAndCheck(ctx context.Context, client bmc.Client, h host.Host) HostReport {
	facts := HostFacts{Host: h, MayBeOn: c.MayBeOn != nil && c.MayBeOn(h), Skip: c.Skip}
	// No skip lifts the check of the power, so the BMC is still read where that matters.
	onlyPower := !c.runs(CheckBMC)
	if onlyPower && (facts.MayBeOn || !h.Install) {
		return HostReport{}
	}
	var err error
	facts.Survey, err = client.Survey(ctx, h.BMC)
	switch {
	case onlyPower:
		// A survey that failed is empty, and gives no finding.
		return HostReport{Findings: facts.checkPower()}
	case err != nil:
		return HostReport{Findings: []finding.Finding{Unreachable(h, err)}}
	}
	return HostReport{Survey: &facts.Survey, Findings: CheckHost(facts)}
}
