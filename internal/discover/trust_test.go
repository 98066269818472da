package discover

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/test/lab/component"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

// issue makes a certificate for 127.0.0.1. It is self-signed if issuer is nil, and has a new key if key is nil.
func issue(t *testing.T, issuer *tls.Certificate, key crypto.Signer, change func(*x509.Certificate)) tls.Certificate {
	t.Helper()
	var err error
	if key == nil {
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		must.Succeed(t, err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-48 * time.Hour), NotAfter: time.Now().Add(48 * time.Hour),
	}
	change(template)
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	must.Succeed(t, err)
	leaf, err := x509.ParseCertificate(der)
	must.Succeed(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

func selfSigned(t *testing.T, change func(*x509.Certificate)) tls.Certificate {
	t.Helper()
	return issue(t, nil, nil, change)
}

func unchanged(*x509.Certificate) {}

func asCA(c *x509.Certificate) { c.IsCA, c.BasicConstraintsValid = true, true }

func pemOf(c tls.Certificate) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Leaf.Raw}))
}

// serveTLS returns the URL of a server on loopback.
func serveTLS(t *testing.T, certificate tls.Certificate, handler http.Handler) string {
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

func TestWeForeseeWhichCertificatesIronicAccepts(t *testing.T) {
	named := func(subject, subjectKey, authorityKey string) tls.Certificate {
		return selfSigned(t, func(c *x509.Certificate) {
			c.Subject.CommonName, c.SubjectKeyId, c.AuthorityKeyId = subject, []byte(subjectKey), []byte(authorityKey)
		})
	}
	purposes := func(usage x509.KeyUsage, extended ...x509.ExtKeyUsage) tls.Certificate {
		return selfSigned(t, func(c *x509.Certificate) { c.KeyUsage, c.ExtKeyUsage = usage, extended })
	}
	shortKey, err := rsa.GenerateKey(rand.Reader, 1024)
	must.Succeed(t, err)
	ca := selfSigned(t, asCA)
	day := 24 * time.Hour
	cases := []struct {
		name     string
		accepted bool
		// bundle ends with the BMC's own certificate.
		bundle []tls.Certificate
	}{
		{"plain", true, bundleOf(selfSigned(t, unchanged))},
		{"a CA", true, bundleOf(ca)},
		{"for a server only", true, bundleOf(purposes(x509.KeyUsageDigitalSignature, x509.ExtKeyUsageServerAuth))},
		{"for signing certificates only", false, bundleOf(purposes(x509.KeyUsageCertSign))},
		{"for any purpose", false, bundleOf(purposes(0, x509.ExtKeyUsageAny))},
		{"the address only as its common name", false, bundleOf(selfSigned(t, func(c *x509.Certificate) {
			c.Subject.CommonName, c.IPAddresses = "127.0.0.1", nil
		}))},
		{"expired", false, bundleOf(selfSigned(t, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-day) }))},
		{"early", false, bundleOf(selfSigned(t, func(c *x509.Certificate) { c.NotBefore = time.Now().Add(day) }))},
		{"a short key", false, bundleOf(issue(t, nil, shortKey, unchanged))},
		{"signed by its maker's CA", false, bundleOf(issue(t, &ca, nil, unchanged))},
		{"after another subject", true, bundleOf(named("A", "", ""), named("B", "", ""))},
		{"after the same subject", false, bundleOf(named("IPMI", "", ""), named("ipmi", "", ""))},
		{"the same, with only subject key IDs", false, bundleOf(named("IPMI", "1", ""), named("IPMI", "2", ""))},
		{"the same, with key IDs on one", false, bundleOf(named("IPMI", "", ""), named("IPMI", "2", "2"))},
		{"the same, with key IDs on both", true, bundleOf(named("IPMI", "1", "1"), named("IPMI", "2", "2"))},
	}

	arguments := []string{filepath.Join("testdata", "connect.py")}
	for i, c := range cases {
		var text string
		cas := newBundle("", nil)
		foreseen := true
		for _, certificate := range c.bundle {
			text += pemOf(certificate)
			foreseen = whyIronicRefuses(certificate.Leaf, "127.0.0.1", time.Now()) == "" && cas.add(certificate.Leaf) == ""
		}
		expect(t, c.name+", as foreseen", foreseen, c.accepted)
		path := filepath.Join(t.TempDir(), strconv.Itoa(i))
		must.Write(t, path, text)
		answer := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
		arguments = append(arguments, serveTLS(t, c.bundle[len(c.bundle)-1], answer), path)
	}
	bin, err := component.IronicBin()
	must.Succeed(t, err)
	python := exec.Command(filepath.Join(bin, "ironic-python"), arguments...)
	python.Env = []string{"PATH=/usr/bin:/bin"}
	verdicts := strings.Fields(must.Output(t, python))
	if len(verdicts) != len(cases) {
		t.Fatal(verdicts)
	}
	for i, c := range cases {
		expect(t, c.name+", by Ironic's library", verdicts[i] == "True", c.accepted)
	}
}

func bundleOf(certificates ...tls.Certificate) []tls.Certificate { return certificates }

func TestTheConfigGetsWhatIronicNeedsToTrustEachBMC(t *testing.T) {
	ca, own := selfSigned(t, asCA), selfSigned(t, unchanged)
	readings := read(t, "127.0.0.1:1", "127.0.0.1:2", "127.0.0.3")
	readings[0].Certificate, readings[0].Trust = own.Leaf, TrustedByUser
	readings[1].Certificate, readings[1].Trust = issue(t, &ca, nil, unchanged).Leaf, TrustedByMachine
	readings[1].MachineCA = ca.Leaf
	readings[2].Certificate, readings[2].Trust = selfSigned(t, unchanged).Leaf, TrustedByUser

	result, text := write(t, "", readings)
	config, _ := installconfig.Parse([]byte(text))
	expect(t, "hosts", outline(result), threeMasters+" certificate-not-verified")
	expect(t, "bmcVerifyCA", config.BMCVerifyCA, pemOf(own)+pemOf(ca))
	for i, h := range config.Hosts {
		expect(t, h.Name+" is not verified", h.BMC.DisableCertificateVerification, i == 2)
	}

	// A first bmcVerifyCA would cut off a host whose certificate we haven't seen.
	result, text = write(t, hostsKey+"    - {name: old, bmc: {address: 'redfish://other'}}\n", readings[:2])
	expect(t, "beside an old host", outline(result), "master-0 master certificate-not-verified, master-1 master")
	expect(t, "bmcVerifyCA is there", strings.Contains(text, "bmcVerifyCA"), false)
}
