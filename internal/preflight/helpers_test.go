package preflight

import (
	"fmt"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

const (
	password = "canary-password"
	bootMAC  = "52:54:00:aa:00:01"
)

func master(t testing.TB, name, address string) host.Host {
	t.Helper()
	parsed, err := bmc.ParseAddress(address)
	must.Succeed(t, err)
	return host.Host{
		Name: name, Role: host.Master, Install: true, BootMAC: bootMAC, BootMode: host.UEFI, Architecture: "x86_64",
		BMC: bmc.Access{Address: parsed, Username: "admin", Password: secret.New(password)},
	}
}

// expect checks that there is one warning or error, and that its line has every part. With no parts, all must pass.
func expect(t *testing.T, findings []finding.Finding, parts ...string) {
	t.Helper()
	if strings.Contains(fmt.Sprint(findings), "canary") {
		t.Errorf("a secret is in %+v", findings)
	}
	got := problems(findings)
	if len(findings) == 0 || len(got) != min(1, len(parts)) {
		t.Fatalf("got %+v, want %q", findings, parts)
	}
	must.Contain(t, strings.Join(got, ""), parts...)
}

// problems gives each warning and error as a line, such as "m0: permanent error power/powered-on: the server ...".
func problems(findings []finding.Finding) []string {
	var lines []string
	for _, f := range findings {
		kind := string(f.Severity)
		if f.Permanent {
			kind = "permanent " + kind
		}
		if f.Severity != finding.OK {
			lines = append(lines, fmt.Sprintf("%s: %s %s/%s: %s", f.Host, kind, f.Check, f.Cause, f.Message))
		}
	}
	return lines
}
