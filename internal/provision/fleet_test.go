package provision

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/certs"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/site"
	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
)

// rack is simulated servers and a journal. Its Ironic never starts, so a host gets no further than its BMC's checks.
type rack struct {
	t       *testing.T
	servers map[string]*lab.Server
	config  *installconfig.Config
	journal *journal.Journal
}

func newRack(t *testing.T, entries string, change func(*lab.Spec)) *rack {
	r := &rack{t: t, servers: map[string]*lab.Server{}, config: &installconfig.Config{Hosts: hosts(entries)}}
	r.config.Provisioning.Mode = installconfig.Disabled
	for i := range r.config.Hosts {
		h := &r.config.Hosts[i]
		spec := lab.NewSpec(h.Name, i)
		if change != nil {
			change(&spec)
		}
		server, err := lab.Start(spec)
		must.Succeed(t, err)
		t.Cleanup(server.Close)
		r.servers[h.Name] = server
		h.BootMAC, h.BootMode, h.Architecture = server.BootMAC(), host.UEFI, "x86_64"
		h.BMC = bmc.Access{Username: "admin", Password: secret.New("password")}
		h.BMC.Address, err = bmc.ParseAddress(server.Port.Address("redfish-virtualmedia"))
		must.Succeed(t, err)
	}
	var err error
	r.journal, err = journal.Open(journal.Options{Folder: journal.Folder(t.TempDir())})
	must.Succeed(t, err)
	must.Succeed(t, r.journal.Commit())
	t.Cleanup(func() { _ = r.journal.Close() })
	return r
}

// start returns a fleet at work, and a function that ends it as the daemon's end does.
func (r *rack) start(grace time.Duration) (*Fleet, func()) {
	fleet, err := NewFleet(r.config, Options{
		Policy:     host.Policy{Attempts: 3, BMCTimeout: time.Hour, BootTimeout: time.Hour},
		MaxBooting: 10, WorkerGrace: grace, Journal: r.journal, Log: zap.NewNop(), Redactor: &secret.Redactor{},
		Ignition: func(host.Role) (secret.String, error) { return secret.New("{}"), nil },
	})
	must.Succeed(r.t, err)
	ca, err := certs.Open(filepath.Join(r.t.TempDir(), "ca"))
	must.Succeed(r.t, err)
	client := ironic.NewClient(ironic.Endpoint{URL: &url.URL{Scheme: "http", Host: "127.0.0.1:1"}}, "test")
	ctx, cancel := context.WithCancel(context.Background())
	servers, err := site.Open(ctx, site.Options{
		Addresses: site.NewAddresses(r.config, []netip.Addr{netip.MustParseAddr("127.0.0.1")}, netip.Addr{}),
		Config:    fleet.Config(), Key: secret.Generate(), CA: ca, Ironic: client,
		Report: fleet.Report, Changed: fleet.Wake, Log: zap.NewNop(),
	})
	must.Succeed(r.t, err)
	fleet.Start(ctx)
	fleet.Use(ctx, Services{Site: servers, Ironic: client})
	stop := sync.OnceFunc(func() {
		cancel()
		fleet.Wait()
		_ = servers.Close()
	})
	r.t.Cleanup(stop)
	return fleet, stop
}

func (r *rack) await(fleet *Fleet, position int, what string, condition func(*Snapshot) bool) {
	r.t.Helper()
	must.Await(r.t, what, func() bool { return condition(fleet.Snapshots()[position]) })
}

func waitsFor(what string) func(*Snapshot) bool {
	return func(s *Snapshot) bool { return s.WaitingFor == what }
}

func blockedBy(words string) func(*Snapshot) bool {
	return func(s *Snapshot) bool {
		return s.Phase == host.PhaseBlocked && strings.Contains(s.Record.Blocked, words)
	}
}

func (r *rack) retry(fleet *Fleet, retry Retry) ([]string, error) {
	retry.Config, retry.Applied = r.config, func() {}
	if retry.Accepted == nil {
		retry.Accepted = func() error { return nil }
	}
	return fleet.Retry(retry)
}

func TestNoHostGoesOnUntilEveryBMCHasAnsweredAndNothingWaitsForOne(t *testing.T) {
	answer := make(chan struct{})
	r := newRack(t, "m0/-/master w0/-/worker", func(spec *lab.Spec) {
		if spec.Name == "w0" {
			spec.BMC.Middleware = func(next http.Handler) http.Handler {
				return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
					select {
					case <-answer:
						next.ServeHTTP(w, request)
					case <-request.Context().Done():
					}
				})
			}
		}
	})
	fleet, _ := r.start(time.Hour)
	r.await(fleet, 0, "m0 to wait for w0", waitsFor("the other hosts' BMCs to answer"))
	if names, err := r.retry(fleet, Retry{Hosts: []string{"m0"}}); err != nil || fmt.Sprint(names) != "[m0]" {
		t.Errorf("a retry while both wait gave %v, %v", names, err)
	}
	close(answer)
	r.await(fleet, 0, "m0 to go on", waitsFor("Ironic to answer"))
}

func TestARefusedRetryChangesNothingAndLeavesTheFleetSettled(t *testing.T) {
	r := newRack(t, "m0/-/master m1/-/master", nil)
	for _, server := range r.servers {
		must.Succeed(t, server.BMC.PowerOn())
	}
	fleet, _ := r.start(time.Hour)
	r.await(fleet, 0, "m0's block", blockedBy("is on"))
	r.await(fleet, 1, "m1's block", blockedBy("is on"))
	before, consent := fleet.Config(), host.Retry{TakeOver: true}
	for want, retry := range map[string]Retry{
		"m9 is not a host": {Retry: consent, Hosts: []string{"m0", "m9"}},
		"isn't one":        {Retry: host.Retry{Decision: host.Installed}, Hosts: []string{"m0"}},
		"with --all":       {Retry: host.Retry{Decision: host.Reinstall}, All: true},
		"only that host":   {Retry: host.Retry{Wipes: []string{"sda"}}, Hosts: []string{"m0", "m1"}},
		"disk full":        {Retry: consent, All: true, Accepted: func() error { return errors.New("disk full") }},
	} {
		_, err := r.retry(fleet, retry)
		must.Contain(t, fmt.Sprint(err), want)
	}
	if fleet.Config() != before || r.journal.Entry("m0").TakeOver != "" {
		t.Error("a refused retry took effect")
	}
	if !fleet.AwaitSettled(t.Context(), true) {
		t.Error("the fleet didn't settle")
	}
	_, err := r.retry(fleet, Retry{Retry: consent, Hosts: []string{"m0"}})
	must.Contain(t, fmt.Sprint(err), "the daemon is ending")
}

func TestARetryGivesEveryHostItsEntryAndStartsOnlyTheNamedOnes(t *testing.T) {
	r := newRack(t, "m0/-/master m1/-/master w0/-/worker", nil)
	right := r.config
	r.config = &installconfig.Config{Hosts: append([]host.Host{}, right.Hosts[:2]...), Provisioning: right.Provisioning}
	r.config.Hosts[0].BMC, r.config.Hosts[1].BMC = right.Hosts[1].BMC, right.Hosts[0].BMC
	fleet, _ := r.start(time.Hour)
	r.await(fleet, 0, "m0's block", blockedBy("swapped"))
	r.await(fleet, 1, "m1's block", blockedBy("swapped"))

	r.config = right
	_, err := r.retry(fleet, Retry{Hosts: []string{"m1"}})
	must.Succeed(t, err)
	r.await(fleet, 1, "m1 to go on", waitsFor("Ironic to answer"))
	r.await(fleet, 2, "the new host's survey", func(s *Snapshot) bool { return s.BMC.Survey != nil })
	other := fleet.Snapshots()[0]
	if other.Phase != host.PhaseBlocked || other.Host.BMC.Address != right.Hosts[0].BMC.Address {
		t.Errorf("m0 is %s, at %s", other.Phase, other.Host.BMC.Address.Text)
	}
}

func TestEachStartSurveysTheWorkersButTriesNoRefusedPasswordAgain(t *testing.T) {
	r := newRack(t, "m0/-/master w0/-/worker w1/-/worker", nil)
	r.servers["w1"].BMC.SetFaults(redfish.Faults{RefusesLogins: true})
	for range 2 {
		fleet, stop := r.start(time.Hour)
		r.await(fleet, 0, "m0 to go on", waitsFor("Ironic to answer"))
		if fleet.Snapshots()[1].BMC.Survey == nil {
			t.Error("w0 was not surveyed")
		}
		stop()
	}
	if refused := r.servers["w1"].BMC.Logins().Refused; refused != 1 {
		t.Errorf("the password was tried %d times", refused)
	}
}

func TestARunningSpareIsWithheldUntilItIsPoweredOff(t *testing.T) {
	r := newRack(t, "m0/-/master w0/-/worker", nil)
	must.Succeed(t, r.servers["w0"].BMC.PowerOn())
	fleet, stop := r.start(time.Hour)
	r.await(fleet, 1, "w0 to be withheld", func(s *Snapshot) bool { return s.Record.Withheld })
	r.await(fleet, 0, "m0 to go on", waitsFor("Ironic to answer"))
	stop()
	if !r.journal.Entry("w0").Withheld || len(r.servers["w0"].BMC.Writes()) > 0 {
		t.Errorf("the journal has %+v", r.journal.Entry("w0"))
	}
	r.servers["w0"].BMC.PowerOff()
	fleet, _ = r.start(time.Hour)
	r.await(fleet, 1, "w0 to be a spare again", func(s *Snapshot) bool { return s.BMC.Tried && !s.Record.Withheld })
}

func TestOnlyTheMilestonesOfThePresentAttemptAreStoredAndNeverTheirBytes(t *testing.T) {
	r := newRack(t, "m0/-/master", nil)
	fleet, _ := r.start(time.Hour)
	r.await(fleet, 0, "m0 to go on", waitsFor("Ironic to answer"))
	fleet.Report(host.Attempt{Host: "m0", Number: 7}, host.Reached{Milestone: host.RootFetched})
	for range 100 {
		fleet.Report(host.Attempt{Host: "m0"}, host.Reached{Milestone: host.ImageRead, Bytes: 1 << 20})
	}
	shown, stored := fleet.Snapshots()[0].Signs.Timeline, r.journal.Entry("m0").Timeline
	if len(shown) != 1 || shown[0].Bytes != 100<<20 || len(stored) != 1 || stored[0].Bytes != 1<<20 {
		t.Errorf("shown %+v, stored %+v", shown, stored)
	}
}

func TestADeadWorkerCostsTheControlPlaneOnlyTheGrace(t *testing.T) {
	r := newRack(t, "m0/-/master w0/-/worker!", nil)
	r.servers["w0"].BMC.SetFaults(redfish.Faults{Delay: time.Hour})
	master := r.config.Hosts[0]
	must.Succeed(t, r.journal.Put(journal.Entry{
		Record: host.Record{ID: "m0", Name: "m0", Role: host.Master, BootMAC: master.BootMAC, Stage: host.Deployed},
	}))
	// The BMC would be tried for an hour.
	fleet, _ := r.start(50 * time.Millisecond)
	settled := fleet.AwaitSettled(t.Context(), false)
	if !settled || !fleet.Finished() || r.journal.Entry("w0").Cause != host.CauseWorkerLate {
		t.Errorf("w0 is %+v", r.journal.Entry("w0"))
	}
}

func TestARestartDoesNotRenewTheGrace(t *testing.T) {
	r := newRack(t, "m0/-/master m1/-/master w0/-/worker!", nil)
	now := time.Now()
	for i, age := range []time.Duration{3 * time.Hour, 2 * time.Hour} {
		h := r.config.Hosts[i]
		must.Succeed(t, r.journal.Put(journal.Entry{
			Record: host.Record{ID: host.ID(h.Name), Name: h.Name, Role: h.Role, BootMAC: h.BootMAC, Stage: host.Deployed},
			Phase:  host.PhaseDeployed, Since: now.Add(-age),
		}))
	}
	fleet, _ := r.start(time.Hour)
	if left := graceLeft(5*time.Hour, fleet.controlPlane(), now); left != 3*time.Hour {
		t.Errorf("of five hours, %s are left", left)
	}
	if left := graceLeft(time.Hour, fleet.controlPlane(), now.Add(-24*time.Hour)); left != time.Hour {
		t.Errorf("with a clock that was set back, %s are left", left)
	}
	ctx, cancel := context.WithTimeout(t.Context(), must.Timeout)
	defer cancel()
	if !fleet.AwaitSettled(ctx, false) || r.journal.Entry("w0").Cause != host.CauseWorkerLate {
		t.Errorf("w0 is %+v", r.journal.Entry("w0"))
	}
}

func TestSparesAreSurveyedAgainUnlessTheClusterHasThemOrTheirLoginWasRefused(t *testing.T) {
	r := newRack(t, "m0/-/master w0/-/worker given/-/worker refusing/-/worker", nil)
	r.servers["refusing"].BMC.SetFaults(redfish.Faults{RefusesLogins: true})
	fleet, _ := r.start(time.Hour)
	r.await(fleet, 0, "m0 to go on", waitsFor("Ironic to answer"))
	fleet.Stop()
	must.Succeed(t, r.servers["w0"].BMC.PowerOn())
	must.Succeed(t, r.servers["given"].BMC.PowerOn())
	_, err := fleet.SurveySpares(t.Context(), []string{r.config.Hosts[2].BMC.Address.Text})
	must.Succeed(t, err)
	if !r.journal.Entry("w0").Withheld || r.journal.Entry("given").Withheld {
		t.Errorf("the journal has %+v", r.journal.State().Hosts)
	}
	if refused := r.servers["refusing"].BMC.Logins().Refused; refused != 1 {
		t.Errorf("the password was tried %d times", refused)
	}
}

func TestARunningSpareIsWithheldThoughItsBMCFailsOnce(t *testing.T) {
	var failsNext atomic.Bool
	r := newRack(t, "m0/-/master w0/-/worker", func(spec *lab.Spec) {
		spec.BMC.Middleware = func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				if spec.Name == "w0" && failsNext.Swap(false) {
					w.WriteHeader(http.StatusInternalServerError)
					return
				}
				next.ServeHTTP(w, request)
			})
		}
	})
	fleet, _ := r.start(time.Hour)
	r.await(fleet, 0, "m0 to go on", waitsFor("Ironic to answer"))
	fleet.Stop()
	must.Succeed(t, r.servers["w0"].BMC.PowerOn())
	failsNext.Store(true)
	_, err := fleet.SurveySpares(t.Context(), nil)
	must.Succeed(t, err)
	if entry := r.journal.Entry("w0"); !entry.Withheld {
		t.Errorf("w0 is %+v", entry)
	}
}

func TestAWorkerThatIsBeingWrittenCannotHoldTheControlPlaneWhileIronicIsGone(t *testing.T) {
	r := newRack(t, "m0/-/master w0/-/worker!", nil)
	for i, stage := range []host.Stage{host.Deployed, host.Installing} {
		h := r.config.Hosts[i]
		must.Succeed(t, r.journal.Put(journal.Entry{
			Record: host.Record{ID: host.ID(h.Name), Name: h.Name, Role: h.Role, BootMAC: h.BootMAC, Stage: stage},
		}))
	}
	// The rack's install timeout is zero.
	fleet, _ := r.start(50 * time.Millisecond)
	settled := fleet.AwaitSettled(t.Context(), false)
	if entry := r.journal.Entry("w0"); !settled || !entry.Withheld || entry.Stage != host.Installing {
		t.Errorf("w0 is %+v", entry)
	}
}

func TestAServerWhoseEntryIsGoneIsStillPutBack(t *testing.T) {
	r := newRack(t, "m0/-/master gone/-/worker", nil)
	gone, server := r.config.Hosts[1], r.servers["gone"]
	r.config.Hosts = r.config.Hosts[:1]
	must.Succeed(t, server.BMC.PowerOn())
	login := r.journal.Key().Derive("login", "admin", "password")
	must.Succeed(t, r.journal.Put(journal.Entry{Record: host.Record{
		ID: "gone", Name: "gone", Stage: host.Preparing, Original: &host.Original{BMC: gone.BMC.Address.Text, Login: login},
	}}))
	fleet, _ := r.start(time.Hour)
	must.Succeed(t, fleet.PutBack(t.Context()))
	if server.PoweredOn() || r.journal.Entry("gone").Booted() {
		t.Errorf("it is on: %t, with %+v", server.PoweredOn(), r.journal.Entry("gone").Original)
	}
}

func TestAGoroutineThatStopsTurningIsNamed(t *testing.T) {
	r := newRack(t, "m0/-/master", nil)
	must.Succeed(t, r.servers["m0"].BMC.PowerOn())
	fleet, stop := r.start(time.Hour)
	r.await(fleet, 0, "m0's block", blockedBy("is on"))
	stop()
	for busyFor, want := range map[time.Duration]string{actionTimeout: "", 3 * actionTimeout: "m0"} {
		fleet.roster.Load().owners[0].busySince.Store(new(time.Now().Add(-busyFor)))
		if got := fleet.Stuck(); got != want {
			t.Errorf("after %s, %q is stuck", busyFor, got)
		}
	}
}
