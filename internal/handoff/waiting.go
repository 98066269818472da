package handoff

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

var failedWebhook = regexp.MustCompile(`failed calling webhook "([^"]+)"`)

// awaited says what a failure makes us wait for, or "" if waiting won't help.
// The words stay the same while the cause does, so that status can say since when.
func (c *client) awaited(err error) string {
	var request *requestError
	if !errors.As(err, &request) {
		return ""
	}
	var reply *apierrors.StatusError
	if !errors.As(err, &reply) {
		return c.awaitedAPI() + ": " + c.connectionFailure(err)
	}
	status := reply.Status()
	switch webhook := failedWebhook.FindStringSubmatch(status.Message); {
	case webhook != nil:
		return fmt.Sprintf("the cluster's webhook %s, which must answer before a %s can be written",
			webhook[1], request.kind)
	case isRefusal(reply):
		return ""
	case apierrors.IsUnauthorized(reply):
		return "the cluster to accept the credentials in " + c.kubeconfig + ": they have expired, or are another cluster's"
	case apierrors.IsForbidden(reply):
		return fmt.Sprintf("the cluster to allow what the user in %s asks: %s", c.kubeconfig, status.Message)
	case apierrors.IsNotFound(reply) && status.Details != nil && status.Details.Kind == "namespaces":
		return "the namespace " + namespace + " to appear in the cluster"
	case apierrors.IsNotFound(reply) && apierrors.IsUnexpectedServerError(reply):
		return fmt.Sprintf("the %s CRD to appear in the cluster, which needs the capability %s",
			request.kind, capability(request.kind))
	case apierrors.IsNotFound(reply), apierrors.IsConflict(reply), apierrors.IsAlreadyExists(reply):
		return fmt.Sprintf("%s %s to settle: something else is changing it", request.kind, request.name)
	default:
		return fmt.Sprintf("%s: it answers %d: %s", c.awaitedAPI(), status.Code, status.Message)
	}
}

// capability names the part of OpenShift that brings a kind's CRD. The config can turn either off.
func capability(k kind) string {
	if k == machineKind || k == machineSetKind {
		return "MachineAPI"
	}
	return "baremetal"
}

func (c *client) awaitedAPI() string { return "the cluster's API at " + c.server }

// isRefusal reports whether the cluster has judged the record itself, and so would refuse it again.
func isRefusal(reply *apierrors.StatusError) bool {
	denied := strings.Contains(reply.Error(), "denied the request") || strings.Contains(reply.Error(), "denied request")
	return denied && !apierrors.IsInternalError(reply) ||
		apierrors.IsInvalid(reply) || apierrors.IsBadRequest(reply) || apierrors.IsRequestEntityTooLargeError(reply)
}

func (c *client) connectionFailure(err error) string {
	var (
		invalid    x509.CertificateInvalidError
		unverified *tls.CertificateVerificationError
		lookup     *net.DNSError
		network    net.Error
	)
	switch {
	case errors.As(err, &invalid) && invalid.Reason == x509.Expired:
		return "its certificate has expired or isn't valid yet; " +
			"check the clocks, and that the Ignition files are under 24 hours old"
	case errors.As(err, &unverified):
		return fmt.Sprintf("%s doesn't trust its certificate (%v)", c.kubeconfig, unverified.Err)
	case errors.As(err, &lookup):
		return "its name doesn't resolve"
	case errors.As(err, &network) && network.Timeout():
		return "no answer"
	case isCut(err):
		return "the connection was cut"
	default:
		return rootCause(err).Error()
	}
}

func isCut(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// rootCause leaves out the URL and the local port, which differ with each attempt.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
