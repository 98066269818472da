package certs

import (
	"crypto/x509"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestCertificatesAreValidAtAnyDateAndAcrossRestarts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ca.pem")
	first, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	second, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	leaf, err := x509.ParseCertificate(second.ServerConfig(netip.IPv6Loopback()).Certificates[0].Certificate[0])
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(first.PEM()))
	for _, year := range []int{1970, 2001, 2027, 2099} {
		options := x509.VerifyOptions{Roots: roots, DNSName: "::1", CurrentTime: time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)}
		if _, err := leaf.Verify(options); err != nil {
			t.Errorf("in %d: %v", year, err)
		}
	}
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
		t.Errorf("the key's mode is %v", info.Mode())
	}
}
