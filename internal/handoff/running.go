package handoff

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http/httptrace"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/metalstrap/metalstrap/internal/host"
)

const (
	// connectTimeout is all that an API that is down may cost, as it is before every first install.
	connectTimeout = 3 * time.Second
	// answerTimeout is for an API that has accepted the connection. Taking it for down could overwrite its hosts.
	answerTimeout = 20 * time.Second
)

// ErrCannotTell means that a cluster answers at the kubeconfig's address, but not which hosts it runs.
var ErrCannotTell = errors.New("can't tell which hosts it runs")

// FindRunning returns the names of those hosts that the kubeconfig's cluster already runs, in their order.
// A host runs if it has a Node, or a BareMetalHost that is provisioned or was handed off. It only reads.
//
// An API that is down or still starting runs none. The error wraps ErrCannotTell if the API has another CA, refuses
// the credentials or doesn't answer in time, or if the cluster has a control plane but none of hosts is found in it.
// Any other error is ctx's, or says that the kubeconfig is unusable.
func FindRunning(ctx context.Context, kubeconfig string, hosts []host.Host) ([]string, error) {
	c, err := connect(kubeconfig)
	if err != nil {
		return nil, err
	}
	defer c.close()
	found, err := c.readRunning(ctx)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if names := found.match(hosts); len(names) > 0 {
		return names, nil
	}
	reason := c.whyUnreadable(err)
	if nodes := found.controlPlaneNodes(); len(nodes) > 0 {
		reason = "its control plane has the Nodes " + strings.Join(nodes, ", ") + ", and nothing ties them to a host"
	}
	if reason == "" {
		return nil, nil
	}
	return nil, fmt.Errorf("a cluster answers at %s, but metalstrap %w: %s", c.server, ErrCannotTell, reason)
}

// running is what a cluster says that it runs.
type running struct {
	nodes   []existingNode
	records map[string]existingHost
}

// readRunning returns as much as it could read, with the error that stopped it.
func (c *client) readRunning(ctx context.Context) (running, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	giveUp := time.AfterFunc(connectTimeout, cancel)
	defer giveUp.Stop()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { giveUp.Stop() },
	})

	var found running
	_, err := c.list(ctx, nodeKind, func(node *object) { found.nodes = append(found.nodes, readNode(node)) })
	if err == nil {
		found.records, err = readAll(ctx, c, hostKind, readHost)
	}
	return found, err
}

// whyUnreadable says why an API that is up couldn't be read. It returns "" if err shows no such API.
func (c *client) whyUnreadable(err error) string {
	var unverified *tls.CertificateVerificationError
	switch {
	case errors.As(err, &unverified):
		return fmt.Sprintf("%s doesn't trust its certificate (%v), so it may be an earlier cluster of the same name",
			c.kubeconfig, unverified.Err)
	case apierrors.IsUnauthorized(err):
		return "it refuses the credentials in " + c.kubeconfig + ", which have expired or are another cluster's"
	case apierrors.IsForbidden(err):
		return "the user in " + c.kubeconfig + " may not list its Nodes and BareMetalHosts"
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprintf("it accepted the connection, but gave no answer in %s", answerTimeout)
	default:
		return ""
	}
}

// match returns the names of the hosts that have a Node or a provisioned record.
func (r running) match(hosts []host.Host) []string {
	index := newNodeIndex(hosts, nil)
	runs := make([]bool, len(hosts))
	linked := map[string]bool{}
	for _, node := range r.nodes {
		linked[node.record] = true
		if i, found := index.find(node); found {
			runs[i] = true
		}
	}
	var names []string
	for i, h := range hosts {
		for _, record := range r.records {
			if (record.provisioned || linked[record.name]) && (record.name == h.Name || record.leadsTo(h)) {
				runs[i] = true
			}
		}
		if runs[i] {
			names = append(names, h.Name)
		}
	}
	return names
}

func (r running) controlPlaneNodes() []string {
	var names []string
	for _, node := range r.nodes {
		if node.controlPlane {
			names = append(names, node.name)
		}
	}
	return names
}
