package usecase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/installer"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/preflight"
	"github.com/metalstrap/metalstrap/internal/release"
	"github.com/metalstrap/metalstrap/internal/support"
)

// The names under which the guard's findings appear. --skip-check doesn't take them.
const (
	checkInput   = "input"
	checkJournal = "journal"
	checkCluster = "cluster"
)

// PreflightReport is the outcome of all the checks, and what an install would do.
type PreflightReport struct {
	Passed   bool              `json:"passed"`
	Findings []finding.Finding `json:"findings"`
	Hosts    []PlannedHost     `json:"hosts"`
	// Surveys holds what each BMC said, by the host's name.
	Surveys map[string]*bmc.Survey `json:"-"`
}

// RefusedPreflight is the report for input that is too wrong to be checked further.
func RefusedPreflight(err error) PreflightReport {
	return PreflightReport{Findings: guardFindings(checkInput, err), Hosts: []PlannedHost{}}
}

// Preflight checks the BMCs, the site, the journal and the kubeconfig's cluster, as Serve would. It changes no server,
// and saves only what it found, for the support bundle. There is a report even with an error.
func Preflight(ctx context.Context, request Request) (PreflightReport, error) {
	g := guard{Request: request, servesHere: request.Directory.BootstrapIgnition == ""}
	if reference := installersRelease(ctx, request); reference != "" {
		g.Sources.ReleaseImage, g.servesHere = reference, false
	}
	return g.preflight(ctx)
}

// installersRelease returns the release that 'install' would use, if the Ignition configs are yet to be made,
// no flag names the images, and openshift-install is on PATH.
func installersRelease(ctx context.Context, request Request) string {
	path, err := installer.Find("")
	if err != nil || len(installer.Present(request.Directory.Path)) > 0 ||
		!errors.Is(request.Sources.Check(), release.ErrNoSource) {
		return ""
	}
	reference, err := installer.Program{Path: path}.Release(ctx)
	if err != nil {
		request.Say("warning: " + err.Error())
	}
	return reference
}

func (g *guard) preflight(ctx context.Context) (PreflightReport, error) {
	refused := g.predict()
	if refused != nil && causeOf(refused) == BadInput {
		return RefusedPreflight(refused), refused
	}
	site, err := g.site()
	if err = errors.Join(err, g.requireReadyDirectory()); err != nil {
		return RefusedPreflight(err), InputError{err}
	}
	site.MayRunElsewhere = !g.servesHere
	if g.newBootstrap {
		site.Ports, site.RunsElsewhere = nil, true
	}
	checker := g.checker()
	if g.managed {
		// Whoever has the hosts may have powered any of them on, and has the ports.
		checker.MayBeOn, site.Ports = func(host.Host) bool { return true }, nil
	}

	ofGuard := guardFindings(checkJournal, refused)
	var asking sync.WaitGroup
	if refused == nil {
		asking.Go(func() { ofGuard = guardFindings(checkCluster, g.checkCluster(ctx)) })
	}
	checked := checker.All(ctx, site)
	asking.Wait()
	if ctx.Err() != nil {
		return RefusedPreflight(errInterrupted), errInterrupted
	}
	return g.report(slices.Concat(g.applyStrict(checked.Findings), ofGuard), checked.Surveys)
}

var errInterrupted = errors.New("interrupted before the checks ended")

// checker treats a finished host as it does a worker, since nothing that its BMC says can stop the install.
func (g *guard) checker() preflight.Checker {
	config := *g.config
	config.Hosts = slices.Clone(config.Hosts)
	for i, h := range config.Hosts {
		config.Hosts[i].Install = h.Install && !g.isFinished(h)
	}
	return preflight.Checker{Config: &config, Skip: g.Policy.SkipChecks, MayBeOn: g.mayBeOn}
}

// applyStrict makes errors of the warnings that --strict would block a host for.
func (g *guard) applyStrict(findings []finding.Finding) []finding.Finding {
	toInstall := hostNames(g.config.Hosts, func(h host.Host) bool { return h.Install && !g.isFinished(h) })
	for i, f := range findings {
		if g.Policy.Strict && f.Severity == finding.Warning && slices.Contains(toInstall, f.Host) {
			findings[i].Severity, findings[i].Permanent = finding.Error, true
			findings[i].Message += " (--strict makes this warning an error)"
		}
	}
	return findings
}

func guardFindings(check string, err error) []finding.Finding {
	if err == nil {
		return nil
	}
	found := finding.Finding{
		Check: check, Severity: finding.Error, Cause: causeOf(err), Permanent: true, Message: err.Error(),
	}
	if found.Cause == AlreadyManaged {
		found.Severity, found.Permanent = finding.Warning, false
	}
	return []finding.Finding{found}
}

// report saves the findings and the surveys, which are in the order of the hosts. Its error names what failed.
func (g *guard) report(findings []finding.Finding, surveys []*bmc.Survey) (PreflightReport, error) {
	report := PreflightReport{
		Findings: append([]finding.Finding{}, findings...), Hosts: g.plan(), Surveys: map[string]*bmc.Survey{},
	}
	for i, survey := range surveys {
		report.Surveys[g.config.Hosts[i].Name] = survey
	}
	if err := support.SavePreflight(g.Folder, findings, report.Surveys); err != nil {
		g.Say("warning: 'metalstrap gather' won't have these findings: " + err.Error())
	}
	var failures []string
	for _, f := range findings {
		switch {
		case f.Severity != finding.Error:
		case f.Host == "":
			failures = append(failures, f.Check)
		default:
			failures = append(failures, fmt.Sprintf("%s (%s)", f.Host, cmp.Or(string(f.Cause), f.Check)))
		}
	}
	if len(failures) > 0 {
		return report, fmt.Errorf("preflight failed: %s", strings.Join(failures, ", "))
	}
	report.Passed = true
	return report, nil
}

// checkBMCs stops a bootstrap VM from being made for hosts that it would only block. A fault that may pass is a
// warning, as the VM may reach a BMC that this machine can't.
func (g *guard) checkBMCs(ctx context.Context) error {
	var findings []finding.Finding
	var surveys []*bmc.Survey
	for _, report := range g.checker().Hosts(ctx) {
		findings, surveys = append(findings, report.Findings...), append(surveys, report.Survey)
	}
	if ctx.Err() != nil {
		return errInterrupted
	}
	findings = g.applyStrict(findings)
	_, _ = g.report(findings, surveys)
	var failures []error
	for _, f := range findings {
		switch {
		case f.Severity == finding.Error && f.Permanent:
			failures = append(failures, fmt.Errorf("%s: %s", f.Host, f.Message))
		case f.Severity != finding.OK:
			g.Say(fmt.Sprintf("warning: %s: %s", f.Host, f.Message))
		}
	}
	if len(failures) > 0 {
		return fmt.Errorf("the checks of the BMCs failed, so no VM was made:\n%w", errors.Join(failures...))
	}
	return nil
}

func (r Request) site() (preflight.Site, error) {
	ports := &preflight.Ports{
		Advertise: r.Advertise, MediaAddress: r.MediaAddress, Ironic: r.IronicPort, Media: []uint16{r.MediaPort},
	}
	if r.MediaHTTPS {
		ports.Media = append(ports.Media, r.MediaTLSPort)
	}
	transport, err := release.NewTransport(r.Sources)
	site := preflight.Site{
		Images: func(ctx context.Context) error {
			return r.withFetcher(func(fetcher *release.Fetcher) error { return fetcher.Reachable(ctx) })
		},
		IronicImage: func(ctx context.Context) error {
			return r.withFetcher(func(fetcher *release.Fetcher) error { return ironic.CheckImage(ctx, fetcher) })
		},
		Transport:    transport,
		CacheDir:     r.CacheDir,
		StateDir:     string(r.Folder),
		Ports:        ports,
		StartsIronic: r.SiteIronic == nil,
	}
	if r.SiteIronic != nil {
		site.RunningIronic = ironic.NewClient(*r.SiteIronic, r.Directory.InfraID).Ready
	}
	return site, err
}

func (r Request) withFetcher(use func(*release.Fetcher) error) error {
	cache, err := imagecache.View(r.CacheDir)
	if err != nil {
		return err
	}
	defer cache.Close()
	fetcher, err := release.NewFetcher(cache, r.Sources, zap.NewNop(), nil)
	if err != nil {
		return err
	}
	return use(fetcher)
}
