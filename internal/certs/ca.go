// Package certs issues the daemon's TLS certificates.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net/netip"
	"time"

	"github.com/metalstrap/metalstrap/internal/secret"
)

// CA signs server certificates. They are valid at any date, as servers' clocks are often wrong.
type CA struct{ pair tls.Certificate }

// Open returns the CA in the file at path, which it creates if need be.
func Open(path string) (*CA, error) {
	stored, err := secret.ReadOrCreate(path, newCA)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair([]byte(stored.Reveal()), []byte(stored.Reveal()))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &CA{pair}, nil
}

// PEM is the certificate that clients are to trust.
func (a *CA) PEM() string { return encode("CERTIFICATE", a.pair.Leaf.Raw) }

// ServerConfig returns a config with a new certificate for localhost and the addresses.
func (a *CA) ServerConfig(addresses ...netip.Addr) *tls.Config {
	template := timeless("metalstrap")
	template.KeyUsage = x509.KeyUsageDigitalSignature
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	template.DNSNames = []string{"localhost"}
	for _, address := range addresses {
		template.IPAddresses = append(template.IPAddresses, address.AsSlice())
	}
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	signed := must(x509.CreateCertificate(rand.Reader, template, a.pair.Leaf, key.Public(), a.pair.PrivateKey))
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{signed}, PrivateKey: key}}}
}

func newCA() secret.String {
	template := timeless("metalstrap CA")
	template.IsCA = true
	template.BasicConstraintsValid = true
	template.KeyUsage = x509.KeyUsageCertSign
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	signed := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	return secret.New(encode("CERTIFICATE", signed) + encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))))
}

func timeless(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: time.Date(1950, 1, 1, 0, 0, 0, 0, time.UTC),
		NotAfter:  time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
	}
}

func encode(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// must is for calls that fail only if a template above is wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
