package imagecache

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/clock"
)

const (
	// triesUnanswered is few, because a server that has never answered is mostly the wrong one.
	triesUnanswered = 3
	// triesAnswered spans about a minute, which outlasts a server's restart.
	triesAnswered = 9
	longestPause  = 2 * time.Minute
)

// StatusError is a reply other than the file.
type StatusError struct {
	Code       int
	RetryAfter time.Duration
}

// NewStatusError describes response.
func NewStatusError(response *http.Response) *StatusError {
	e := &StatusError{Code: response.StatusCode}
	after := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(after, 10, 32); err == nil {
		e.RetryAfter = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(after); err == nil {
		e.RetryAfter = time.Until(date)
	}
	return e
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", e.Code, http.StatusText(e.Code))
}

func (e *StatusError) passing() bool {
	return e.Code == http.StatusRequestTimeout || e.Code == http.StatusTooManyRequests || e.Code >= 500
}

type lastingError struct{ error }

func (e lastingError) Unwrap() error { return e.error }

// Lasting marks err as one that trying again won't cure.
func Lasting(err error) error { return lastingError{err} }

// IsLasting reports whether err needs a person, and not another try.
func IsLasting(err error) bool {
	_, marked := errors.AsType[lastingError](err)
	status, answered := errors.AsType[*StatusError](err)
	return marked || answered && !status.passing() || IsLocal(err) || errors.Is(err, ErrMismatch)
}

// Retry calls attempt until it succeeds, fails for good, or has failed too often since it last made progress.
func Retry(ctx context.Context, log *zap.Logger, attempt func() (progressed bool, err error)) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 250 * time.Millisecond, Multiplier: 2, MaxInterval: time.Minute}
	for failures, limit := 1, triesUnanswered; ; failures++ {
		progressed, err := attempt()
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return Lasting(fmt.Errorf("%w; a private certificate authority belongs in additionalTrustBundle", err))
		}
		if err == nil || IsLasting(err) || ctx.Err() != nil {
			return err
		}
		if progressed {
			failures, limit = 1, triesAnswered
			pauses.Reset()
		}
		pause := pauses.NextBackOff()
		if status, answered := errors.AsType[*StatusError](err); answered {
			pause, limit = min(max(pause, status.RetryAfter), longestPause), triesAnswered
		}
		if failures >= limit {
			return fmt.Errorf("%w (tried %d times)", err, failures)
		}
		log.Warn("trying again", zap.Duration("after", pause), zap.Error(err))
		if err := clock.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
