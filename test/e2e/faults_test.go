package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/redfish"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestTemporaryTroubleIsSurvived(t *testing.T) {
	t.Parallel()
	hosts, h := masters("bmc-down", "slow", "erring", "old-media", "agent-dies", "fails-last-step", "fails-power-on",
		"early-agent", "lost-token")
	h["old-media"].Spec.BMC.Inserted = "http://127.0.0.1:1/old.iso"
	h["agent-dies"].Spec.Timing.Install = 3 * time.Second
	h["erring"].Spec.BMC.Middleware = failing(2, redfish.IsWrite)
	h["fails-last-step"].Spec.BMC.Middleware = failing(2, func(r *http.Request) bool {
		return r.Method == http.MethodPatch && hasStartedInstall(h["fails-last-step"])()
	})
	h["fails-power-on"].Spec.BMC.Middleware = failing(2, func(r *http.Request) bool {
		return strings.HasSuffix(r.URL.Path, ".Reset") && hasStartedInstall(h["fails-power-on"])()
	})
	h["early-agent"].Spec.BMC.Middleware = slowToAdmitPower(h["early-agent"])
	// Some BMCs give every server a USB NIC with one and the same MAC.
	for _, host := range hosts {
		host.Spec.BMC.MACs = []string{host.Spec.NICs[0].MAC}
		host.Spec.NICs = append(host.Spec.NICs, lab.NIC{Name: "usb0", MAC: "be:3a:f2:b6:05:9f", IPv4: "192.0.2.250"})
	}
	r := rig.ForTest(t, rig.Options{Hosts: hosts, IronicMiddleware: oftenBusy})
	h["bmc-down"].BMC.SetFaults(redfish.Faults{Down: true})
	h["slow"].BMC.SetFaults(redfish.Faults{Delay: 200 * time.Millisecond})
	h["agent-dies"].SetFaults(lab.Faults{DiesInInstall: true})
	h["lost-token"].SetFaults(lab.Faults{LosesLookupReply: true})

	r.Serve("--agent-timeout=45s", "--attempts=5")
	r.AwaitStatus("the absent BMC to be reported", func(s rig.Status) bool { return s.Host("bmc-down").Diagnosis != "" })
	h["bmc-down"].BMC.SetFaults(redfish.Faults{})
	r.Await("the agent to die", hasStartedInstall(h["agent-dies"]))
	r.AwaitStatus("its death to be diagnosed", func(s rig.Status) bool {
		// A busy Ironic takes up the last heartbeat only after the death, and so finds the agent gone.
		diagnosis := s.Host("agent-dies").Diagnosis
		return strings.Contains(diagnosis, "silent") || strings.Contains(diagnosis, "can't call the agent back")
	})
	h["agent-dies"].SetFaults(lab.Faults{})

	r.AwaitDone()
	r.ExpectInstalled()
	for _, name := range []string{"fails-last-step", "fails-power-on", "early-agent", "lost-token"} {
		expectAgentBoots(t, h[name], 1)
	}
}

// slowToAdmitPower keeps Ironic from seeing the power come on until long after the agent has sent its inventory.
// A busy machine does the same.
func slowToAdmitPower(h *rig.Host) func(http.Handler) http.Handler {
	var delayed atomic.Bool
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.UserAgent(), "python-requests/") && h.PoweredOn() && !delayed.Swap(true) {
				time.Sleep(20 * time.Second)
			}
			next.ServeHTTP(w, r)
		})
	}
}

// failing answers the first count chosen requests with 500.
func failing(count int32, chosen func(*http.Request) bool) func(http.Handler) http.Handler {
	var seen atomic.Int32
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if chosen(r) && seen.Add(1) <= count {
				http.Error(w, "{}", http.StatusInternalServerError)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
}

// oftenBusy refuses two in five of the changes that are asked of Ironic.
func oftenBusy(next http.Handler) http.Handler {
	var changes atomic.Int32
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		turn := int32(-1)
		if r.Method != http.MethodGet {
			turn = changes.Add(1) % 5
		}
		switch turn {
		case 1:
			http.Error(w, `{"error_message": "{\"faultstring\": \"Node is locked\"}"}`, http.StatusConflict)
		case 3:
			http.Error(w, `{"error_message": "{\"faultstring\": \"No free conductor workers\"}"}`, http.StatusServiceUnavailable)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func TestPermanentTroubleBlocksThatHostAlone(t *testing.T) {
	t.Parallel()
	hosts, h := masters("healthy", "gone", "wrong-password", "password-changed",
		"install-fails", "unreachable", "wrong-clock")
	h["wrong-password"].Password = "mistyped"
	h["password-changed"].Spec.BMC.Middleware = changingPassword(h["password-changed"])
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	h["gone"].Port.Close()
	h["install-fails"].SetFaults(lab.Faults{InstallError: "writing to disk: Input/output error"})
	h["unreachable"].SetFaults(lab.Faults{AgentUnreachable: true})
	h["wrong-clock"].SetFaults(lab.Faults{ClockOffset: -3 * 365 * 24 * time.Hour})

	r.Serve("--bmc-timeout=20s", "--attempts=2")
	status := awaitSettled(r)
	expectBlocked(t, status.Host("gone"), "refused", "tried for")
	expectBlocked(t, status.Host("wrong-password"), "password")
	expectBlocked(t, status.Host("password-changed"), "the BMC refused the login")
	expectBlocked(t, status.Host("install-fails"),
		"the agent's step install_coreos failed: writing to disk: Input/output error")
	expectBlocked(t, status.Host("unreachable"), "Ironic can't call the agent back", "attempt 2 of 2")
	expectBlocked(t, status.Host("wrong-clock"), "the host's clock is wrong")
	r.ExpectInstalled("healthy")
	expectAgentBoots(t, h["install-fails"], 1)
	if regexp.MustCompile(`agent_token=\w`).MatchString(status.JSON + r.Log()) {
		t.Error("Ironic's error gave away the token of a live agent")
	}

	r.Daemon().Stop()
	r.Serve()
	expectBlocked(t, r.AwaitHost("wrong-password", "blocked"), "A restart doesn't try the same one again")
	// Five wrong passwords in a row lock many a BMC's account.
	first, later := h["wrong-password"].BMC.Logins().Refused, h["password-changed"].BMC.Logins().Refused
	if first != 1 || later > 4 {
		t.Errorf("a wrong password was tried %d times, and a changed one %d times", first, later)
	}
}

// changingPassword lets the daemon's own check log in, and nobody from Ironic's first request on.
func changingPassword(h *rig.Host) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.UserAgent(), "python-requests/") {
				h.BMC.SetFaults(redfish.Faults{RefusesLogins: true})
			}
			next.ServeHTTP(w, r)
		})
	}
}

func TestNothingIsDoneWhileTheJournalCannotBeWritten(t *testing.T) {
	t.Parallel()
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 0)})
	daemon := r.Serve()
	r.AwaitHost("m0", "inspecting")
	// To the daemon, a limit on the size of its files is a full disk.
	limitFiles := func(bytes uint64) {
		r.Must(unix.Prlimit(daemon.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	limitFiles(100)
	r.AwaitStatus("the journal's error", func(s rig.Status) bool {
		return strings.Contains(s.Host("m0").Diagnosis, "write the journal")
	})
	r.Await("Ironic to know the agent", func() bool { return strings.Contains(r.Hosts[0].Console(), "agent: is node") })
	// A daemon that went on would have begun the install by then. A busy machine can't fail this.
	time.Sleep(15 * time.Second)
	expectNoDiskWrite(t, r.Hosts[0])
	limitFiles(unix.RLIM_INFINITY)
	r.AwaitDone()
	r.ExpectInstalled()
}
