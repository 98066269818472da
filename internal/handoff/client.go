package handoff

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"al.essio.dev/pkg/shellescape"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/dynamic"

	"github.com/metalstrap/metalstrap/internal/secret"
)

// pageSize bounds the memory that a list takes.
const pageSize = 250

// kind is a kind of record.
type kind string

const (
	secretKind       kind = "Secret"
	nodeKind         kind = "Node"
	hostKind         kind = "BareMetalHost"
	machineKind      kind = "Machine"
	machineSetKind   kind = "MachineSet"
	provisioningKind kind = "Provisioning"
)

// client is one cluster's API. Resources are named outright, so it needs no discovery.
type client struct {
	api         dynamic.Interface
	transport   http.RoundTripper
	server      string
	kubeconfig  string
	credentials []secret.String
}

// requestError is a request that failed, and what it was for.
type requestError struct {
	verb string
	kind kind
	name string
	err  error
}

func (e *requestError) Error() string {
	return fmt.Sprintf("%s %s %s: %v", e.verb, e.kind, e.name, e.err)
}

func (e *requestError) Unwrap() error { return e.err }

func failed(verb string, k kind, name string, err error) error {
	if err == nil {
		return nil
	}
	return &requestError{verb: verb, kind: k, name: name, err: err}
}

func (c *client) close() { utilnet.CloseIdleConnectionsFor(c.transport) }

func (c *client) kubectl() kubectl {
	return kubectl(shellescape.QuoteCommand([]string{"kubectl", "--kubeconfig", c.kubeconfig, "-n", namespace}))
}

func (c *client) resource(k kind) dynamic.ResourceInterface {
	at := func(apiVersion, plural string) dynamic.NamespaceableResourceInterface {
		return c.api.Resource(schema.FromAPIVersionAndKind(apiVersion, string(k)).GroupVersion().WithResource(plural))
	}
	switch k {
	case secretKind:
		return at("v1", "secrets").Namespace(namespace)
	case hostKind:
		return at(metal3Version, "baremetalhosts").Namespace(namespace)
	case machineKind:
		return at(machineVersion, "machines").Namespace(namespace)
	case machineSetKind:
		return at(machineVersion, "machinesets").Namespace(namespace)
	case provisioningKind:
		return at(metal3Version, "provisionings")
	default:
		return at("v1", "nodes")
	}
}

// list visits every record of a kind, and returns the version to watch from.
func (c *client) list(ctx context.Context, k kind, visit func(*object)) (string, error) {
	options := metav1.ListOptions{Limit: pageSize}
	for {
		page, err := c.resource(k).List(ctx, options)
		if err != nil {
			return "", failed("list", k, "records", err)
		}
		for i := range page.Items {
			visit(&page.Items[i])
		}
		options.Continue = page.GetContinue()
		if options.Continue == "" {
			return page.GetResourceVersion(), nil
		}
	}
}

func (c *client) create(ctx context.Context, record *object) (*object, error) {
	k := kind(record.GetKind())
	created, err := c.resource(k).Create(ctx, record, metav1.CreateOptions{})
	return created, failed("create", k, record.GetName(), err)
}

func (c *client) updateStatus(ctx context.Context, record *object) (*object, error) {
	k := kind(record.GetKind())
	updated, err := c.resource(k).UpdateStatus(ctx, record, metav1.UpdateOptions{})
	return updated, failed("write the status of", k, record.GetName(), err)
}

// remove deletes one version of a record, and no other.
func (c *client) remove(ctx context.Context, k kind, name, version string) error {
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &version}}
	return failed("delete", k, name, c.resource(k).Delete(ctx, name, options))
}

// change is a JSON merge patch: it names only what changes, and nil removes a field.
type change = map[string]any

func (c *client) patch(ctx context.Context, k kind, name string, patch change) (*object, error) {
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	patched, err := c.resource(k).Patch(ctx, name, types.MergePatchType, body, metav1.PatchOptions{})
	return patched, failed("update", k, name, err)
}
