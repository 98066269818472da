package lab

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/google/uuid"
)

type command struct {
	ID     string `json:"id"`
	Name   string `json:"command_name"`
	Status string `json:"command_status"`
	Error  object `json:"command_error"`
	Result object `json:"command_result"`
}

// api is what Ironic calls. ctx ends with the agent.
func (a *agent) api(ctx context.Context) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/commands/", func(w http.ResponseWriter, _ *http.Request) {
		a.reply(w, http.StatusOK, func() any { return object{"commands": append([]*command{}, a.commands...)} })
	})
	mux.HandleFunc("POST /v1/commands/", func(w http.ResponseWriter, r *http.Request) { a.accept(ctx, w, r) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := r.URL.Query().Get("agent_token")
		switch {
		case a.server.Faults().AgentUnreachable:
			panic(http.ErrAbortHandler)
		case r.Method == http.MethodGet && token == "":
			// Up to OpenShift 4.18, Ironic lists the commands without a token, and the agent wants none.
			mux.ServeHTTP(w, r)
		case a.token == "" || token != a.token:
			a.refuse(w, http.StatusUnauthorized, "Token invalid.")
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

func (a *agent) accept(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	var request struct {
		Name   string
		Params parameters
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		a.refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	work, async := a.workFor(request.Name)
	if work == nil {
		a.refuse(w, http.StatusBadRequest, "Unknown command: "+request.Name)
		return
	}
	c := a.begin(request.Name)
	if c == nil {
		a.refuse(w, http.StatusConflict, "Agent is busy")
		return
	}
	a.server.note(ctx, "agent: %s %s", request.Name, request.Params.stepName())
	run := func() {
		result, err := work(ctx, request.Params)
		a.finish(ctx, c, result, err, async)
	}
	isReplyHeld := func() bool {
		return request.Params.stepName() == "install_coreos" && a.server.Faults().HoldsInstallReply
	}
	switch {
	case !async || r.URL.Query().Get("wait") == "true":
		run()
	case isReplyHeld():
		go run()
		Stall(w, r, isReplyHeld)
	default:
		defer func() { go run() }()
	}
	a.reply(w, http.StatusOK, func() any { return c })
}

// begin returns nil while another command runs.
func (a *agent) begin(name string) *command {
	a.mu.Lock()
	defer a.mu.Unlock()
	if n := len(a.commands); n > 0 && a.commands[n-1].Status == "RUNNING" {
		return nil
	}
	_, short, _ := strings.Cut(name, ".")
	c := &command{ID: uuid.NewString(), Name: short, Status: "RUNNING"}
	a.commands = append(a.commands, c)
	return c
}

func (a *agent) finish(ctx context.Context, c *command, result object, err error, thenHeartbeat bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c.Status, c.Result = "SUCCEEDED", result
	if err != nil {
		a.server.note(ctx, "agent: %s failed: %v", c.Name, err)
		c.Status, c.Result = "FAILED", nil
		c.Error = object{
			"type": "DeploymentError", "code": 500, "message": "Deploy step failed",
			"details": "Deploy step failed: " + err.Error(),
		}
	}
	if thenHeartbeat {
		select {
		case a.commandEnded <- struct{}{}:
		default:
		}
	}
}

// reply encodes under the lock, as commands change while they run.
func (a *agent) reply(w http.ResponseWriter, status int, body func() any) {
	a.mu.Lock()
	text, _ := json.Marshal(body())
	a.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(text)
}

func (a *agent) refuse(w http.ResponseWriter, status int, why string) {
	a.reply(w, status, func() any { return object{"faultcode": "Client", "faultstring": why} })
}
