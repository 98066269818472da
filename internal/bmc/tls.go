package bmc

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"
)

// Roots reads a bundle such as bmcVerifyCA. As in Ironic, it replaces the machine's CAs; an empty one gives nil.
func Roots(bundle string) *x509.CertPool {
	if bundle == "" {
		return nil
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(bundle))
	return roots
}

// Certificates returns the chain that a Redfish BMC presents, its own certificate first, without judging it.
// Nothing is sent but the TLS handshake. An address that doesn't use HTTPS has none.
func (c Client) Certificates(ctx context.Context, address Address) ([]*x509.Certificate, error) {
	if !strings.HasPrefix(address.Endpoint, "https:") {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, SilenceTimeout)
	defer cancel()
	dialer := tls.Dialer{NetDialer: &net.Dialer{Resolver: c.Resolver}, Config: Client{}.tlsConfig(true)}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(address.Host, cmp.Or(address.Port, "443")))
	if err != nil {
		failure := explain(ctx, err, address)
		failure.NoRedfish = true
		return nil, failure
	}
	defer conn.Close()
	return conn.(*tls.Conn).ConnectionState().PeerCertificates, nil
}

func (c Client) tlsConfig(trustAny bool) *tls.Config {
	config := &tls.Config{RootCAs: c.Roots, InsecureSkipVerify: trustAny || c.Pinned != nil}
	if c.Pinned != nil {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if presented := state.PeerCertificates[0]; !presented.Equal(c.Pinned) {
				return failed(Certificate, "the BMC now presents another certificate (SHA-256 %X) than the one that was trusted",
					sha256.Sum256(presented.Raw))
			}
			return nil
		}
	}
	// Older BMCs have only RSA key exchange, which Go leaves out by default.
	for _, suite := range tls.CipherSuites() {
		config.CipherSuites = append(config.CipherSuites, suite.ID)
	}
	config.CipherSuites = append(config.CipherSuites,
		tls.TLS_RSA_WITH_AES_256_GCM_SHA384, tls.TLS_RSA_WITH_AES_128_GCM_SHA256,
		tls.TLS_RSA_WITH_AES_256_CBC_SHA, tls.TLS_RSA_WITH_AES_128_CBC_SHA)
	return config
}

// explainTLS returns nil for an error that has nothing to do with TLS.
func explainTLS(err error, where string) *Error {
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	verification, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch text := err.Error(); {
	case notTLS, strings.Contains(text, "HTTP response to HTTPS client"):
		return failed(Protocol, "%s does not speak HTTPS; check the port, or add +http to the scheme", where)
	case untrusted:
		leaf := verification.UnverifiedCertificates[0]
		return failed(Certificate, "the certificate of %s is not trusted (issuer %q, SHA-256 %X); %s; "+
			"as a last resort set bmc.disableCertificateVerification",
			where, leaf.Issuer.String(), sha256.Sum256(leaf.Raw), certificateFix(err, leaf))
	case strings.Contains(text, "protocol version"), strings.Contains(text, "tls: handshake failure"):
		return failed(Protocol, "%s offers no TLS 1.2 or later that is still safe; update the BMC's firmware", where)
	}
	return nil
}

func certificateFix(err error, leaf *x509.Certificate) string {
	const issueAnother = "issue another, with its CA in platform.baremetal.bmcVerifyCA"
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return fmt.Sprintf("it is for the names %q and addresses %v, so use one of those or %s",
			leaf.DNSNames, leaf.IPAddresses, issueAnother)
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return fmt.Sprintf("it is valid from %s to %s, so check this machine's clock or %s",
			invalid.Cert.NotBefore.Format(time.DateOnly), invalid.Cert.NotAfter.Format(time.DateOnly), issueAnother)
	}
	return "put the certificate of its issuer in platform.baremetal.bmcVerifyCA"
}
