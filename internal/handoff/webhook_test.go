package handoff_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

// admit answers for a webhook. A nil answer is that of a webhook which isn't up yet.
type admit func(cluster.Record) *admissionv1.AdmissionResponse

// webhook has the real API server ask decide about each write of a kind, until the test ends.
func (r *rig) webhook(kind cluster.Kind, decide admit) {
	var probed atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var review admissionv1.AdmissionReview
		var record cluster.Record
		equal(r.t, nil, json.NewDecoder(request.Body).Decode(&review))
		equal(r.t, nil, record.UnmarshalJSON(review.Request.Object.Raw))
		if *review.Request.DryRun {
			probed.Store(true)
		} else if review.Response = decide(record); review.Response != nil {
			review.Response.UID = review.Request.UID
			equal(r.t, nil, json.NewEncoder(w).Encode(review))
		}
	}))
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	hooks := r.Client.Resource(admissionregistrationv1.SchemeGroupVersion.WithResource("mutatingwebhookconfigurations"))
	_, err := hooks.Create(r.ctx, r.parse(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: test}
webhooks:
- {name: check.metal3.io, sideEffects: None, admissionReviewVersions: [v1], timeoutSeconds: 30,
   clientConfig: {url: %q, caBundle: %s},
   rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [%s, configmaps]}]}`,
		server.URL, base64.StdEncoding.EncodeToString(ca), kind)), metav1.CreateOptions{})
	must.Succeed(r.t, err)
	r.awaitWebhook(&probed, true)
	r.t.Cleanup(func() {
		must.Succeed(r.t, hooks.Delete(r.ctx, "test", metav1.DeleteOptions{}))
		r.awaitWebhook(&probed, false)
		server.Close()
	})
}

// awaitWebhook waits until the API server has caught up with the webhook's configuration.
func (r *rig) awaitWebhook(probed *atomic.Bool, called bool) {
	probe := r.parse(`{apiVersion: v1, kind: ConfigMap, metadata: {name: probe}}`)
	resource := probe.GroupVersionKind().GroupVersion().WithResource("configmaps")
	maps := r.Client.Resource(resource).Namespace(cluster.Namespace)
	caughtUp := func(ctx context.Context) (bool, error) {
		_, _ = maps.Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return probed.Swap(false) == called, nil
	}
	must.Succeed(r.t, wait.PollUntilContextCancel(r.ctx, 10*time.Millisecond, true, caughtUp))
}

func deny(message string) *admissionv1.AdmissionResponse {
	return &admissionv1.AdmissionResponse{Result: &metav1.Status{Code: http.StatusForbidden, Message: message}}
}

func TestPromise7AWebhookThatIsNotUpIsWaitedFor(t *testing.T) {
	r := newRig(t, newSite(1, 0, 0))
	var up atomic.Bool
	r.webhook(cluster.Hosts, func(cluster.Record) *admissionv1.AdmissionResponse {
		if !up.Load() {
			return nil
		}
		return &admissionv1.AdmissionResponse{Allowed: true}
	})
	r.guard()
	r.applyPast(obstacle{"webhook check.metal3.io, which must answer before a BareMetalHost", func() { up.Store(true) }})
}

func TestPromise2ARecordThatDoesNotReadBackStaysPaused(t *testing.T) {
	r := newRig(t, newSite(1, 0, 0))
	r.webhook(cluster.Hosts, func(cluster.Record) *admissionv1.AdmissionResponse {
		return &admissionv1.AdmissionResponse{
			Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
			Patch: []byte(`[{"op": "remove", "path": "/spec/customDeploy"}]`),
		}
	})
	r.guard()
	failsWith(t, r.apply(), "m0 doesn't read back as it was written")
}

// Like the operator's webhook, this one refuses a broken status annotation and a change that it doesn't like.
func TestPromise2ARecordThatCannotBeRepairedIsStillPaused(t *testing.T) {
	r := newRig(t, newSite(2, 0, 0))
	r.runInstaller()
	r.patch(cluster.Hosts, "m1", annotated(statusAnnotation, "{"))
	r.Hosts[0].BootMode = host.UEFISecureBoot
	r.webhook(cluster.Hosts, func(record cluster.Record) *admissionv1.AdmissionResponse {
		if record.GetAnnotations()[statusAnnotation] == "{" {
			return deny("bad annotation")
		}
		if cluster.Text(record, "spec", "bootMode") == string(host.UEFISecureBoot) {
			return deny("the BMC doesn't support secure boot")
		}
		return &admissionv1.AdmissionResponse{Allowed: true}
	})
	failsWith(t, r.apply(), "the BMC doesn't support secure boot")
	for _, h := range r.Hosts {
		equal(t, true, cluster.IsPaused(r.get(cluster.Hosts, h.Name)))
	}
}

func TestPromise5ARefusalThatQuotesASecretIsRedacted(t *testing.T) {
	r := newRig(t, newSite(1, 0, 0))
	r.webhook(cluster.Secrets, func(record cluster.Record) *admissionv1.AdmissionResponse {
		return deny(fmt.Sprintf("too weak: %s %q %s", password, password, cluster.Text(record, "data", "password")))
	})
	err := r.apply()
	failsWith(t, err, "create Secret m0-bmc-secret")
	failsWith(t, err, "too weak")
	printed := fmt.Sprintf("%v %#v %+v", err, err, r.records(t))
	encoded := base64.StdEncoding.EncodeToString([]byte("canary"))
	if strings.Contains(printed, "canary") || strings.Contains(printed, encoded) {
		t.Error(printed)
	}
}
