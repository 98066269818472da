package certs

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"strings"
)

// Parse returns the certificates in a PEM bundle, and leaves out whatever else it holds.
func Parse(bundle string) (certificates []*x509.Certificate) {
	for block, rest := pem.Decode([]byte(bundle)); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}

// Hides reports whether OpenSSL may take one root for the other. It looks a root up by its subject, in any letter
// case, and tries only the first that key identifiers don't rule out. Many makers give every BMC one subject.
func Hides(a, b *x509.Certificate) bool {
	subject := func(c *x509.Certificate) string { return strings.Join(strings.Fields(c.Subject.String()), " ") }
	rulesOut := func(c, root *x509.Certificate) bool {
		return len(c.AuthorityKeyId) > 0 && len(root.SubjectKeyId) > 0 && !bytes.Equal(c.AuthorityKeyId, root.SubjectKeyId)
	}
	return strings.EqualFold(subject(a), subject(b)) && (!rulesOut(a, b) || !rulesOut(b, a))
}
