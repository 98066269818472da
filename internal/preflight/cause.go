package preflight

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
)

// Cause is why a BMC could not be used.
type Cause string

// The causes. The first five may pass by themselves.
const (
	NameNotFound Cause = "name-not-found"
	NoRoute      Cause = "no-route"
	Refused      Cause = "refused"
	NoAnswer     Cause = "no-answer"
	BadAnswer    Cause = "bad-answer"
	Certificate  Cause = "certificate"
	Protocol     Cause = "protocol"
	Credentials  Cause = "credentials"
	Privilege    Cause = "privilege"
	SystemPath   Cause = "system-path"
)

func (c Cause) isLasting() bool {
	return c == Certificate || c == Protocol || c == Credentials || c == Privilege || c == SystemPath
}

// failure is an error whose cause is known.
type failure struct {
	cause   Cause
	message string
}

func (f *failure) Error() string { return f.message }

func failed(cause Cause, format string, args ...any) *failure {
	return &failure{cause, fmt.Sprintf(format, args...)}
}

func wrongPassword() *failure {
	return failed(Credentials, "the BMC refused the user name or password; correct bmc.username and bmc.password, and see that the account is enabled and not locked")
}

// explain gives any error on the way to a BMC its cause and fix.
func explain(err error, address bmc.Address) *failure {
	if known, ok := errors.AsType[*failure](err); ok {
		return known
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	where, advice := address.Endpoint, "check the address and port, and that Redfish is enabled"
	if address.Family == bmc.IPMI {
		where, advice = "UDP "+net.JoinHostPort(address.Host, address.Port), "check the address and port, and that IPMI over LAN is enabled"
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return failed(NameNotFound, "the name %s was not found (%s); correct it or the DNS, or use the BMC's IP address", address.Host, lookup.Err)
	}
	if f := explainTLS(err, where); f != nil {
		return f
	}
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return failed(Refused, "%s refused the connection; %s", where, advice)
	case errors.Is(err, syscall.ENETUNREACH), errors.Is(err, syscall.EHOSTUNREACH):
		return failed(NoRoute, "there is no route to %s; check the address, and this machine's way to the BMC network", where)
	case isTimeout(err):
		return failed(NoAnswer, "no answer from %s; %s and not behind a firewall", where, advice)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		return failed(NoAnswer, "%s closed the connection with no answer; it may be restarting, else %s", where, advice)
	}
	return failed(BadAnswer, "%s gave an answer that makes no sense (%.200v); %s", where, err, advice)
}

func isTimeout(err error) bool {
	timeout, ok := errors.AsType[net.Error](err)
	return ok && timeout.Timeout()
}

func explainTLS(err error, where string) *failure {
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok || strings.Contains(err.Error(), "HTTP response to HTTPS client") {
		return failed(Protocol, "%s does not speak HTTPS; check the port, or add +http to the scheme", where)
	}
	verification, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok {
		if strings.Contains(err.Error(), "protocol version") || strings.Contains(err.Error(), "tls: handshake failure") {
			return failed(Protocol, "%s offers no TLS 1.2 or later that is still safe; update the BMC's firmware", where)
		}
		return nil
	}
	leaf := verification.UnverifiedCertificates[0]
	fix := "put the certificate of its issuer in platform.baremetal.bmcVerifyCA"
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		fix = fmt.Sprintf("it is for the names %q and addresses %v, so use one of those or issue another, with its CA in platform.baremetal.bmcVerifyCA", leaf.DNSNames, leaf.IPAddresses)
	} else if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		fix = fmt.Sprintf("it is valid from %s to %s, so check this machine's clock or issue another, with its CA in platform.baremetal.bmcVerifyCA",
			invalid.Cert.NotBefore.Format(time.DateOnly), invalid.Cert.NotAfter.Format(time.DateOnly))
	}
	return failed(Certificate, "the certificate of %s is not trusted (issuer %q, SHA-256 %X); %s; as a last resort set bmc.disableCertificateVerification",
		where, leaf.Issuer.String(), sha256.Sum256(leaf.Raw), fix)
}
