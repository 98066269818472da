package bmc

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab/certificate"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/peer"
	lab "github.com/metalstrap/metalstrap/test/lab/redfish"
)

func TestWhyARedfishSurveyFails(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://127.0.0.1:1") // Using it would turn the cases with a name into "refused".
	elsewhere := http.RedirectHandler("http://127.0.0.1:1/", http.StatusTemporaryRedirect).ServeHTTP
	for name, c := range map[string]struct {
		options lab.Options
		faults  lab.Faults
		// address is a part of the right address, and what replaces it.
		address   [2]string
		cause     finding.Cause
		message   string
		noRedfish bool
	}{
		"name not found": {
			address: [2]string{"127.0.0.1", "missing.test"}, cause: NameNotFound, message: "missing.test", noRedfish: true,
		},
		"restarting": {faults: lab.Faults{Down: true}, cause: NoAnswer, message: "closed the connection", noRedfish: true},
		"busy, and echoing the password": {
			faults: lab.Faults{Status: 503, Message: "busy " + password}, cause: BadAnswer, message: `503, "busy [redacted]"`,
		},
		"another name": {address: [2]string{"127.0.0.1", "known.test"}, cause: Certificate, message: "addresses [127.0.0.1]"},
		"HTTP to an HTTPS port": {
			address: [2]string{"+https", "+http"}, cause: Protocol, message: "no Redfish service", noRedfish: true,
		},
		"a web server": {options: answering("/", with(200, "<html>")), cause: Protocol, noRedfish: true},
		"a redirect of the login": {
			options: answering("/Sessions", elsewhere), cause: Protocol, message: "on to http://127.0.0.1:1",
		},
		"an iLO's 400 for a wrong password": {
			options: lab.Options{Vendor: lab.HPE}, faults: lab.Faults{RefusesLogins: true}, cause: Credentials,
		},
		"no privilege":     {options: answering(systemPath, with(403, "no")), cause: Privilege, message: "Administrator"},
		"a missing system": {address: [2]string{"Systems/1", "Systems/2"}, cause: SystemPath, message: "of: " + systemPath},
		"a manager":        {address: [2]string{"Systems/1", "Managers/1"}, cause: SystemPath, message: "of: " + systemPath},
		"the collection":   {address: [2]string{"Systems/1", "Systems"}, cause: SystemPath, message: "of: " + systemPath},
		"a web page for the system": {
			options: answering(systemPath, with(200, "<html>")), cause: BadAnswer, message: "with a web page",
		},
		"a system that is listed but missing": {
			options: answering(systemPath, http.NotFound), cause: BadAnswer, message: "may be starting",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.options)
			f.Resolver = peer.Resolver(t, map[string]string{"known": "127.0.0.1"})
			f.bmc.SetFaults(c.faults)
			access := accessTo(t, strings.Replace(f.access.Address.Text, c.address[0], c.address[1], 1))
			_, err := f.Survey(t.Context(), access)
			expectError(t, err, c.cause, c.message)
			failure, _ := errors.AsType[*Error](err)
			temporary := []finding.Cause{NameNotFound, NoAnswer, BadAnswer}
			if failure.Permanent == slices.Contains(temporary, c.cause) || failure.NoRedfish != c.noRedfish {
				t.Errorf("%+v", *failure)
			}
		})
	}
}

func TestAWrongPort(t *testing.T) {
	_, err := Client{}.Survey(t.Context(), accessTo(t, "redfish://127.0.0.1:1"))
	expectError(t, err, Refused)

	plain := httptest.NewServer(http.NotFoundHandler())
	defer plain.Close()
	_, err = Client{}.Survey(t.Context(), accessTo(t, "redfish://"+plain.Listener.Addr().String()))
	expectError(t, err, Protocol, "add +http")
}

func TestEitherKindOfLoginIsEnough(t *testing.T) {
	full := `{"error": {"@Message.ExtendedInfo": [{"MessageId": "Base.1.4.CreateLimitReachedForResource"}]}}`
	for name, options := range map[string]lab.Options{
		"both":          {},
		"no sessions":   answering("/Sessions", with(405, "no")),
		"sessions full": answering("/Sessions", with(400, full)),
		"only sessions": {NoBasicAuth: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, options)
			f.Logins = &Logins{}
			for range 2 {
				expectEqual(t, "basic authentication", f.survey(t).AcceptsBasicAuth, !options.NoBasicAuth)
			}
		})
	}
}

func TestAWrongPasswordIsTriedOnce(t *testing.T) {
	for name, options := range map[string]lab.Options{"sessions": {}, "basic": answering("/Sessions", http.NotFound)} {
		f := newFixture(t, options)
		f.Logins, f.Since = &Logins{}, time.Now()
		f.access.Password = secret.New("canary-wrong")
		errs := make([]error, 3)
		var all sync.WaitGroup
		for i := range errs {
			all.Go(func() { _, errs[i] = f.Survey(t.Context(), f.access) })
		}
		all.Wait()
		for _, err := range errs {
			expectError(t, err, Credentials, "bmc.password")
		}
		expectEqual(t, name, f.bmc.Logins().Refused, 1)
	}
}

func TestAPasswordThatChangesCostsOneTryAndIsNotHeldAgainstALaterCall(t *testing.T) {
	f := newFixture(t, lab.Options{})
	f.Logins = &Logins{}
	f.survey(t)
	f.bmc.SetFaults(lab.Faults{RefusesLogins: true})
	_, err := f.Survey(t.Context(), f.access)
	expectError(t, err, Credentials)
	expectEqual(t, "refused logins", f.bmc.Logins().Refused, 1)
	f.bmc.SetFaults(lab.Faults{})
	f.survey(t)
}

func TestTheSessionIsClosedAfterAnInterrupt(t *testing.T) {
	for _, at := range []string{"/Sessions", systemPath, "/Storage"} {
		ctx, interrupt := context.WithCancel(t.Context())
		f := newFixture(t, lab.Options{Middleware: func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if strings.HasSuffix(r.URL.Path, at) {
					interrupt()
				}
				next.ServeHTTP(w, r)
			})
		}})
		_, err := f.Survey(ctx, f.access)
		expectError(t, err, NoAnswer, "interrupted")
		if logins := f.bmc.Logins(); logins.Accepted == 0 || logins.OpenSessions > 0 {
			t.Errorf("at %s: %+v", at, logins)
		}
	}
}

func TestABMCThatShedsLoadIsAskedAgain(t *testing.T) {
	var asked atomic.Int32
	f := newFixture(t, answering("/Storage", func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1) == 1 {
			with(http.StatusServiceUnavailable, "busy")(w, r)
		} else {
			with(http.StatusOK, "{}")(w, r)
		}
	}))
	expectEqual(t, "the unread parts", f.survey(t).Unread, nil)
}

// The survey's eight rounds of requests take longer than SilenceTimeout, and the logout longer than logoutTimeout.
func TestASlowBMCIsWaitedFor(t *testing.T) {
	t.Parallel()
	f := newFixture(t, lab.Options{})
	f.bmc.SetFaults(lab.Faults{Delay: logoutTimeout + 100*time.Millisecond})
	expectEqual(t, "the unread parts", f.survey(t).Unread, nil)
}

func TestASilentBMCIsGivenUp(t *testing.T) {
	t.Parallel()
	tcp, udp := peer.Silent(t)
	silent := []Access{accessTo(t, "redfish://"+tcp), accessTo(t, "ipmi://"+udp)}
	errs, _ := collect(silent, func(a Access) ([]error, error) {
		_, err := Client{}.Survey(t.Context(), a)
		return []error{err}, nil
	})
	for _, err := range errs {
		expectError(t, err, NoAnswer, "no answer from")
	}
}

func TestACallEndsAfterSilenceOrAtItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		silent, _, stop := whileAnswering(t.Context())
		defer stop()
		<-silent.Done()
		if took := time.Since(start) + logoutTimeout; took >= 15*time.Second {
			t.Errorf("a silent BMC costs %s", took)
		}

		start = time.Now()
		slow, answered, stop := whileAnswering(t.Context())
		defer stop()
		for slow.Err() == nil {
			answered()
			time.Sleep(10 * time.Second)
		}
		expectError(t, explain(slow, errors.New("cut short"), Address{}), TooSlow)
		if took := time.Since(start); took < CallTimeout {
			t.Errorf("a slow BMC was given up after %s", took)
		}
	})
}

func TestCertificates(t *testing.T) {
	f := newFixture(t, lab.Options{})
	pair, bundle, err := certificate.SelfSigned("Old BMC", net.IPv4(127, 0, 0, 1), time.Unix(1e9, 0), time.Unix(1.1e9, 0))
	must.Succeed(t, err)
	serve := func() Access {
		server := httptest.NewUnstartedServer(f.bmc)
		server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
		server.StartTLS()
		t.Cleanup(server.Close)
		return accessTo(t, "redfish+"+server.URL)
	}
	expired := serve()
	_, err = f.Survey(t.Context(), expired)
	expectError(t, err, Certificate)
	_, err = Client{}.Survey(t.Context(), f.access)
	expectError(t, err, Certificate, `issuer "CN=Lab BMC"`)
	_, err = Client{Roots: Roots(bundle)}.Survey(t.Context(), expired)
	expectError(t, err, Certificate, "valid from 2001-09-09 to 2004-11-09")

	chain, err := Client{}.Certificates(t.Context(), expired.Address)
	must.Succeed(t, err)
	pinned := Client{Pinned: chain[0]}
	_, err = pinned.Survey(t.Context(), f.access)
	expectError(t, err, Certificate, "another certificate")
	expectEqual(t, "logins before a certificate is trusted", f.bmc.Logins(), lab.Logins{})
	_, err = pinned.Survey(t.Context(), expired)
	must.Succeed(t, err)

	// The serial number follows the version, and its own tag and length.
	pair.Certificate = [][]byte{slices.Clone(pair.Certificate[0])}
	serial := strings.Index(string(pair.Certificate[0]), "\xa0\x03\x02\x01\x02\x02") + 7
	pair.Certificate[0][serial] = 0x90
	negativeSerial := serve()
	negativeSerial.DisableCertificateVerification = true
	_, err = Client{}.Survey(t.Context(), negativeSerial)
	must.Succeed(t, err)
}
