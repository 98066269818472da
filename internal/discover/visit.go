// Package discover turns a list of BMCs into the hosts of an install-config.
//
// Visit reads the BMCs, and changes nothing on them. Decide is a pure function of what they said, and gives a
// reason for each choice.
package discover

import (
	"context"
	"crypto/x509"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/serverlist"
)

// These bound the open sockets and the memory: a TLS connection and its goroutines take about 60 KB.
const (
	// parallelBMCs is the length of a list that takes about as long as one BMC.
	parallelBMCs      = 500
	connectionsPerBMC = 2
)

// Reading is what was learnt from one row's BMC.
type Reading struct {
	Row serverlist.Row
	// Address is the row's, or its IPMI address if there is no Redfish.
	Address bmc.Address
	// Certificate is the BMC's own. It is nil without HTTPS.
	Certificate *x509.Certificate
	Trust       Trust
	// MachineCA is the CA that vouches for a certificate that is TrustedByMachine.
	MachineCA *x509.Certificate
	// NoRedfish says why IPMI was tried, if it was.
	NoRedfish *bmc.Error
	// Surveys has one entry for each server of the BMC, unless there is a Failure.
	Surveys []bmc.Survey
	Failure *bmc.Error
}

// Visitor reads BMCs.
type Visitor struct {
	// Config is the one that exists, with or without mistakes. It is nil if there is none.
	Config *installconfig.Config
	// MachineCAs is nil for the system's.
	MachineCAs *x509.CertPool
	// Consent is asked once, about all the certificates that nothing vouches for, before any password is sent.
	Consent func(unknown []Reading) (bool, error)
}

// Visit reads every row's BMC at once. Its error is Consent's or the context's: a BMC's own is in its Reading.
func (v Visitor) Visit(ctx context.Context, rows []serverlist.Row) ([]Reading, error) {
	client := bmc.Client{Connections: connectionsPerBMC, Logins: &bmc.Logins{}, Since: time.Now()}
	readings := make([]Reading, len(rows))
	for i, row := range rows {
		readings[i] = Reading{Row: row, Address: row.Address.Address}
	}
	judge := newTrustJudge(v.Config, v.MachineCAs)
	forEach(readings, func(r *Reading) {
		chain, err := client.Certificates(ctx, r.Address)
		r.Failure, _ = errors.AsType[*bmc.Error](err)
		if len(chain) > 0 {
			r.Certificate = chain[0]
			r.Trust, r.MachineCA = judge.trust(r.Address, chain)
		}
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := v.askConsent(readings); err != nil {
		return nil, err
	}
	forEach(readings, func(r *Reading) { r.survey(ctx, client) })
	return readings, ctx.Err()
}

func forEach(readings []Reading, work func(*Reading)) {
	var group errgroup.Group
	group.SetLimit(parallelBMCs)
	for i := range readings {
		group.Go(func() error {
			work(&readings[i])
			return nil
		})
	}
	_ = group.Wait() // No work returns an error.
}

func (v Visitor) askConsent(readings []Reading) error {
	var unknown []Reading
	for _, r := range readings {
		if r.Trust == Untrusted {
			unknown = append(unknown, r)
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	given, err := v.Consent(unknown)
	for i := range readings {
		switch r := &readings[i]; {
		case r.Trust != Untrusted:
		case given:
			r.Trust = TrustedByUser
		default:
			r.Failure = untrustedError(r.Certificate)
		}
	}
	return err
}

// survey sends the password only to the holder of the very certificate that was judged.
func (r *Reading) survey(ctx context.Context, client bmc.Client) {
	if r.Failure == nil {
		client.Pinned = r.Certificate
		r.read(ctx, client)
	}
	if r.Failure == nil || !r.Failure.NoRedfish || r.Failure.Cause == bmc.NameNotFound || r.Row.Address.IPMI == nil {
		return
	}
	// No password has been sent yet, so this is still its only try.
	r.NoRedfish, r.Address, r.Certificate, r.Trust = r.Failure, *r.Row.Address.IPMI, nil, NoCertificate
	r.read(ctx, client)
}

func (r *Reading) read(ctx context.Context, client bmc.Client) {
	access := bmc.Access{Address: r.Address, Username: r.Row.Username, Password: r.Row.Password}
	var err error
	if r.Address.SystemPath == "" {
		r.Surveys, err = client.SurveyAll(ctx, access)
	} else {
		r.Surveys = make([]bmc.Survey, 1)
		r.Surveys[0], err = client.Survey(ctx, access)
	}
	r.Failure, _ = errors.AsType[*bmc.Error](err)
	if r.Failure != nil {
		r.Surveys = nil
	}
}
