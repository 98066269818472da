package discover

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/serverlist"
	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

// startBMC returns the handler of a BMC that takes the login of read's rows, and counts its requests.
func startBMC(t *testing.T, requests *atomic.Int32) http.Handler {
	t.Helper()
	spec := lab.NewSpec("server", 0)
	spec.BMC.Username, spec.BMC.Password = "root", "secret"
	server, err := lab.Start(spec)
	must.Succeed(t, err)
	t.Cleanup(server.Close)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		server.BMC.ServeHTTP(w, r)
	})
}

func visit(t *testing.T, v Visitor, addresses ...string) []Reading {
	t.Helper()
	var rows []serverlist.Row
	for _, r := range read(t, addresses...) {
		rows = append(rows, r.Row)
	}
	readings, err := v.Visit(t.Context(), rows)
	must.Succeed(t, err)
	return readings
}

func TestOnlyAnUnknownCertificateNeedsConsent(t *testing.T) {
	machineCA, inConfig := selfSigned(t, asCA), selfSigned(t, unchanged)
	var toKnown, toUnknown atomic.Int32
	urls := []string{
		serveTLS(t, inConfig, startBMC(t, &toKnown)),
		serveTLS(t, issue(t, &machineCA, nil, unchanged), startBMC(t, &toKnown)),
		serveTLS(t, selfSigned(t, unchanged), startBMC(t, &toKnown)),
		serveTLS(t, selfSigned(t, unchanged), startBMC(t, &toUnknown)),
		serveTLS(t, selfSigned(t, unchanged), startBMC(t, &toUnknown)),
	}
	config, _ := installconfig.Parse([]byte(hostsKey + "    - bmc: {disableCertificateVerification: true, " +
		"address: 'redfish+" + urls[2] + "'}\n"))
	config.BMCVerifyCA = pemOf(inConfig)
	v := Visitor{Config: config, MachineCAs: x509.NewCertPool()}
	v.MachineCAs.AddCert(machineCA.Leaf)

	for _, given := range []bool{false, true} {
		var askedAbout []int
		v.Consent = func(unknown []Reading) (bool, error) {
			askedAbout = append(askedAbout, len(unknown))
			return given, nil
		}
		readings := visit(t, v, urls...)
		if !slices.Equal(askedAbout, []int{2}) {
			t.Errorf("want one question about two BMCs, got %v", askedAbout)
		}
		for i, want := range []Trust{TrustedByConfig, TrustedByMachine, NotVerified} {
			expect(t, "the trust in "+urls[i], readings[i].Trust, want)
			expect(t, "its failure", readings[i].Failure, nil)
		}
		expect(t, "an unknown BMC was read", len(readings[3].Surveys) == 1, given)
		expect(t, "an unknown BMC got a request", toUnknown.Load() > 0, given)
	}
}

func TestConsentIsForTheCertificateThatWasShown(t *testing.T) {
	shown, later := selfSigned(t, unchanged), selfSigned(t, unchanged)
	var presented atomic.Pointer[tls.Certificate]
	presented.Store(&shown)
	var requests atomic.Int32
	server := httptest.NewUnstartedServer(startBMC(t, &requests))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Listener = tls.NewListener(server.Listener, &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return presented.Load(), nil },
	})
	server.Start()
	defer server.Close()

	readings := visit(t, Visitor{Consent: func([]Reading) (bool, error) {
		presented.Store(&later)
		return true, nil
	}}, server.Listener.Addr().String())
	if failure := readings[0].Failure; failure == nil || failure.Cause != bmc.Certificate || requests.Load() > 0 {
		t.Errorf("after %d requests, the failure is %v", requests.Load(), failure)
	}
}

func TestADeadBMCIsReportedByItsFirstCause(t *testing.T) {
	listener, err := net.Listen("tcp", lab.LoopbackAddress()+":0")
	must.Succeed(t, err)
	must.Succeed(t, listener.Close())
	result := Decide(Facts{Readings: visit(t, Visitor{}, listener.Addr().String())})
	expect(t, "hosts", outline(result), "master-0 master refused")
	must.Contain(t, result.Hosts[0].Findings[0].Message, "IPMI doesn't answer there either")
}
