package discover

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/certs"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// Trust is why a password may be sent to the holder of a certificate.
type Trust int

// The kinds of trust.
const (
	// NoCertificate is for IPMI and plain HTTP, and for a BMC that didn't answer.
	NoCertificate Trust = iota
	Untrusted
	// TrustedByConfig means that bmcVerifyCA vouches for it.
	TrustedByConfig
	// NotVerified means that the config sets disableCertificateVerification for this BMC.
	NotVerified
	TrustedByMachine
	TrustedByUser
)

type trustJudge struct {
	// configCAs is nil without a bmcVerifyCA.
	configCAs, machineCAs *x509.CertPool
	notVerified           map[string]bool
}

func newTrustJudge(config *installconfig.Config, machineCAs *x509.CertPool) trustJudge {
	judge := trustJudge{machineCAs: machineCAs, notVerified: map[string]bool{}}
	if config == nil {
		return judge
	}
	judge.configCAs = bmc.Roots(config.BMCVerifyCA)
	for _, h := range config.Hosts {
		if h.BMC.DisableCertificateVerification {
			judge.notVerified[h.BMC.Address.Controller()] = true
		}
	}
	return judge
}

func (j trustJudge) trust(address bmc.Address, chain []*x509.Certificate) (trust Trust, machineCA *x509.Certificate) {
	if j.notVerified[address.Controller()] {
		return NotVerified, nil
	}
	options := x509.VerifyOptions{DNSName: address.Host, Roots: j.configCAs, Intermediates: x509.NewCertPool()}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if j.configCAs != nil {
		if _, err := chain[0].Verify(options); err == nil {
			return TrustedByConfig, nil
		}
	}
	options.Roots = j.machineCAs
	if verified, err := chain[0].Verify(options); err == nil {
		return TrustedByMachine, verified[0][len(verified[0])-1]
	}
	return Untrusted, nil
}

// Fingerprint is a certificate's SHA-256, written as browsers and BMCs show it.
func Fingerprint(certificate *x509.Certificate) string {
	return strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(certificate.Raw)), " ", ":")
}

func untrustedError(certificate *x509.Certificate) *bmc.Error {
	return &bmc.Error{Cause: bmc.Certificate, Permanent: true, Message: fmt.Sprintf(
		"its certificate (SHA-256 %s) is not trusted, so no password was sent; if that is the BMC's own, "+
			"run again with --trust-certificates, or put its CA in platform.baremetal.bmcVerifyCA", Fingerprint(certificate))}
}

// bundle is bmcVerifyCA, as certificates are added to it.
type bundle struct {
	certificates []*x509.Certificate
	added        []byte
	// reliesOnMachine names a host that the first certificate would cut off, as a bundle replaces the machine's CAs.
	reliesOnMachine string
}

// newBundle takes the config's hosts that weren't read, since nothing is known of their certificates.
func newBundle(text string, unread []host.Host) *bundle {
	b := &bundle{certificates: certs.Parse(text)}
	for _, h := range unread {
		if text == "" && usesHTTPS(h.BMC.Address) && !h.BMC.DisableCertificateVerification {
			b.reliesOnMachine = h.Name
		}
	}
	return b
}

func usesHTTPS(address bmc.Address) bool { return strings.HasPrefix(address.Endpoint, "https:") }

// add makes the certificate a trusted root, or says why that would not work.
func (b *bundle) add(root *x509.Certificate) (obstacle string) {
	if slices.ContainsFunc(b.certificates, root.Equal) {
		return ""
	}
	if b.reliesOnMachine != "" {
		return fmt.Sprintf("a bmcVerifyCA would replace the machine's CAs, on which %s relies", b.reliesOnMachine)
	}
	if slices.ContainsFunc(b.certificates, func(other *x509.Certificate) bool { return certs.Hides(other, root) }) {
		return "another in bmcVerifyCA has the same subject, and Ironic's OpenSSL would find only that one"
	}
	b.certificates = append(b.certificates, root)
	b.added = append(b.added, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Raw})...)
	return ""
}

// whyIronicRefuses says why Ironic would refuse a BMC's certificate even if bmcVerifyCA held it, or returns "".
// Ironic hands the bundle to Python's requests, so these are the rules of urllib3 2 and OpenSSL 3.
func whyIronicRefuses(c *x509.Certificate, hostName string, now time.Time) string {
	const forTLS = x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment | x509.KeyUsageKeyAgreement
	limitsPurposes := len(c.ExtKeyUsage) > 0 || len(c.UnknownExtKeyUsage) > 0
	namesOtherKey := len(c.AuthorityKeyId) > 0 && len(c.SubjectKeyId) > 0 && !bytes.Equal(c.AuthorityKeyId, c.SubjectKeyId)
	switch {
	case !bytes.Equal(c.RawIssuer, c.RawSubject) || namesOtherKey:
		return fmt.Sprintf("it is not self-signed, and its issuer %q is not in bmcVerifyCA", c.Issuer.CommonName)
	case c.VerifyHostname(hostName) != nil:
		return fmt.Sprintf("%s is not among its alternative names", hostName)
	case now.After(c.NotAfter):
		return "it expired on " + c.NotAfter.Format(time.DateOnly)
	case now.Before(c.NotBefore):
		return "it is not valid until " + c.NotBefore.Format(time.DateOnly)
	case hasWeakKey(c):
		return "its key is too short"
	case c.KeyUsage != 0 && c.KeyUsage&forTLS == 0,
		limitsPurposes && !slices.Contains(c.ExtKeyUsage, x509.ExtKeyUsageServerAuth):
		return "it is not marked for use by a TLS server"
	case len(c.UnhandledCriticalExtensions) > 0:
		return "it has a critical extension that isn't known"
	}
	return ""
}

// hasWeakKey applies OpenSSL's security level 2, which Python and RHEL both set.
func hasWeakKey(c *x509.Certificate) bool {
	switch key := c.PublicKey.(type) {
	case *rsa.PublicKey:
		return key.N.BitLen() < 2048
	case *ecdsa.PublicKey:
		return key.Params().BitSize < 224
	}
	return false
}
