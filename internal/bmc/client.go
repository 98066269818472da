package bmc

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"time"
)

// How long a BMC is waited for. The first two together keep a silent BMC under 15 s.
const (
	// SilenceTimeout ends a call to a BMC that has not completed any reply for this long.
	SilenceTimeout = 12 * time.Second
	// logoutTimeout is the least that a logout is given after a call has failed or been interrupted.
	logoutTimeout = 2 * time.Second
	// CallTimeout ends a call to a BMC that keeps answering, however slowly.
	CallTimeout = 5 * time.Minute
)

// Client talks to BMCs, never through a proxy, and leaves no session open.
// It is a plain value that is cheap to copy and safe for concurrent use. The zero value works.
// Every error that its methods return is an *Error.
type Client struct {
	// Roots are the CAs to trust. Nil means the machine's.
	Roots *x509.CertPool
	// Pinned, if set, is the only certificate that is trusted, whatever its names and dates.
	Pinned *x509.Certificate
	// Resolver is nil for the system's.
	Resolver *net.Resolver
	// Connections is how many Redfish requests one call has in flight. Zero means four.
	Connections int
	// Logins, if set, keeps calls that share it from each trying the same wrong password.
	Logins *Logins
	// Since is the time from which a refusal that Logins has seen is believed. Zero means the start of each call,
	// so that only calls that overlap share a refusal.
	Since time.Time
}

// Survey reads the system that the address names, or the BMC's only one. It changes nothing.
func (c Client) Survey(ctx context.Context, access Access) (Survey, error) {
	var survey Survey
	err := c.withServer(ctx, access, func(ctx context.Context, s server) (err error) {
		survey, err = s.survey(ctx)
		return err
	})
	return survey, err
}

// SurveyAll reads every server of a BMC, whatever system the address names. Systems that the BMC can't boot, such as
// GPU boards, are left out.
func (c Client) SurveyAll(ctx context.Context, access Access) ([]Survey, error) {
	if access.Address.Family == IPMI {
		survey, err := c.Survey(ctx, access)
		if err != nil {
			return nil, err
		}
		return []Survey{survey}, nil
	}
	var surveys []Survey
	err := c.withRedfish(ctx, access, func(ctx context.Context, r *redfish) (err error) {
		surveys, err = r.surveyAll(ctx)
		return err
	})
	return surveys, err
}

// BootProgress says how far the server has come in booting, in the BMC's own word. It is empty where the BMC doesn't
// say, as over IPMI. After a survey that shared the client's Logins, it usually costs one request.
func (c Client) BootProgress(ctx context.Context, access Access) (string, error) {
	if access.Address.Family == IPMI {
		return "", nil
	}
	var progress string
	err := c.withRedfish(ctx, access, func(ctx context.Context, r *redfish) error {
		system, err := r.findSystem(ctx)
		progress = system.bootProgress()
		return err
	})
	return progress, err
}

// server is one server behind a login to its BMC, over either protocol.
type server interface {
	survey(ctx context.Context) (Survey, error)
	// isPowered reports whether the server has come to rest in the given state.
	isPowered(ctx context.Context, on bool) (bool, error)
	setPower(ctx context.Context, on bool) error
	ejectMedia(ctx context.Context, isOurs func(imageURL string) bool) error
	restoreBoot(ctx context.Context, found State) error
}

// withServer logs in, calls use, and logs out.
func (c Client) withServer(ctx context.Context, access Access, use func(context.Context, server) error) error {
	if access.Address.Family == IPMI {
		return c.withIPMI(ctx, access, func(ctx context.Context, s *ipmiSession) error { return use(ctx, s) })
	}
	return c.withRedfish(ctx, access, func(ctx context.Context, r *redfish) error { return use(ctx, r) })
}

func (c Client) since() time.Time {
	if c.Since.IsZero() {
		return time.Now()
	}
	return c.Since
}

var errTooSlow = errors.New("the call took too long")

// whileAnswering returns a context that ends when answered has not been called for SilenceTimeout, or at CallTimeout.
func whileAnswering(parent context.Context) (ctx context.Context, answered, stop func()) {
	limited, stopLimit := context.WithTimeoutCause(parent, CallTimeout, errTooSlow)
	ctx, cancel := context.WithCancelCause(limited)
	silence := time.AfterFunc(SilenceTimeout, func() { cancel(context.DeadlineExceeded) })
	answered = func() { silence.Reset(SilenceTimeout) }
	stop = func() {
		silence.Stop()
		cancel(nil)
		stopLimit()
	}
	return ctx, answered, stop
}
