package daemon

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/preflight"
	"github.com/metalstrap/metalstrap/internal/provision"
)

func (d *Daemon) checker() preflight.Checker {
	// The fleet doesn't tell the hosts that it has booted from other running servers, so all may be on.
	mayBeOn := func(host.Host) bool { return true }
	return preflight.Checker{Config: d.currentConfig(), Skip: d.SkipChecks, Logins: &d.logins, MayBeOn: mayBeOn}
}

func (d *Daemon) advertisedAddresses(ctx context.Context) ([]netip.Addr, error) {
	if len(d.Advertise) > 0 {
		return d.Advertise, nil
	}
	checker := d.checker()
	checker.Config = new(*checker.Config)
	// Only the API VIP matters here, so a missing record for the ingress is no reason to stop.
	if err := checker.ResolveVIPs(ctx); len(checker.Config.APIVIPs) == 0 {
		return nil, err
	}
	return checker.Config.APIVIPs, nil
}

// checkSite leaves out the images and the ports: fetching and binding them, which come next, say more.
func (d *Daemon) checkSite(ctx context.Context) error {
	var problems []error
	site := preflight.Site{CacheDir: d.CacheDir, StateDir: string(d.journal.Folder()), StartsIronic: d.SiteIronic == nil}
	for _, f := range d.checker().Site(ctx, site) {
		switch f.Severity {
		case finding.Error:
			problems = append(problems, fmt.Errorf("%s (check %s)", f.Message, f.Check))
		case finding.Warning:
			d.Log.Warn(f.Message)
		case finding.OK:
		}
	}
	return errors.Join(problems...)
}

// Check makes the preflight checks of one host's BMC, and logs their warnings.
func (s *site) Check(ctx context.Context, h host.Host) provision.Verdict {
	report := s.daemon.checker().Host(ctx, h)
	for _, f := range report.Findings {
		if f.Severity == finding.Warning && ctx.Err() == nil {
			s.daemon.Log.Named(h.Name).Warn(f.Message)
		}
	}
	failure, _ := finding.FirstError(report.Findings)
	verdict := provision.Verdict{
		Problem: failure.Message, Lasting: failure.Permanent, RefusedLogin: failure.Cause == bmc.Credentials,
	}
	if report.Survey == nil {
		return verdict
	}
	verdict.IPMICipherSuite = report.Survey.IPMICipherSuite
	if !slices.Contains(s.daemon.SkipChecks, preflight.CheckIdentity) {
		verdict.SystemID = report.Survey.System.UUID
	}
	return verdict
}

// checkWorkers reads the workers' BMCs, a few at a time, without holding anything up.
func (s *site) checkWorkers(ctx context.Context) {
	var group errgroup.Group
	group.SetLimit(8)
	for _, h := range s.daemon.currentConfig().Hosts {
		if !h.IsControlPlane() && ctx.Err() == nil {
			group.Go(func() error {
				s.daemon.fleet.SawWorker(h, s.Check(ctx, h).SystemID)
				return nil
			})
		}
	}
	_ = group.Wait()
	if err := s.daemon.fleet.StoreWorkers(); err != nil {
		s.daemon.Log.Warn(err.Error())
	}
}
