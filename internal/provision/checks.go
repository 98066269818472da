package provision

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/preflight"
	"github.com/metalstrap/metalstrap/internal/readiness"
)

// survey reads the BMC even where its check is skipped, as only --take-over may lift the check of the power.
func (j job) survey(ctx context.Context) host.Outcome {
	survey, err := j.readBMC(ctx)
	outcome, skip := host.Outcome{Failure: failureOfBMC(err)}, j.Policy.SkipChecks
	if err == nil {
		outcome.Survey = &survey
	}
	switch {
	case slices.Contains(skip, preflight.CheckBMC):
	case err != nil:
		outcome.Findings = []finding.Finding{preflight.Unreachable(j.Host, err)}
	default:
		outcome.Findings = preflight.CheckHost(preflight.HostFacts{Host: j.Host, Survey: survey, MayBeOn: true, Skip: skip})
	}
	return outcome
}

func (j job) readBMC(ctx context.Context) (bmc.Survey, error) {
	if !j.Host.Install {
		return j.fleet.surveySpare(ctx, j.roster, j.Host)
	}
	// After a correction, this may be the server that another host has booted and is still putting back.
	err := j.awaitOthers(ctx, func(other *Snapshot) bool { return other.PuttingBack() == j.Host.BMC.Address.Text })
	if err != nil {
		return bmc.Survey{}, err
	}
	return j.roster.bmcs.Survey(ctx, j.Host.BMC)
}

// compare waits until every BMC has been asked once, so that no server is written to before all are compared.
func (j job) compare(ctx context.Context) host.Outcome {
	if err := j.awaitOthers(ctx, func(other *Snapshot) bool { return other.AwaitsSurvey() }); err != nil {
		return host.Outcome{Failure: &host.Failure{Message: "the other hosts' BMCs have not all been read"}}
	}
	hosts := j.roster.config.Hosts
	surveys, records := make([]*bmc.Survey, len(hosts)), []host.Record{}
	for i := range hosts {
		other := j.roster.owners[i].snapshot.Load()
		surveys[i] = other.BMC.Survey
		if other.Record.Begun() {
			records = append(records, other.Record)
		}
	}
	findings := host.CompareWithBegun(j.Host, j.BMC.Survey, records)
	for _, found := range preflight.CompareHosts(hosts, surveys, j.Policy.SkipChecks) {
		if found.Host == j.Host.Name {
			findings = append(findings, found)
		}
	}
	return host.Outcome{Findings: preflight.Merge(j.BMC.Findings, findings)}
}

// awaitOthers returns once no other host's snapshot is in the way.
func (j job) awaitOthers(ctx context.Context, isInTheWay func(*Snapshot) bool) error {
	ticker := time.NewTicker(quickLook / 2)
	defer ticker.Stop()
	for _, o := range j.roster.owners {
		for o.id != j.Host.ID && isInTheWay(o.snapshot.Load()) {
			select {
			case <-ticker.C:
			case <-ctx.Done():
				return fmt.Errorf("wait for %s: %w", o.snapshot.Load().Host.Name, ctx.Err())
			}
		}
	}
	return nil
}

// peersOf returns the addresses of the other hosts whose live systems are up, or nil while any is still booting.
func (r *roster) peersOf(id host.ID) map[string][]netip.Addr {
	peers := map[string][]netip.Addr{}
	for _, o := range r.owners {
		other := o.snapshot.Load()
		switch {
		case o.id == id || !other.Host.Install:
		case other.HasReported():
			if addresses := readiness.PeerAddresses(r.config, other.Record.Probe); len(addresses) > 0 {
				peers[other.Host.Name] = addresses
			}
		case !other.Settled:
			return nil
		}
	}
	return peers
}

// readinessOf returns the checks of one host's live system.
func (f *Fleet) readinessOf(r *roster, h host.Host) func(host.Record, []string) []finding.Finding {
	policy := f.options.Policy
	return func(record host.Record, wiped []string) []finding.Finding {
		facts := readiness.Facts{
			Config:       r.config,
			ReleaseImage: f.options.ReleaseImage,
			Host:         h,
			Inventory:    record.Inventory,
			Report:       record.Probe,
			ReportedAt:   record.ProbedAt,
			Wipe:         wiped,
			Inspection:   policy.InspectOnly,
			WipeAll:      policy.WipeAllDisks,
			Hostnames:    map[string]string{},
			Peers:        record.Peers,
			Skip:         policy.SkipChecks,
		}
		if record.Target != nil {
			facts.Target = record.Target.Disk
		}
		for _, o := range r.owners {
			// A wrong server's hostname is no concern of this install.
			other := o.snapshot.Load()
			if o.id != h.ID && other.Record.Inventory != nil && other.Record.Booted() && other.Record.WrongWith == "" &&
				other.Record.Inventory.Hostname == record.Inventory.Hostname {
				facts.Hostnames[other.Host.Name] = other.Record.Inventory.Hostname
			}
		}
		return readiness.Check(facts)
	}
}
