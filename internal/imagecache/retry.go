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

func (e *StatusError) temporary() bool {
	return e.Code == http.StatusRequestTimeout || e.Code == http.StatusTooManyRequests || e.Code >= 500
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent marks err as one that trying again won't cure.
func Permanent(err error) error { return permanentError{err} }

// IsPermanent reports whether err needs a person, and not another try.
func IsPermanent(err error) bool {
	_, marked := errors.AsType[permanentError](err)
	status, answered := errors.AsType[*StatusError](err)
	return marked || answered && !status.temporary() || IsLocal(err) || errors.Is(err, ErrMismatch)
}

// Retry calls attempt until it succeeds, fails for good, or has failed too often since it last made progress.
func Retry(ctx context.Context, log *zap.Logger, attempt func() (progressed bool, err error)) error {
	plan := &retryPlan{limit: triesUnanswered, ExponentialBackOff: backoff.ExponentialBackOff{
		InitialInterval: 250 * time.Millisecond, Multiplier: 2, MaxInterval: time.Minute,
	}}
	warn := func(err error, pause time.Duration) {
		log.Warn("trying again", zap.Duration("after", pause), zap.Error(err))
	}
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, plan.judge(attempt()) },
		backoff.WithBackOff(plan), backoff.WithMaxElapsedTime(0), backoff.WithNotify(warn))
	return err
}

// retryPlan is a backoff that starts anew after progress, and obeys the server's Retry-After.
type retryPlan struct {
	backoff.ExponentialBackOff
	failures, limit int
	retryAfter      time.Duration
}

// judge marks the error of the attempt that is to be the last.
func (p *retryPlan) judge(progressed bool, err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		err = Permanent(fmt.Errorf("%w; a private CA belongs in additionalTrustBundle", err))
	}
	if err == nil || IsPermanent(err) {
		return backoff.Permanent(err)
	}
	if progressed {
		p.failures, p.limit = 0, triesAnswered
		p.Reset()
	}
	p.retryAfter = 0
	if status, answered := errors.AsType[*StatusError](err); answered {
		p.retryAfter, p.limit = status.RetryAfter, triesAnswered
	}
	p.failures++
	if p.failures >= p.limit {
		return backoff.Permanent(fmt.Errorf("%w (tried %d times)", err, p.failures))
	}
	return err
}

func (p *retryPlan) NextBackOff() time.Duration {
	return min(max(p.ExponentialBackOff.NextBackOff(), p.retryAfter), longestPause)
}
