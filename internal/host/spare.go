package host

import (
	"fmt"
	"time"

	"github.com/metalstrap/metalstrap/internal/finding"
)

// runningSpareInterval is how often the BMC of a running spare is read, to see whether it has been powered off.
const runningSpareInterval = 20 * time.Second

// afterSpareSurvey withholds a host that we don't install from the cluster, for as long as its server is seen to be
// running without consent. The cluster would restart and overwrite it without asking.
func (s Situation) afterSpareSurvey() Situation {
	if survey := s.BMC.Survey; survey != nil && !survey.PowerUnknown && s.Record.Left == "" {
		s.Record.Withheld = s.isOnWithoutConsent()
	}
	if s.isRunningSpare() {
		s.Record.Backoff.RetryAt = s.Clock.Now.Add(runningSpareInterval)
	}
	return s
}

func (s Situation) isRunningSpare() bool { return s.Record.Withheld && s.Record.Left == "" }

// spareWarning is empty unless the host is a running spare.
func (s Situation) spareWarning() finding.Finding {
	if !s.isRunningSpare() {
		return finding.Finding{}
	}
	return finding.Finding{
		Check: "power", Host: s.Host.Name, Severity: finding.Warning, Cause: CausePoweredOn,
		Message: fmt.Sprintf("the server is on, so the cluster won't be given this host, which it would overwrite. "+
			"If it is the right one, power it off before the hand-off, or start again with --take-over %s", s.Host.Name),
	}
}
