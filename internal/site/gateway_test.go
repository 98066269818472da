package site

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/probe"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

const inventory = `{"inventory": {"boot": {"pxe_interface": "01-52-54-00-AA-00-01"},
	"interfaces": [{"name": "eno1", "mac_address": "52:54:00:AA:00:01"}],
	"disks": [{"name": "/dev/sda", "tran": "usb"}, {"name": "/dev/sdb", "by_path": "pci-0-usb-0:1"},
		{"name": "/dev/sdc"}]}}`

// testGateway has admitted m0, whose node is "n". Its Ironic is down.
type testGateway struct {
	*gateway
	events []host.Event
}

func newTestGateway() *testGateway {
	g := &testGateway{}
	client := ironic.NewClient(ironic.Endpoint{URL: &url.URL{Scheme: "http", Host: "127.0.0.1:1"}}, "test")
	g.gateway = newGateway(client, func(_ host.Attempt, event host.Event) { g.events = append(g.events, event) })
	g.admit(host.Attempt{Host: "m0"}, "token")
	g.update("m0", AgentState{NodeID: "n"})
	return g
}

func (g *testGateway) call(method, path string, body io.Reader) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	g.ServeHTTP(reply, httptest.NewRequest(method, path, body))
	return reply
}

// unread is the body of a request that must be refused unseen.
type unread struct{ t *testing.T }

func (u unread) Read([]byte) (int, error) {
	u.t.Error("a stranger's body was read")
	return 0, io.EOF
}

func TestOnlyThePresentAttemptsPathIsServed(t *testing.T) {
	g := newTestGateway()
	expectRefused := func(paths ...string) {
		t.Helper()
		for _, path := range paths {
			if code := g.call(http.MethodPost, path, unread{t}).Code; code != http.StatusNotFound || len(g.events) > 0 {
				t.Errorf("%s: %d, %v", path, code, g.events)
			}
		}
	}
	expectRefused("/v1/continue_inspection", "/v1/heartbeat/n", "/v1/nodes", "/hosts/guess/v1/continue_inspection",
		"/hosts/token/v1/nodes", "/hosts/token/v1/heartbeat/another-hosts-node")
	g.admit(host.Attempt{Host: "m0", Number: 1}, "next")
	expectRefused("/hosts/token/v1/continue_inspection", "/hosts/next/v1/continue_inspection")
	g.update("m0", AgentState{NodeID: "n"})
	g.withdraw("m0")
	expectRefused("/hosts/next/v1/continue_inspection")
	if code := g.call(http.MethodGet, "/v1", nil).Code; code != http.StatusOK {
		t.Errorf("keepalived's probe: %d", code)
	}
}

func TestAnInventoryIsTakenWhateverIronicIsDoing(t *testing.T) {
	g := newTestGateway()
	reply := g.call(http.MethodPost, "/hosts/token/v1/continue_inspection", strings.NewReader(inventory))
	must.Contain(t, reply.Body.String(), `{"uuid":"n"}`)
	found := g.events[0].(host.InventoryReported).Inventory
	got := fmt.Sprintln(found.NICs[0].MAC, found.NICs[0].PXE,
		found.Disks[0].Removable, found.Disks[1].Removable, found.Disks[2].Removable)
	if got != "52:54:00:aa:00:01 true true true false\n" {
		t.Error(got)
	}
	for _, bad := range []string{"<html>", "{}"} {
		reply = g.call(http.MethodPost, "/hosts/token/v1/continue_inspection", strings.NewReader(bad))
		if reply.Code != http.StatusBadRequest || len(g.events) != 1 {
			t.Errorf("%s: %d", bad, reply.Code)
		}
	}
}

func TestAHeartbeatIsTakenWhateverIronicIsDoing(t *testing.T) {
	g := newTestGateway()
	reply := g.call(http.MethodPost, "/hosts/token/v1/heartbeat/n", strings.NewReader(`{"agent_token": "t"}`))
	if heartbeat := g.events[0].(*host.Heartbeat); reply.Code != http.StatusAccepted || len(heartbeat.Body) == 0 {
		t.Errorf("%d, %+v", reply.Code, heartbeat)
	}
}

func TestACallIsHeldWhileIronicIsBusyButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for busyFor, want := range map[time.Duration]bool{holdTime / 2: true, time.Hour: false} {
			start := time.Now()
			_, err := hold(t.Context(), func(context.Context) (ironic.Reply, error) {
				if time.Since(start) < busyFor {
					return ironic.Reply{Status: http.StatusConflict}, nil
				}
				return ironic.Reply{Status: http.StatusOK}, nil
			})
			if (err == nil) != want || time.Since(start) > holdTime {
				t.Errorf("busy for %s: %v after %s", busyFor, err, time.Since(start))
			}
		}
	})
}

func TestTheProbeGetsItsRequestAndItsReportHasALimit(t *testing.T) {
	g := newTestGateway()
	if code := g.call(http.MethodGet, "/hosts/token/probe", nil).Code; code != http.StatusNoContent {
		t.Errorf("with no request: %d", code)
	}
	g.update("m0", AgentState{NodeID: "n", Request: &probe.Request{BootID: "b"}})
	must.Contain(t, g.call(http.MethodGet, "/hosts/token/probe", nil).Body.String(), `"bootID":"b"`)
	reply := g.call(http.MethodPost, "/hosts/token/probe", strings.NewReader(strings.Repeat(" ", probe.MaxSize+1)))
	if reply.Code != http.StatusRequestEntityTooLarge || len(g.events) > 0 {
		t.Errorf("an oversized report: %d", reply.Code)
	}
}
