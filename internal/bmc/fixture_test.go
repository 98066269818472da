package bmc

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab/must"
	lab "github.com/metalstrap/metalstrap/test/lab/redfish"
)

const (
	password   = "canary-password"
	systemPath = "/redfish/v1/Systems/1"
)

// machine has only a power switch, and counts its starts.
type machine struct {
	on     atomic.Bool
	starts atomic.Int32
}

func (m *machine) PowerOff()       { m.on.Store(false) }
func (m *machine) PoweredOn() bool { return m.on.Load() }

func (m *machine) PowerOn(lab.Boot) error {
	m.on.Store(true)
	m.starts.Add(1)
	return nil
}

// fixture is one of the lab's BMCs, and a client that trusts it.
type fixture struct {
	Client
	access  Access
	machine *machine
	bmc     *lab.BMC
	port    *lab.Port
}

// newFixture also holds every test to the promise that no session is left open.
func newFixture(t *testing.T, options lab.Options) *fixture {
	t.Helper()
	options.Password = password
	f := &fixture{machine: &machine{}}
	f.bmc = lab.New(f.machine, options)
	var err error
	f.port, err = f.bmc.Listen("127.0.0.1:0", true)
	must.Succeed(t, err)
	t.Cleanup(func() {
		f.port.Close()
		if open := f.bmc.Logins().OpenSessions; open > 0 {
			t.Errorf("%d sessions are open", open)
		}
	})
	f.Roots = Roots(f.port.CA)
	f.access = accessTo(t, f.port.Address("redfish-virtualmedia"))
	return f
}

func accessTo(t *testing.T, address string) Access {
	t.Helper()
	parsed, err := ParseAddress(address)
	must.Succeed(t, err)
	return Access{Address: parsed, Username: "admin", Password: secret.New(password)}
}

// survey returns a survey that must succeed, and must change nothing.
func (f *fixture) survey(t *testing.T) Survey {
	t.Helper()
	before := len(f.bmc.Writes())
	survey, err := f.Survey(t.Context(), f.access)
	must.Succeed(t, err)
	if writes := f.bmc.Writes(); len(writes) > before {
		t.Errorf("the survey wrote %v", writes[before:])
	}
	return survey
}

// answering is a BMC whose reply is replaced for the paths that end in suffix.
func answering(suffix string, handler http.HandlerFunc) lab.Options {
	return lab.Options{Middleware: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, suffix) {
				handler(w, r)
			} else {
				next.ServeHTTP(w, r)
			}
		})
	}}
}

// serving is a BMC with more or other resources, whose bodies are given by their paths.
func serving(bodies map[string]string) lab.Options {
	return lab.Options{Middleware: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if body, ok := bodies[r.URL.RequestURI()]; ok {
				with(http.StatusOK, strings.ReplaceAll(body, `"@"`, `"@odata.id"`))(w, r)
			} else {
				next.ServeHTTP(w, r)
			}
		})
	}}
}

func with(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) }
}

func expectError(t *testing.T, err error, cause finding.Cause, parts ...string) {
	t.Helper()
	failure, ok := errors.AsType[*Error](err)
	if !ok || failure == nil || failure.Cause != cause {
		t.Fatalf("got %#v, want the cause %s", err, cause)
	}
	if strings.Contains(failure.Message, "canary") {
		t.Errorf("a secret is in %q", failure.Message)
	}
	must.Contain(t, failure.Message, parts...)
}
