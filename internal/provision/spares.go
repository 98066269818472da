package provision

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// lastSurveyTimeout is how long the spares' BMCs may hold up the hand-off.
const lastSurveyTimeout = time.Minute

// SurveySpares reads the BMC of each host that is about to be left to the cluster, and stores whether it is withheld.
// It passes over the addresses that the cluster was given before, as the cluster may have started those servers.
// It returns the config whose hosts it has checked.
func (f *Fleet) SurveySpares(ctx context.Context, given []string) (*installconfig.Config, error) {
	current := f.roster.Load()
	owners := current.owners[:len(current.config.Hosts)]
	var begun []host.Record
	var spares []*Snapshot
	for _, s := range snapshotsOf(owners) {
		if s.Record.Begun() {
			begun = append(begun, s.Record)
		} else if s.NeedsLastSurvey() && !slices.Contains(given, s.Host.BMC.Address.Text) {
			spares = append(spares, s)
		}
	}

	reading, cancel := context.WithTimeout(ctx, lastSurveyTimeout)
	defer cancel()
	var surveys sync.WaitGroup
	for _, s := range spares {
		surveys.Go(func() {
			found := host.LastSurvey{Address: s.Host.BMC.Address.Text, Begun: begun}
			if !s.LoginWasRefused() {
				survey, err := f.insistOnSurvey(reading, current, s.Host)
				if found.Failure = failureOfBMC(err); err == nil {
					found.Survey = &survey
				}
			}
			f.Report(host.Attempt{Host: s.Host.ID, Number: s.Record.Attempt}, found)
		})
	}
	surveys.Wait()

	for _, s := range snapshotsOf(owners) {
		if err := errors.Join(ctx.Err(), s.JournalError); err != nil {
			return nil, err
		}
	}
	return current.config, nil
}

// insistOnSurvey tries a few times, so that one dropped connection can't give the cluster a running server.
func (f *Fleet) insistOnSurvey(ctx context.Context, r *roster, spare host.Host) (bmc.Survey, error) {
	return backoff.Retry(ctx, func() (bmc.Survey, error) {
		survey, err := f.surveySpare(ctx, r, spare)
		if failure := failureOfBMC(err); failure != nil && failure.Kind != host.Failed {
			err = backoff.Permanent(err)
		}
		return survey, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(time.Second)), backoff.WithMaxTries(3))
}

// surveySpare waits its turn, as there may be thousands.
func (f *Fleet) surveySpare(ctx context.Context, r *roster, spare host.Host) (bmc.Survey, error) {
	if err := f.surveys.Acquire(ctx, 1); err != nil {
		return bmc.Survey{}, err
	}
	defer f.surveys.Release(1)
	return r.bmcs.Survey(ctx, spare.BMC)
}
