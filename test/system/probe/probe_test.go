//go:build system

// Package probe_test runs the live system's probe with the real network tools, in network namespaces.
// The disks are stand-ins here. test/vm has real ones.
package probe_test

import (
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/images/agent"
	"github.com/metalstrap/metalstrap/internal/probe"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/netns"
)

const disks = `{"blockdevices": [
	{"name": "/dev/lab0", "type": "disk", "size": 1000, "serial": "S0", "wwn": null, "children": [
		{"name": "/dev/lab0p1", "type": "part", "fstype": "ext4", "label": "boot"}]},
	{"name": "/dev/lab1", "type": "disk", "size": 1000, "serial": "S1", "wwn": null}]}`

// liveSystem is the probe's folder, and the daemon that it talks to.
type liveSystem struct {
	t       *testing.T
	folder  string
	reports chan *probe.Report
	request atomic.Pointer[probe.Request]
}

func newLiveSystem(t *testing.T, plan probe.Plan) *liveSystem {
	l := &liveSystem{t: t, folder: t.TempDir(), reports: make(chan *probe.Report, 100)}
	must.Succeed(t, os.CopyFS(l.folder, agent.Scripts))
	daemon := httptest.NewTLSServer(l)
	t.Cleanup(daemon.Close)
	settings, err := json.Marshal(plan)
	must.Succeed(t, err)
	for name, content := range map[string]string{
		"probe.json":   string(settings),
		"ca.crt":       string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: daemon.Certificate().Raw})),
		"probe.curlrc": "url = " + daemon.URL + "\ncacert = " + l.folder + "/ca.crt\n",
		"disks.json":   disks,
		"written":      "",
	} {
		must.Write(t, l.folder+"/"+name, content)
	}
	l.standIn("lsblk", `for last; do :; done
		case "$*" in
		*--noheadings*) jq -r '.blockdevices[].name' disks.json ;;
		*--list*) jq --arg d "$last" '.blockdevices |= [.[] | select(.name == $d) | ., .children[]?]' disks.json ;;
		*--nodeps*) jq --arg d "$last" '.blockdevices |= map(select(.name == $d))' disks.json ;;
		*) cat disks.json ;;
		esac`)
	l.standIn("wipefs", `for last; do :; done; echo "$last" >>written`)
	l.standIn("udevadm", "")
	l.standIn("blockdev", "")
	l.standIn("chronyc", "echo '^,*,192.0.2.1,2,6,17,1,0.0,0.0,0.0'")
	return l
}

func (l *liveSystem) standIn(name, script string) {
	must.Write(l.t, l.folder+"/bin/"+name, "#!/bin/sh\n"+script+"\n")
}

func (l *liveSystem) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		if request := l.request.Swap(nil); request != nil {
			_ = json.NewEncoder(w).Encode(request)
		}
		return
	}
	body, _ := io.ReadAll(r.Body)
	report, err := probe.Parse(body)
	if err != nil {
		l.t.Errorf("%v: %s", err, body)
	}
	l.reports <- report
}

// start runs the script until the test ends.
func (l *liveSystem) start(mode, collectSeconds string) {
	script := exec.Command("/bin/bash", l.folder+"/probe.sh", mode)
	script.Dir, script.Stderr = l.folder, os.Stderr
	script.Env = []string{
		"PATH=" + l.folder + "/bin:/usr/bin:/bin", "RUNTIME_DIRECTORY=" + l.t.TempDir(),
		"COLLECT_SECONDS=" + collectSeconds, "POST_SECONDS=60",
	}
	script.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must.Succeed(l.t, script.Start())
	l.t.Cleanup(func() {
		_ = syscall.Kill(-script.Process.Pid, syscall.SIGKILL)
		_ = script.Wait()
	})
}

func (l *liveSystem) awaitReport() *probe.Report {
	l.t.Helper()
	select {
	case report := <-l.reports:
		return report
	case <-time.After(2 * time.Minute):
		l.t.Fatal("the probe sent no report")
		return nil
	}
}

func (l *liveSystem) ask(request probe.Request) *probe.Report {
	l.t.Helper()
	l.request.Store(&request)
	return l.awaitReport()
}

func addresses(texts ...string) []netip.Addr {
	var parsed []netip.Addr
	for _, text := range texts {
		parsed = append(parsed, netip.MustParseAddr(text))
	}
	return parsed
}

func expectAmong[T any](t *testing.T, got []T, want ...T) {
	t.Helper()
	for _, one := range want {
		if !slices.ContainsFunc(got, func(other T) bool { return reflect.DeepEqual(one, other) }) {
			t.Errorf("got %+v, want %+v among them", got, one)
		}
	}
}

// plugIntoASite gives the test's own namespace, which is the host's, jumbo frames on the link "host".
// The router takes them too. Another machine doesn't, and has two of the host's addresses.
func plugIntoASite(t *testing.T) {
	netns.Bridge(t, "host")
	router, other := netns.New(t), netns.New(t)
	router.Plug(t, "host", "router", routerMAC)
	other.Plug(t, "host", "other", otherMAC)
	must.Succeed(t, router.IP("link set router mtu 9000",
		netns.AddAddress("router", "192.0.2.1/24"), netns.AddAddress("router", "fe80::1/64")))
	must.Succeed(t, other.IP(netns.AddAddress("other", "192.0.2.30/24"), netns.AddAddress("other", "192.0.2.21/24"),
		netns.AddAddress("other", "192.0.2.22/24"), netns.AddAddress("other", "2001:db8::20/64")))
	netns.IP(t, "link set router mtu 9000", "link set host mtu 9000",
		netns.AddAddress("host", "192.0.2.20/24"), netns.AddAddress("host", "192.0.2.21/24"),
		netns.AddAddress("host", "fe80::20/64"), "address add 2001:db8::20/64 dev host",
		"route add default via 192.0.2.1", "route add default via fe80::1 dev host")
	must.Await(t, "duplicate address detection", func() bool {
		return strings.Contains(must.Run(t, "ip", "address", "show", "host"), "dadfailed")
	})
}

const routerMAC, otherMAC = "52:54:00:ee:00:01", "52:54:00:ee:00:0f"

func TestTheProbeSeesTheNetworkAsItIs(t *testing.T) {
	t.Parallel()
	netns.Run(t, func(t *testing.T) {
		plugIntoASite(t)
		registry := httptest.NewTLSServer(http.NotFoundHandler())
		defer registry.Close()
		open, closed := registry.Listener.Addr().String(), net.JoinHostPort("192.0.2.1", "5000")
		const oddName = "-a $(touch ran) `touch ran` 'b"
		l := newLiveSystem(t, probe.Plan{
			// The host doesn't hold the last, as when NetworkManager has refused it.
			StaticAddresses: addresses("192.0.2.20", "192.0.2.21", "192.0.2.22"),
			Names:           []string{"localhost", oddName},
			Endpoints:       []string{open, closed},
			Ping:            addresses("192.0.2.30", "192.0.2.5"),
		})
		l.start("report", "60")
		report := l.awaitReport()

		at := netip.MustParseAddr
		expectAmong(t, report.Claims,
			probe.Claim{Address: at("192.0.2.20")},
			probe.Claim{Address: at("192.0.2.21"), MACs: []string{otherMAC}},
			probe.Claim{Address: at("192.0.2.22"), MACs: []string{otherMAC}})
		expectAmong(t, report.Pings,
			probe.Ping{Address: at("192.0.2.1"), Answers: true, MAC: routerMAC},
			probe.Ping{Address: at("fe80::1"), Answers: true, MAC: routerMAC},
			probe.Ping{Address: at("192.0.2.30"), Answers: true, MAC: otherMAC, LostSize: 9000},
			probe.Ping{Address: at("192.0.2.5")})
		expectAmong(t, report.DefaultRoutes, probe.Route{Gateway: at("192.0.2.1")}, probe.Route{Gateway: at("fe80::1")})
		expectAmong(t, report.Endpoints, probe.Endpoint{Address: open, Reachable: true}, probe.Endpoint{Address: closed})
		expectAmong(t, report.Lookups, probe.Lookup{Name: oddName})
		for _, lookup := range report.Lookups {
			if lookup.Name != oddName {
				expectAmong(t, lookup.Addresses, at("127.0.0.1"))
			}
		}
		expectAmong(t, report.Addresses(), addresses("192.0.2.20", "192.0.2.21")...)
		expectAmong(t, report.Links[0].Duplicates, at("2001:db8::20"))
		if !report.HasTimeServer || time.Since(report.Time).Abs() > time.Minute || len(report.Lookups) != 2 {
			t.Errorf("got %+v", report)
		}
		if _, err := os.Stat(l.folder + "/ran"); err == nil {
			t.Error("a name was run as a command")
		}
	})
}

func TestADiskThatHangsCostsOnlyTheListOfDisks(t *testing.T) {
	t.Parallel()
	netns.Run(t, func(t *testing.T) {
		netns.Bridge(t, "host", "192.0.2.20/24")
		l := newLiveSystem(t, probe.Plan{})
		l.standIn("lsblk", "exec sleep 600")
		l.start("report", "1")
		if report := l.awaitReport(); len(report.Disks) > 0 || len(report.Addresses()) != 1 {
			t.Errorf("got %+v", report)
		}
	})
}

func TestABootLabelIsFoundWhileUdevIsStillAtWork(t *testing.T) {
	t.Parallel()
	netns.Run(t, func(t *testing.T) {
		l := newLiveSystem(t, probe.Plan{})
		must.Write(t, l.folder+"/disks.json", `{"blockdevices": [{"name": "/dev/lab0", "type": "disk", "size": 1000,
			"children": [{"name": "/dev/lab0p1", "type": "part", "fstype": null, "label": null}]}]}`)
		l.standIn("udevadm", "exit 1")
		l.standIn("blkid", `printf 'DEVNAME=/dev/sr0\nTYPE=iso9660\n\nDEVNAME=/dev/lab0p1\nLABEL=boot\nTYPE=ext4\n'`)
		l.start("report", "60")
		if report := l.awaitReport(); len(report.Disks) != 1 || !report.Disks[0].HasBootLabel {
			t.Errorf("got %+v", report.Disks)
		}
	})
}

func TestOnlyARequestThatFitsTheBootTheReportAndTheDiskWipesIt(t *testing.T) {
	t.Parallel()
	netns.Run(t, func(t *testing.T) {
		l := newLiveSystem(t, probe.Plan{})
		expectWritten := func(when, want string) {
			t.Helper()
			if got := must.Read(t, l.folder+"/written"); got != want {
				t.Fatalf("%s: wiped %q, want %q", when, got, want)
			}
		}
		l.start("follow", "60")
		report := l.awaitReport()

		request := report.WipeRequest(report.Disks[0])
		request.BootID = "an earlier boot"
		if again := l.ask(request); again.Sequence != 0 {
			t.Errorf("an earlier boot's request was answered with %+v", again)
		}
		expectWritten("after an earlier boot's request", "")

		must.Write(t, l.folder+"/disks.json", strings.Replace(disks, "S1", "S2", 1))
		report = l.ask(report.WipeRequest(report.Disks...))
		must.Contain(t, report.WipeError, "/dev/lab1 is no longer the disk")
		expectWritten("after one of two disks was swapped", "")

		request = report.WipeRequest(report.Disks[0])
		request.Ping = addresses("127.0.0.1")
		for range 2 {
			report = l.ask(request)
			expectWritten("after a good request", "/dev/lab0p1\n/dev/lab0\n")
		}
		if !report.Answers(request) || report.WipeError != "" || !report.Disks[0].Wiped || report.Disks[1].Wiped {
			t.Errorf("got %+v", report)
		}
		if len(report.Pings) != 1 || !report.Pings[0].Answers {
			t.Errorf("got the pings %+v", report.Pings)
		}
	})
}
