package bmc

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"time"
)

// sessionsFull matches the codes with which BMCs refuse one more session. The last is an iDRAC's.
var sessionsFull = regexp.MustCompile(`SessionLimit|CreateLimitReached|RAC0218`)

// logIn opens a session, or uses basic authentication where the BMC has no session to give or is known to need none.
func (r *redfish) logIn(ctx context.Context, since time.Time) error {
	if r.account.acceptsBasicAuth.Load() && r.access.Address.SystemPath != "" {
		return r.account.try(ctx, since, func() error {
			r.credentials = credentials{basic: true}
			_, err := r.findSystem(ctx)
			return err
		})
	}
	start := time.Now()
	sessions, err := r.findSessions(ctx)
	if err != nil {
		return err
	}
	r.closingTimeout = min(max(logoutTimeout, 2*time.Since(start)), SilenceTimeout)
	return r.account.try(ctx, since, func() error {
		if err := r.openSession(ctx, sessions); err != nil || r.credentials.token != "" {
			return err
		}
		r.credentials = credentials{basic: true}
		if err := r.get(ctx, serviceRoot+"Systems", new(struct{})); err != nil {
			return err
		}
		r.account.acceptsBasicAuth.Store(true)
		return nil
	})
}

// findSessions reads the service root without the password, which tells a web server from a BMC.
func (r *redfish) findSessions(ctx context.Context) (string, error) {
	address := r.access.Address
	req := request{method: http.MethodGet, path: serviceRoot}
	answer, err := r.send(ctx, req)
	if err != nil {
		failure := explain(ctx, err, address)
		failure.NoRedfish = failure.Cause != Certificate
		return "", failure
	}
	var root struct{ Links struct{ Sessions link } }
	isJSON := decode(answer.body, &root)
	switch status := answer.status; {
	case status == http.StatusOK && isJSON, status == http.StatusUnauthorized:
		return cmp.Or(root.Links.Sessions.Path, serviceRoot+"SessionService/Sessions"), nil
	case status == http.StatusOK, status == http.StatusBadRequest, status == http.StatusNotFound:
		failure := failed(Protocol, "%s answers, but has no Redfish service at %s; "+
			"check the address, the port and any +http, and that Redfish is enabled", address.Endpoint, serviceRoot)
		failure.NoRedfish = true
		return "", failure
	}
	return "", r.explainRefusal(req, answer)
}

// openSession leaves the credentials empty, with no error, where the BMC has no session to give.
func (r *redfish) openSession(ctx context.Context, sessions string) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// The BMC opens the session even if we stop listening, so an interrupt still waits to learn which to close.
	ctx, cancel := r.outlive(ctx)
	defer cancel()
	login := map[string]string{"UserName": r.access.Username, "Password": r.access.Password.Reveal()}
	answer, err := r.send(ctx, request{method: http.MethodPost, path: sessions, body: login})
	if err != nil {
		return err
	}
	switch answer.status {
	case http.StatusOK, http.StatusCreated:
		var session link
		decode(answer.body, &session)
		r.credentials = credentials{token: answer.header.Get("X-Auth-Token")}
		r.sessionPath = cmp.Or(answer.header.Get("Location"), session.Path)
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden:
		// Some BMCs refuse a wrong password with 400, and some a session too many.
		if _, codes := readRefusal(answer.body); !sessionsFull.MatchString(codes) {
			return wrongPassword()
		}
	}
	return nil
}

// logOut closes the session, if there is one, even after the call has been interrupted.
func (r *redfish) logOut(ctx context.Context) {
	if r.credentials.token == "" || r.sessionPath == "" {
		return
	}
	ctx, cancel := r.outlive(ctx)
	defer cancel()
	// The BMC ends a session by itself in time, and the caller could do nothing about a failure here.
	_, _ = r.do(ctx, request{method: http.MethodDelete, path: r.sessionPath})
}

// outlive returns a context that ends a little after its parent: soon if the BMC is silent, and later if it is slow.
func (r *redfish) outlive(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		timeout := r.closingTimeout
		if errors.Is(context.Cause(parent), context.DeadlineExceeded) {
			timeout = logoutTimeout
		}
		time.AfterFunc(timeout, func() { cancel(context.Cause(parent)) })
	})
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// acceptsBasicAuth tries the password on one request. The session has shown it to be right, so it risks no lockout.
func (r *redfish) acceptsBasicAuth(ctx context.Context) bool {
	if r.credentials.basic {
		return true
	}
	probe := request{method: http.MethodGet, path: serviceRoot + "Systems", credentials: credentials{basic: true}}
	answer, err := r.send(ctx, probe)
	accepts := err == nil && answer.status == http.StatusOK
	r.account.acceptsBasicAuth.Store(accepts)
	return accepts
}
