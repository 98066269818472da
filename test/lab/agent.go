package lab

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/certificate"
)

const agentConfigPath = "/etc/ironic-python-agent/ignition.conf"

// agent is one run of the stand-in for ironic-python-agent 10.2.
type agent struct {
	*live
	config map[string]string
	ironic *http.Client
	crash  context.CancelCauseFunc

	knowsVersion     bool
	hasLostReply     bool
	node, token      string
	heartbeatTimeout time.Duration
	callbackURL      string
	certificate      string
	commandEnded     chan struct{}

	mu       sync.Mutex
	commands []*command
}

// runAgent starts the agent again when its lookup times out, as its unit does.
func (l *live) runAgent(ctx context.Context) error {
	if l.server.Faults().AgentNeverCalls {
		return errors.New("the agent hangs at its start")
	}
	l.server.whilePowered(ctx, func(h *History) { h.State = InAgent })
	for {
		a := &agent{
			live:         l,
			config:       settings(strings.Split(l.container.files[agentConfigPath], "\n")),
			commandEnded: make(chan struct{}, 1),
		}
		err := a.run(ctx)
		if !errors.Is(err, errLookupTimeout) {
			return err
		}
		l.server.note(ctx, "agent: %v", err)
		l.wait(ctx, 5*time.Second)
	}
}

func (a *agent) run(ctx context.Context) error {
	ctx, a.crash = context.WithCancelCause(ctx)
	defer a.crash(nil)
	if a.config["api_url"] == "" {
		return errors.New("the agent has no api_url in " + agentConfigPath)
	}
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(a.container.files[a.config["cafile"]]))
	a.ironic = a.client(&tls.Config{RootCAs: trusted, InsecureSkipVerify: isTrue(a.config["insecure"]), Time: a.now})
	a.ironic.Timeout = time.Minute

	a.inspect(ctx)
	if err := a.lookUp(ctx); err != nil {
		return err
	}
	listener, err := a.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	server := &http.Server{Handler: a.api(ctx), ErrorLog: log.New(io.Discard, "", 0)}
	defer server.Close()
	go func() { _ = server.Serve(listener) }()
	a.heartbeat(ctx)
	return context.Cause(ctx)
}

func (a *agent) listen() (net.Listener, error) {
	host, _, _ := net.SplitHostPort(a.server.Spec.AgentAddress)
	skew, err := strconv.Atoi(cmp.Or(a.config["auto_tls_allowed_clock_skew"], "3600"))
	if err != nil {
		return nil, err
	}
	from, until := a.now().Add(-time.Duration(skew)*time.Second), a.now().AddDate(0, 0, 30)
	pair, text, err := certificate.SelfSigned(a.server.Spec.Name, net.ParseIP(host), from, until)
	if err != nil {
		return nil, err
	}
	listener, err := a.server.Spec.Listen("tcp", a.server.Spec.AgentAddress)
	if err != nil {
		return nil, err
	}
	if !isTrue(cmp.Or(a.config["enable_auto_tls"], "true")) {
		a.callbackURL = "http://" + listener.Addr().String()
		return listener, nil
	}
	a.callbackURL, a.certificate = "https://"+listener.Addr().String(), text
	return tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{pair}}), nil
}

func isTrue(text string) bool { return strings.EqualFold(text, "true") }
