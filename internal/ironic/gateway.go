package ironic

import (
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"sync"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// largestRequest allows for an inventory with the agent's logs in it.
const largestRequest = 32 << 20

// Witness is told of the agents' calls as they pass.
type Witness interface {
	// Admit is shown the NICs of the server that booted a host's image, and says whether it is that host.
	// Without NICs it repeats its last answer.
	Admit(bootMAC string, nics []host.NIC) bool
	// NeedsBeat says whether a heartbeat is of use to Ironic now. Each locks the node, and costs as much as a step.
	NeedsBeat(bootMAC string, beat *Heartbeat) bool
	// AgentCalled follows every call. The heartbeat is nil for calls of other kinds.
	AgentCalled(bootMAC string, beat *Heartbeat)
}

// Gateway is the handler on Ironic's public port. It adds no credentials to what it passes on.
type Gateway struct {
	client *Client
	key    secret.String
	// macs holds the boot MAC for each host's token.
	macs sync.Map
}

// NewGateway returns a gateway to the client's Ironic. The key makes hosts' paths unguessable.
func NewGateway(client *Client, key secret.String) *Gateway {
	return &Gateway{client: client, key: key}
}

// Path opens a path for a host's agent, so that its calls are known for its own even when its MAC is wrong.
func (g *Gateway) Path(bootMAC string) string {
	token := g.key.Derive("agent", bootMAC)
	g.macs.Store(token, bootMAC)
	return "/hosts/" + token
}

// Handler serves the hosts' paths and, if wholeAPI is set, the rest of Ironic's API.
func (g *Gateway) Handler(witness Witness, wholeAPI bool) http.Handler {
	mux := http.NewServeMux()
	patient := g.proxy(patientTransport{g.client.transport})
	for pattern, route := range map[string]agentRoute{
		"GET /{$}":                     passOn,
		"GET /v1":                      passOn,
		"GET /v1/{$}":                  passOn,
		"GET /v1/lookup":               lookUp,
		"POST /v1/continue_inspection": continueInspection,
		"POST /v1/heartbeat/{node}":    heartbeat,
	} {
		mux.Handle(underHostPath(pattern), g.agentHandler(route, witness, patient))
	}
	if wholeAPI {
		mux.Handle("/", g.proxy(g.client.transport))
	}
	return http.MaxBytesHandler(mux, largestRequest)
}

func (g *Gateway) proxy(transport http.RoundTripper) http.Handler {
	return &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(g.client.endpoint.URL) },
		Transport: transport,
		ErrorLog:  log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			http.Error(w, "Ironic is not running yet", http.StatusServiceUnavailable)
		},
	}
}
