package imagecache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Watch fails a request once the server has been silent for stall, however long the whole takes.
// A reply that asks to try later becomes a StatusError, for Retry.
func Watch(next http.RoundTripper, stall time.Duration) http.RoundTripper {
	return watcher{next, stall}
}

type watcher struct {
	next  http.RoundTripper
	stall time.Duration
}

func (w watcher) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	body := &watchedBody{ctx: ctx, cancel: cancel, stall: w.stall}
	body.timer = time.AfterFunc(w.stall, func() { cancel(fmt.Errorf("stalled: nothing came for %s", w.stall)) })
	response, err := w.next.RoundTrip(request.WithContext(ctx))
	body.timer.Stop()
	if err != nil {
		defer cancel(nil)
		return nil, body.cause(err)
	}
	body.ReadCloser = response.Body
	response.Body = body
	if refusal := NewStatusError(response); refusal.temporary() {
		body.Close()
		return nil, refusal
	}
	return response, nil
}

type watchedBody struct {
	io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	stall  time.Duration
}

// Read runs the clock only while it waits, so that a slow disk is no stall.
func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.stall)
	n, err := b.ReadCloser.Read(p)
	b.timer.Stop()
	return n, b.cause(err)
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

func (b *watchedBody) cause(err error) error {
	if err != nil && !errors.Is(err, io.EOF) && b.ctx.Err() != nil {
		return context.Cause(b.ctx)
	}
	return err
}

// Redact returns a URL without the places where credentials go: the user, the query and the fragment.
func Redact(address string) string {
	parsed, err := url.Parse(address)
	// A password with a bare / ? or # in it would be taken for the host and the path.
	if err != nil || parsed.Host == "" || strings.Contains(parsed.EscapedPath()+parsed.RawQuery+parsed.Fragment, "@") {
		return "a URL that isn't shown, as it may hold a password"
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path, RawPath: parsed.RawPath}).String()
}

// WithoutURL takes the URL off an error from an http.Client, as it may hold credentials.
func WithoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
