//go:build system

// Package preflight_test checks BMCs where that takes ipmi_sim or a network namespace.
package preflight_test

import (
	"context"
	"net"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/preflight"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/ipmi"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/netns"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
)

func check(ctx context.Context, t *testing.T, address, username, password string) preflight.HostReport {
	t.Helper()
	parsed, err := bmc.ParseAddress(address)
	must.Succeed(t, err)
	access := bmc.Access{Address: parsed, Username: username, Password: secret.New(password)}
	h := host.Host{Name: "m0", Install: true, BMC: access}
	return preflight.Checker{Config: &installconfig.Config{}}.Host(ctx, h)
}

func expectCause(t *testing.T, report preflight.HostReport, cause finding.Cause, permanent bool) {
	t.Helper()
	if f, _ := finding.FirstError(report.Findings); f.Cause != cause || f.Permanent != permanent {
		t.Errorf("want %s, got %+v", cause, report.Findings)
	}
}

func startIPMI(t *testing.T, ip string) (*lab.Server, string) {
	t.Helper()
	server, err := lab.Start(lab.NewSpec("m0", 0))
	must.Succeed(t, err)
	t.Cleanup(server.Close)
	return server, ipmi.Start(t, server, ip, "admin", "right")
}

// expectNoSessionLeft asks ipmitool, whose own session is the one that remains.
func expectNoSessionLeft(t *testing.T, address string) {
	t.Helper()
	ip, port, _ := net.SplitHostPort(strings.TrimPrefix(address, "ipmi://"))
	output, err := exec.Command("ipmitool", "-I", "lanplus", "-C", "3", "-H", ip, "-p", port, "-U", "admin", "-P", "right",
		"session", "info", "active").CombinedOutput()
	if err != nil || !regexp.MustCompile(`active sessions +: 1\n`).Match(output) {
		t.Errorf("%v: %s", err, output)
	}
}

func TestIPMIFindsTheCipherSuiteAndChangesNothing(t *testing.T) {
	for _, ip := range []string{"127.0.0.1", "::1"} {
		server, address := startIPMI(t, ip)
		report := check(t.Context(), t, address, "admin", "right")
		_, failed := finding.FirstError(report.Findings)
		if failed || report.Survey.IPMICipherSuite != "3" || report.Survey.PoweredOn || len(server.BMC.Writes()) > 0 {
			t.Errorf("%+v, writes %v", report, server.BMC.Writes())
		}
		expectNoSessionLeft(t, address)
	}
}

func TestIPMISeesAServerThatIsOn(t *testing.T) {
	server, address := startIPMI(t, "127.0.0.1")
	must.Succeed(t, server.BMC.PowerOn())
	report := check(t.Context(), t, address, "admin", "right")
	expectCause(t, report, host.CausePoweredOn, true)
	must.Contain(t, report.Findings[1].Message, "Lab Simulated server, serial number "+server.BMC.Options().Serial)
}

func TestIPMIPutsAServerBack(t *testing.T) {
	for _, wasOn := range []bool{false, true} {
		server, address := startIPMI(t, "127.0.0.1")
		parsed, err := bmc.ParseAddress(address)
		must.Succeed(t, err)
		access := bmc.Access{Address: parsed, Username: "admin", Password: secret.New("right")}
		if wasOn {
			must.Succeed(t, server.BMC.PowerOn())
		}
		survey, err := bmc.Client{}.Survey(t.Context(), access)
		must.Succeed(t, err)
		must.Succeed(t, server.BMC.PowerOn())
		server.BMC.SetBootDevice(redfish.PXE, true)

		must.Succeed(t, bmc.Client{}.PutBack(t.Context(), access, survey.Found(), func(string) bool { return true }))
		writes := server.BMC.Writes()
		wasCut := writes[0].What == "IPMI set power 0"
		if !wasCut || server.PoweredOn() != wasOn || server.BMC.BootDevice() != redfish.NoOverride {
			t.Errorf("on: %t, boots from %s, after %v", server.PoweredOn(), server.BMC.BootDevice(), writes)
		}
		expectNoSessionLeft(t, address)
	}
}

func TestIPMITellsAWrongPasswordFromNoAnswer(t *testing.T) {
	_, address := startIPMI(t, "127.0.0.1")
	expectCause(t, check(t.Context(), t, address, "admin", "wrong"), bmc.Credentials, true)
	expectCause(t, check(t.Context(), t, address, "nobody", "right"), bmc.Credentials, true)
	expectNoSessionLeft(t, address)

	expectCause(t, check(t.Context(), t, "ipmi://127.0.0.1:1", "admin", "right"), bmc.Refused, false)
	silent, err := net.ListenPacket("udp", "127.0.0.1:0")
	must.Succeed(t, err)
	defer silent.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	expectCause(t, check(ctx, t, "ipmi://"+silent.LocalAddr().String(), "admin", "right"), bmc.NoAnswer, false)
}

func TestAMissingRouteOrNameIsNamedAsSuch(t *testing.T) {
	netns.Run(t, func(t *testing.T) {
		for _, scheme := range []string{"redfish://", "ipmi://"} {
			expectCause(t, check(t.Context(), t, scheme+"192.0.2.1", "admin", "right"), bmc.NoRoute, false)
			expectCause(t, check(t.Context(), t, scheme+"bmc.test", "admin", "right"), bmc.NameNotFound, false)
		}
	})
}
