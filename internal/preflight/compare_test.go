package preflight

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/peer"
)

// rack is the masters m0 and m1 and the worker w0, each behind the right BMC.
type rack struct {
	hosts   []host.Host
	surveys []*bmc.Survey
	skip    []string
}

func newRack() *rack {
	r := &rack{}
	for _, name := range []string{"m0", "m1", "w0"} {
		r.hosts = append(r.hosts, host.Host{Name: name, Install: name != "w0", BootMAC: "mac-" + name})
		r.surveys = append(r.surveys, &bmc.Survey{
			System:     bmc.System{Model: "A1", SerialNumber: "serial-" + name, UUID: "uuid-" + name},
			NICs:       []bmc.NIC{{MAC: "mac-" + name}, {MAC: "second-" + name}},
			Controller: bmc.Controller{MACs: []string{"bmc-" + name}},
		})
	}
	return r
}

func (r *rack) swap(i, j int) { r.surveys[i], r.surveys[j] = r.surveys[j], r.surveys[i] }

func TestCompareHosts(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*rack)
		want   []string
	}{
		"all in place":            {change: func(*rack) {}},
		"one BMC is down":         {change: func(r *rack) { r.surveys[1] = nil }},
		"no boot MACs yet":        {change: func(r *rack) { r.hosts[0].BootMAC, r.hosts[1].BootMAC = "", "" }},
		"one UUID on every board": {change: func(r *rack) { r.surveys[0].System.UUID = "uuid-m1" }},
		"a MAC that several BMCs list": {change: func(r *rack) {
			r.hosts[0].BootMAC, r.surveys[1].NICs[1].MAC, r.surveys[2].NICs[1].MAC = "shared", "shared", "shared"
		}},
		"skipped": {change: func(r *rack) {
			r.swap(0, 1)
			r.skip = []string{CheckBootMAC}
		}},
		"a master and a worker are swapped": {func(r *rack) { r.swap(1, 2) }, []string{
			"m1: permanent error boot-mac/hosts-swapped: m1 and w0 are swapped",
			"w0: permanent warning boot-mac/hosts-swapped: m1 and w0 are swapped",
		}},
		"a MAC copied from the next row": {func(r *rack) { r.hosts[0].BootMAC = "second-m1" }, []string{
			"m0: permanent error boot-mac/boot-mac-of-another: its boot MAC second-m1 is in the server behind the BMC of m1",
			"m1: permanent error boot-mac/boot-mac-of-another: the server behind its BMC (A1, serial number serial-m1)",
		}},
		"swapped, with one BMC down": {func(r *rack) { r.surveys[0], r.surveys[1] = r.surveys[1], nil }, []string{
			"m0: permanent error boot-mac/boot-mac-of-another", "m1: permanent error boot-mac/boot-mac-of-another",
		}},
		"the MAC of another's BMC": {func(r *rack) { r.hosts[0].BootMAC = "bmc-w0" }, []string{
			"m0: permanent error boot-mac/boot-mac-of-another: its boot MAC bmc-w0 is that of the BMC of w0",
		}},
		"two addresses of one server": {func(r *rack) { r.surveys[2] = r.surveys[0] }, []string{
			"m0: permanent error identity/same-server: its BMC controls the same server as that of w0",
			"w0: permanent warning identity/same-server",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRack()
			c.change(r)
			got := problems(CompareHosts(r.hosts, r.surveys, r.skip))
			if len(got) != len(c.want) {
				t.Fatalf("got %q, want %q", got, c.want)
			}
			for i, want := range c.want {
				must.Contain(t, got[i], want)
			}
		})
	}
}

// behindLab starts a server, and returns the host that describes it.
func behindLab(t *testing.T, index int) (*lab.Server, host.Host) {
	spec := lab.NewSpec(fmt.Sprint("m", index), index)
	spec.BMC.Password = password
	server, err := lab.Start(spec)
	must.Succeed(t, err)
	t.Cleanup(server.Close)
	h := master(t, spec.Name, server.Port.Address("redfish-virtualmedia"))
	h.BootMAC = server.BootMAC()
	return server, h
}

func TestASwapIsTheOnlyFindingOfEachHost(t *testing.T) {
	_, m0 := behindLab(t, 0)
	_, m1 := behindLab(t, 1)
	m0.BMC, m1.BMC = m1.BMC, m0.BMC
	for _, report := range (Checker{Config: &installconfig.Config{Hosts: []host.Host{m0, m1}}}).Hosts(t.Context()) {
		expect(t, report.Findings, "m0 and m1 are swapped")
	}
}

func TestConsentIsForTheNamedHostAlone(t *testing.T) {
	config := &installconfig.Config{}
	for i := range 2 {
		server, h := behindLab(t, i)
		must.Succeed(t, server.BMC.PowerOn())
		config.Hosts = append(config.Hosts, h)
	}
	checker := Checker{Config: config, Skip: []string{CheckDNS}, MayBeOn: func(h host.Host) bool { return h.Name == "m0" }}
	report := checker.All(t.Context(), Site{})
	expect(t, report.Findings, "m1: permanent error power/powered-on")
	if len(report.Surveys) != 2 || !report.Surveys[0].PoweredOn {
		t.Errorf("surveys: %+v", report.Surveys)
	}
}

func TestSkippingTheBMCLeavesOnlyTheCheckOfThePower(t *testing.T) {
	server, running := behindLab(t, 0)
	must.Succeed(t, server.BMC.PowerOn())
	running.BootMAC = server.BMC.MAC()
	config := &installconfig.Config{Hosts: []host.Host{running, master(t, "m1", "redfish://127.0.0.1:1")}}
	report := Checker{Config: config, Skip: []string{CheckBMC, CheckDNS}}.All(t.Context(), Site{})
	expect(t, report.Findings, "m0: permanent error power/powered-on")
}

func TestAWrongPasswordIsTriedOnceForAllHostsOfOneBMC(t *testing.T) {
	server, h := behindLab(t, 0)
	h.BMC.Password = secret.New("canary-wrong")
	for _, report := range (Checker{Config: &installconfig.Config{Hosts: []host.Host{h, h, h}}}).Hosts(t.Context()) {
		expect(t, report.Findings, "permanent error bmc/credentials")
	}
	if got := server.BMC.Logins().Refused; got != 1 {
		t.Errorf("tried %d times", got)
	}
}

// silentBMCs is a config of silent BMCs, half Redfish and half IPMI, each with an account of its own.
func silentBMCs(t testing.TB, count int) Checker {
	tcp, udp := peer.Silent(t)
	config := &installconfig.Config{}
	for i := range count {
		h := master(t, fmt.Sprint("m", i), []string{"redfish://" + tcp, "ipmi://" + udp}[i%2])
		h.BMC.Username = strings.ToUpper(h.Name)
		config.Hosts = append(config.Hosts, h)
	}
	return Checker{Config: config}
}

func TestEverySilentBMCIsNamedAsSuch(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
	defer cancel()
	for _, report := range silentBMCs(t, 300).Hosts(ctx) {
		expect(t, report.Findings, ": error bmc/no-answer: no answer from")
	}
}

func BenchmarkDeadBMCs(b *testing.B) {
	for _, count := range []int{1, 300} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			checker := silentBMCs(b, count)
			for b.Loop() {
				checker.Hosts(b.Context())
			}
		})
	}
}
