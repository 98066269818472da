package bmc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"syscall"

	"github.com/metalstrap/metalstrap/internal/finding"
)

// The causes of a temporary error, which may end by itself.
const (
	// NameNotFound means that DNS doesn't know the BMC's name.
	NameNotFound finding.Cause = "name-not-found"
	// NoRoute means that this machine has no route to the BMC.
	NoRoute finding.Cause = "no-route"
	// Refused means that nothing listens on the BMC's port.
	Refused finding.Cause = "refused"
	// NoAnswer means that the BMC was silent, or closed the connection.
	NoAnswer finding.Cause = "no-answer"
	// TooSlow means that the BMC kept answering, but had not finished after five minutes.
	TooSlow finding.Cause = "too-slow"
	// BadAnswer means that the BMC answered with an error, or with something that isn't Redfish or IPMI.
	BadAnswer finding.Cause = "bad-answer"
	// PowerUnchanged means that the BMC accepted a request to switch the power, and the server didn't follow.
	PowerUnchanged finding.Cause = "power-unchanged"
)

// The causes of a permanent error, which lasts until a person acts.
const (
	// Certificate means that the BMC's TLS certificate is not trusted.
	Certificate finding.Cause = "certificate"
	// Protocol means that the address leads to something that doesn't speak the scheme's protocol.
	Protocol finding.Cause = "protocol"
	// Credentials means that the BMC refused the user name or password.
	Credentials finding.Cause = "credentials"
	// Privilege means that the BMC's account may not do what is needed.
	Privilege finding.Cause = "privilege"
	// Licence means that the BMC refused a request for lack of a licence.
	Licence finding.Cause = "licence"
	// SystemPath means that the path in bmc.address doesn't name one server that the BMC can boot.
	SystemPath finding.Cause = "system-path"
)

// Error says why a BMC could not be used, and how to fix that. It holds no secret.
type Error struct {
	Cause finding.Cause `json:"cause"`
	// Permanent means that trying again won't help until a person acts.
	Permanent bool   `json:"permanent,omitempty"`
	Message   string `json:"message"`
	// Status is the HTTP status with which the BMC refused a request, if it did.
	Status int `json:"status,omitempty"`
	// NoRedfish means that no Redfish service answered at the address, so no password was sent.
	NoRedfish bool `json:"noRedfish,omitempty"`
}

func (e *Error) Error() string { return e.Message }

func failed(cause finding.Cause, format string, args ...any) *Error {
	permanent := []finding.Cause{Certificate, Protocol, Credentials, Privilege, Licence, SystemPath}
	return &Error{
		Cause:     cause,
		Permanent: slices.Contains(permanent, cause),
		Message:   withoutControls(fmt.Sprintf(format, args...)),
	}
}

func wrongPassword() *Error {
	return failed(Credentials, "the BMC refused the user name or password; "+
		"correct bmc.username and bmc.password, and see that the account is enabled and not locked")
}

func hasCause(err error, cause finding.Cause) bool {
	known, ok := errors.AsType[*Error](err)
	return ok && known.Cause == cause
}

func hasStatus(err error, statuses ...int) bool {
	known, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(statuses, known.Status)
}

// explain gives any error on the way to a BMC its cause and fix. The context is that of the call that failed.
func explain(ctx context.Context, err error, address Address) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	where, advice := address.Endpoint, "check the address and port, and that Redfish is enabled"
	if address.Family == IPMI {
		where = "UDP " + net.JoinHostPort(address.Host, address.Port)
		advice = "check the address and port, and that IPMI over LAN is enabled"
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return failed(NameNotFound, "the name %s was not found (%s); correct it or the DNS, or use the BMC's IP address",
			address.Host, lookup.Err)
	}
	if known := explainTLS(err, where); known != nil {
		return known
	}
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return failed(Refused, "%s refused the connection; %s", where, advice)
	case errors.Is(err, syscall.ENETUNREACH), errors.Is(err, syscall.EHOSTUNREACH):
		return failed(NoRoute, "there is no route to %s; check the address, and this machine's way to the BMC network", where)
	case errors.Is(context.Cause(ctx), errTooSlow):
		return failed(TooSlow, "%s answers, but had not finished after %.0f minutes; restart the BMC",
			where, CallTimeout.Minutes())
	case errors.Is(context.Cause(ctx), context.Canceled):
		return failed(NoAnswer, "interrupted before %s answered", where)
	case isTimeout(err), ctx.Err() != nil:
		return failed(NoAnswer, "no answer from %s; %s and not behind a firewall", where, advice)
	case wasDropped(err):
		return failed(NoAnswer, "%s closed the connection with no answer; it may be restarting, else %s", where, advice)
	}
	return failed(BadAnswer, "%s gave an answer that makes no sense (%.200v); %s", where, err, advice)
}

func isTimeout(err error) bool {
	timeout, ok := errors.AsType[net.Error](err)
	return ok && timeout.Timeout()
}

func wasDropped(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}
