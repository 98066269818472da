package site

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/probe"
)

const (
	// largestInventory allows for the agent's logs in it.
	largestInventory = 32 << 20
	largestHeartbeat = 64 << 10
	// holdTime is how long a call is held while Ironic restarts or has the node locked. The agent waits 30 s for
	// a reply, and would back off for much longer after a refusal.
	holdTime = 20 * time.Second
)

// AgentState is what the gateway is told about a host.
type AgentState struct {
	// NodeID is the node that has booted the host in this attempt. While it is empty, no agent is expected.
	NodeID string
	// Request is for the probe, or nil.
	Request *probe.Request
}

// gateway is the handler on port 6385. Each attempt of each host has a path of its own, which only its boot image
// holds. So a call is known for that host's whatever MACs it names, and can reach no other node.
type gateway struct {
	*http.ServeMux
	ironic *ironic.Client
	report func(host.Attempt, host.Event)

	mu      sync.Mutex
	byToken map[string]*agent
	byHost  map[host.ID]*agent
}

// agent is the gateway's side of one attempt.
type agent struct {
	attempt host.Attempt
	token   string
	state   atomic.Pointer[AgentState]

	// lookingUp is held through a lookup, so that the one which gets the token is never raced by another.
	lookingUp sync.Mutex
	// lookup is Ironic's reply with the agent's token, until a heartbeat shows that the agent has it.
	lookup atomic.Pointer[ironic.Reply]
}

func agentPath(token string) string { return "/hosts/" + token }

func newGateway(client *ironic.Client, report func(host.Attempt, host.Event)) *gateway {
	g := &gateway{
		ServeMux: http.NewServeMux(), ironic: client, report: report,
		byToken: map[string]*agent{}, byHost: map[host.ID]*agent{},
	}
	// The bootstrap's keepalived holds the API VIP for as long as this is answered.
	g.HandleFunc("GET /v1", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, struct{}{}) })

	path := agentPath("{token}")
	g.Handle("GET "+path+"/{$}", g.forAgent(g.serveVersions))
	g.Handle("POST "+path+"/v1/continue_inspection", g.forAgent(g.takeInventory))
	g.Handle("GET "+path+"/v1/lookup", g.forAgent(g.lookUp))
	g.Handle("POST "+path+"/v1/heartbeat/{node}", g.forAgent(g.takeHeartbeat))
	g.Handle("POST "+path+probe.Path, g.forAgent(g.takeProbeReport))
	g.Handle("GET "+path+probe.Path, g.forAgent(serveProbeRequest))
	return g
}

func (g *gateway) admit(attempt host.Attempt, token string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if last := g.byHost[attempt.Host]; last != nil {
		if last.token == token {
			return
		}
		delete(g.byToken, last.token)
	}
	admitted := &agent{attempt: attempt, token: token}
	admitted.state.Store(&AgentState{})
	g.byHost[attempt.Host], g.byToken[token] = admitted, admitted
}

func (g *gateway) withdraw(id host.ID) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if last := g.byHost[id]; last != nil {
		delete(g.byToken, last.token)
		delete(g.byHost, id)
	}
}

func (g *gateway) update(id host.ID, state AgentState) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if admitted := g.byHost[id]; admitted != nil {
		admitted.state.Store(&state)
	}
}

// forAgent refuses a stranger before a byte of its request's body is read.
func (g *gateway) forAgent(serve func(http.ResponseWriter, *http.Request, *agent)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		caller := g.byToken[r.PathValue("token")]
		g.mu.Unlock()
		if caller == nil || caller.state.Load().NodeID == "" {
			http.NotFound(w, r)
			return
		}
		serve(w, r, caller)
	})
}

func (g *gateway) serveVersions(w http.ResponseWriter, r *http.Request, _ *agent) {
	reply, err := hold(r.Context(), g.ironic.Versions)
	writeReply(w, reply, err)
}

// takeInventory answers by itself. Ironic would refuse an inventory that comes before it has seen the power come on,
// as it does on a busy machine, and the agent never sends one again. The host's goroutine passes it on when it can.
func (g *gateway) takeInventory(w http.ResponseWriter, r *http.Request, caller *agent) {
	inventory, err := ironic.ReadInventory(http.MaxBytesReader(w, r.Body, largestInventory))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	nodeID := caller.state.Load().NodeID
	caller.lookup.Store(nil)
	g.report(caller.attempt, host.InventoryReported{Inventory: inventory})
	writeJSON(w, map[string]string{"uuid": nodeID})
}

// lookUp outlasts an agent that hangs up, and keeps the reply for its next try: Ironic gives the token out only once.
func (g *gateway) lookUp(w http.ResponseWriter, r *http.Request, caller *agent) {
	g.report(caller.attempt, host.Reached{Milestone: host.AgentCalled})
	caller.lookingUp.Lock()
	defer caller.lookingUp.Unlock()
	if kept := caller.lookup.Load(); kept != nil {
		writeReply(w, *kept, nil)
		return
	}
	if r.Context().Err() != nil {
		return
	}
	nodeID, version := caller.state.Load().NodeID, r.Header.Get(ironic.VersionHeader)
	reply, err := hold(context.WithoutCancel(r.Context()), func(ctx context.Context) (ironic.Reply, error) {
		return g.ironic.LookUp(ctx, nodeID, version)
	})
	if err == nil && reply.Status == http.StatusOK {
		caller.lookup.Store(&reply)
	}
	writeReply(w, reply, err)
}

// takeHeartbeat answers by itself. The host's goroutine passes the heartbeat on when Ironic needs it.
func (g *gateway) takeHeartbeat(w http.ResponseWriter, r *http.Request, caller *agent) {
	if r.PathValue("node") != caller.state.Load().NodeID {
		http.NotFound(w, r)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, largestHeartbeat))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	caller.lookup.Store(nil)
	g.report(caller.attempt, ironic.ReadHeartbeat(body, r.Header.Get(ironic.VersionHeader), time.Now()))
	w.WriteHeader(http.StatusAccepted)
}

func (g *gateway) takeProbeReport(w http.ResponseWriter, r *http.Request, caller *agent) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, probe.MaxSize))
	if err != nil {
		http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
		return
	}
	report, err := probe.Parse(body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	g.report(caller.attempt, host.ProbeReported{Report: report})
	w.WriteHeader(http.StatusNoContent)
}

func serveProbeRequest(w http.ResponseWriter, _ *http.Request, caller *agent) {
	if request := caller.state.Load().Request; request != nil {
		writeJSON(w, request)
	} else {
		w.WriteHeader(http.StatusNoContent)
	}
}

var errIronicBusy = errors.New("Ironic is busy")

// hold repeats a call while Ironic is down, has no worker free, or has the node locked.
func hold(ctx context.Context, call func(context.Context) (ironic.Reply, error)) (ironic.Reply, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 100*time.Millisecond, time.Second
	return backoff.Retry(ctx, func() (ironic.Reply, error) {
		reply, err := call(ctx)
		if err == nil && (reply.Status == http.StatusConflict || reply.Status == http.StatusServiceUnavailable) {
			err = errIronicBusy
		}
		return reply, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(holdTime))
}

func writeReply(w http.ResponseWriter, reply ironic.Reply, err error) {
	if err != nil {
		http.Error(w, "Ironic is not ready", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(reply.Status)
	_, _ = w.Write(reply.Body)
}

func writeJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value)
}
