package preflight

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab/certificate"
	lab "github.com/metalstrap/metalstrap/test/lab/redfish"
)

func TestRedfishCauses(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://127.0.0.1:1") // Using it would turn the cases with a name into "refused".
	address := func(old, replacement string) func(*bench) {
		return func(b *bench) {
			b.host = master(t, "m0", strings.Replace(b.host.BMC.Address.Text, old, replacement, 1))
		}
	}
	const system, twoSystems = "/redfish/v1/Systems/1", `{"Members":[{"@odata.id":"/a"},{"@odata.id":"/b"}]}`
	for name, c := range map[string]struct {
		options lab.Options
		on      bool
		change  func(*bench)
		want    finding.Finding
	}{
		"healthy":                {},
		"media under the system": {options: lab.Options{MediaOnSystem: true}},
		"no path, one system":    {change: address(system, "")},
		"verification off":       {change: func(b *bench) { b.Config.BMCVerifyCA, b.host.BMC.DisableCertificateVerification = "", true }},
		"no sessions":            {options: lab.Options{Middleware: answering("/Sessions", reply(405, "no"))}},
		"PXE needs no CD":        {options: lab.Options{NoVirtualCD: true}, change: address("-virtualmedia", "")},
		"skipped":                {options: lab.Options{NoVirtualCD: true}, change: func(b *bench) { b.Skip = []string{CheckVirtualMedia} }},
		"a worker may be on":     {on: true, change: func(b *bench) { b.host.Install = false }},

		"name not found": {change: address("127.0.0.1", "missing.test"), want: temporary(bmc.NameNotFound, "missing.test was not found")},
		"refused":        {change: func(b *bench) { b.host = master(t, "m0", "redfish://127.0.0.1:1") }, want: temporary(bmc.Refused, "refused the connection")},
		"restarting":     {change: func(b *bench) { b.bmc.SetFaults(lab.Faults{Away: true}) }, want: temporary(bmc.NoAnswer, "closed the connection")},
		"busy, and echoing the password": {
			change: func(b *bench) { b.bmc.SetFaults(lab.Faults{Status: 503, Message: "busy " + password}) },
			want:   temporary(bmc.BadAnswer, `status 503, "busy [redacted]"`),
		},
		"untrusted":             {change: func(b *bench) { b.Config.BMCVerifyCA = "" }, want: permanent(bmc.Certificate, `issuer "CN=Lab BMC"`)},
		"another name":          {change: address("127.0.0.1", "known.test"), want: permanent(bmc.Certificate, "addresses [127.0.0.1]")},
		"HTTP to an HTTPS port": {change: address("+https", "+http"), want: permanent(bmc.Protocol, "no Redfish service")},
		"a web page":            {options: lab.Options{Middleware: answering("/", reply(200, "<html>"))}, want: permanent(bmc.Protocol, "no Redfish service")},
		"a redirect of the login": {
			options: lab.Options{Middleware: answering("/Sessions", http.RedirectHandler("http://127.0.0.1:1/", http.StatusTemporaryRedirect).ServeHTTP)},
			want:    permanent(bmc.Protocol, "on to http://127.0.0.1:1"),
		},
		"no privilege":         {options: lab.Options{Middleware: answering(system, reply(403, "no"))}, want: permanent(bmc.Privilege, "Administrator")},
		"a missing system":     {change: address("Systems/1", "Systems/2"), want: permanent(bmc.SystemPath, "one of: "+system)},
		"a manager":            {change: address("Systems/1", "Managers/1"), want: permanent(bmc.SystemPath, "one of: "+system)},
		"the collection":       {change: address("Systems/1", "Systems"), want: permanent(bmc.SystemPath, "one of: "+system)},
		"no path, two systems": {options: lab.Options{Middleware: answering("/Systems", reply(200, twoSystems))}, change: address(system, ""), want: permanent(bmc.SystemPath, "/a, /b")},

		"no virtual CD": {options: lab.Options{NoVirtualCD: true}, want: finding.Finding{Check: CheckVirtualMedia, Severity: finding.Error, Permanent: true, Message: "no virtual CD"}},
		"only legacy":   {options: lab.Options{BootModes: []string{"Legacy"}}, want: finding.Finding{Check: CheckBootMode, Severity: finding.Error, Permanent: true, Message: "allows only Legacy"}},
		"no secure boot": {
			options: lab.Options{NoSecureBoot: true}, change: func(b *bench) { b.host.BootMode = host.UEFISecureBoot },
			want: finding.Finding{Check: CheckBootMode, Severity: finding.Error, Permanent: true, Message: "cannot turn on secure boot"},
		},
		"an unlisted MAC": {
			change: func(b *bench) { b.host.BootMAC = "52:54:00:ff:ff:ff" },
			want:   finding.Finding{Check: CheckBootMAC, Severity: finding.Warning, Message: "only 52:54:00:aa:00:01, 52:54:00:aa:00:02"},
		},
		"unreadable NICs": {options: lab.Options{Middleware: answering("/EthernetInterfaces", reply(500, "no"))}, want: finding.Finding{Check: CheckBootMAC, Severity: finding.Warning, Message: "not checked"}},
		"a wrong clock":   {options: lab.Options{ClockOffset: -3 * time.Hour}, want: finding.Finding{Check: CheckClock, Severity: finding.Warning, Message: "3 hours behind"}},
		"already on":      {on: true, want: finding.Finding{Check: CheckPower, Severity: finding.Error, Permanent: true, Message: "is on"}},
		"a worker's failure": {
			options: lab.Options{NoVirtualCD: true}, change: func(b *bench) { b.host.Install = false },
			want: finding.Finding{Check: CheckVirtualMedia, Severity: finding.Warning, Permanent: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, c.options, c.on)
			b.Resolver = resolver(t, map[string]string{"known": "127.0.0.1"})
			if c.change != nil {
				c.change(b)
			}
			expect(t, b.Host(t.Context(), b.host).Findings, c.want)
		})
	}
}

func TestAWrongPasswordIsTriedOnceForAllHostsOfOneBMC(t *testing.T) {
	for name, options := range map[string]lab.Options{"sessions": {}, "basic": {Middleware: answering("/Sessions", reply(404, "no"))}} {
		b := newBench(t, options, false)
		b.host.BMC.Password = secret.New("canary-wrong")
		b.Config.Hosts = []host.Host{b.host, b.host, b.host}
		for _, report := range b.Hosts(t.Context()) {
			expect(t, report.Findings, permanent(bmc.Credentials, "bmc.password"))
		}
		if got := b.bmc.Logins().Refused; got != 1 {
			t.Errorf("%s: tried %d times", name, got)
		}
	}
}

func TestARefusalIsNotRememberedForALaterCheck(t *testing.T) {
	b := newBench(t, lab.Options{}, false)
	b.Logins = &bmc.Logins{}
	b.bmc.SetFaults(lab.Faults{RefusesLogins: true})
	expect(t, b.Host(t.Context(), b.host).Findings, permanent(bmc.Credentials, ""))
	b.bmc.SetFaults(lab.Faults{})
	expect(t, b.Host(t.Context(), b.host).Findings, finding.Finding{})
}

func TestTheSessionIsClosedAfterAnInterrupt(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	b := newBench(t, lab.Options{Middleware: answering("/Systems/1", func(_ http.ResponseWriter, r *http.Request) {
		interrupt()
		<-r.Context().Done()
	})}, false)
	b.Host(ctx, b.host)
	if got := b.bmc.Logins(); got != (lab.Logins{Accepted: 1}) {
		t.Errorf("%+v", got)
	}
}

func TestTwoAddressesOfOneServerAreFound(t *testing.T) {
	b := newBench(t, lab.Options{}, false)
	other, err := b.bmc.Listen("127.0.0.1:0", false)
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	worker := master(t, "w0", other.Address("redfish"))
	worker.Install = false
	b.Config.Hosts = []host.Host{b.host, worker}
	expect(t, b.Hosts(t.Context())[0].Findings, finding.Finding{Check: CheckIdentity, Severity: finding.Error, Permanent: true, Message: "same server as that of w0"})

	plain := master(t, "m0", "redfish://"+other.Host)
	expect(t, b.Host(t.Context(), plain).Findings, permanent(bmc.Protocol, "add +http"))
}

func TestOddCertificates(t *testing.T) {
	b := newBench(t, lab.Options{}, false)
	pair, authority, err := certificate.SelfSigned("Old BMC", net.IPv4(127, 0, 0, 1), time.Unix(1e9, 0), time.Unix(1.1e9, 0))
	if err != nil {
		t.Fatal(err)
	}
	serve := func() host.Host {
		server := httptest.NewUnstartedServer(b.bmc)
		server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
		server.StartTLS()
		t.Cleanup(server.Close)
		return master(t, "m0", "redfish+"+server.URL)
	}
	b.Config.BMCVerifyCA = authority
	expect(t, b.Host(t.Context(), serve()).Findings, permanent(bmc.Certificate, "valid from 2001-09-09 to 2004-11-09"))

	// The serial number follows the version, and its own tag and length.
	pair.Certificate[0] = append([]byte(nil), pair.Certificate[0]...)
	serial := strings.Index(string(pair.Certificate[0]), "\xa0\x03\x02\x01\x02\x02") + 7
	pair.Certificate[0][serial] = 0x90
	negativeSerial := serve()
	negativeSerial.BMC.DisableCertificateVerification = true
	expect(t, b.Host(t.Context(), negativeSerial).Findings, finding.Finding{})
}
