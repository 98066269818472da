package handoff_test

import (
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/metalstrap/metalstrap/internal/handoff"
	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/component"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

const timeout = 3 * time.Minute

// common is the one API server that the tests take turns on. The first to need it starts it.
var common *cluster.Cluster

func TestMain(m *testing.M) {
	code := m.Run()
	if common != nil {
		if err := common.Stop(); err != nil {
			log.Print(err)
		}
	}
	os.Exit(code)
}

// rig is a cluster and a site to hand to it.
type rig struct {
	*cluster.Cluster
	*site
	t          testing.TB
	ctx        context.Context
	kubeconfig string
}

func newRig(t testing.TB, s *site) *rig {
	t.Helper()
	if common == nil {
		var err error
		common, err = cluster.Start(t.Context(), cluster.Options{})
		must.Succeed(t, err)
	}
	must.Succeed(t, common.Reset(t.Context()))
	return rigOn(t, common, s)
}

func rigOn(t testing.TB, c *cluster.Cluster, s *site) *rig {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	t.Cleanup(cancel)
	r := &rig{Cluster: c, site: s, t: t, ctx: ctx, kubeconfig: filepath.Join(t.TempDir(), "the admin's kubeconfig")}
	must.Succeed(t, c.WriteKubeconfig(r.kubeconfig))
	return r
}

// guard fails the test if a harmful version of a host is written from now on.
func (r *rig) guard() {
	guard, err := r.Guard(r.ctx, "")
	must.Succeed(r.t, err)
	r.t.Cleanup(func() { must.Succeed(r.t, guard.Stop()) })
}

func (r *rig) apply() error { return r.records(r.t).Apply(r.ctx, r.kubeconfig, handoff.Progress{}) }

// obstacle is something that the hand-off must say it waits for, and how to remove it.
type obstacle struct {
	named  string
	remove func()
}

// applyPast runs a hand-off that must name each obstacle in turn, and then finish.
func (r *rig) applyPast(obstacles ...obstacle) {
	r.t.Helper()
	var said []string
	err := r.records(r.t).Apply(r.ctx, r.kubeconfig, handoff.Progress{Waiting: func(what string) {
		said = append(said, what)
		if len(obstacles) > 0 && strings.Contains(what, obstacles[0].named) {
			obstacles[0].remove()
			obstacles = obstacles[1:]
		}
	}})
	if err != nil || len(obstacles) > 0 {
		r.t.Fatalf("ended with %v and %d obstacles unnamed, after waiting for %q", err, len(obstacles), said)
	}
	r.checkHandedOff()
}

// writes collects the changing requests from now on.
func (r *rig) writes() func() []string {
	var mu sync.Mutex
	var seen []string
	r.SetHooks(cluster.Hooks{Before: func(request cluster.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		path := request.Path[strings.Index(request.Path, "/v1")+1:]
		_, path, _ = strings.Cut(strings.Replace(path, "/namespaces/"+cluster.Namespace, "", 1), "/")
		seen = append(seen, request.Method+" "+path)
		return false
	}})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return seen
	}
}

func (r *rig) parse(document string) *cluster.Record {
	record := &cluster.Record{}
	must.Succeed(r.t, yaml.Unmarshal([]byte(document), record))
	return record
}

func (r *rig) create(kind cluster.Kind, record *cluster.Record) {
	r.t.Helper()
	_, err := r.Resource(kind).Create(r.ctx, record, metav1.CreateOptions{})
	must.Succeed(r.t, err)
}

// patch merges YAML into a record.
func (r *rig) patch(kind cluster.Kind, name, change string, subresource ...string) {
	r.t.Helper()
	must.Succeed(r.t, r.tryPatch(kind, name, change, subresource...))
}

func (r *rig) tryPatch(kind cluster.Kind, name, change string, subresource ...string) error {
	body, err := yaml.YAMLToJSON([]byte(change))
	if err == nil {
		_, err = r.Resource(kind).Patch(r.ctx, name, types.MergePatchType, body, metav1.PatchOptions{}, subresource...)
	}
	return err
}

func (r *rig) get(kind cluster.Kind, name string) cluster.Record {
	r.t.Helper()
	record, err := r.Resource(kind).Get(r.ctx, name, metav1.GetOptions{})
	must.Succeed(r.t, err)
	return *record
}

func (r *rig) kubectl(args ...string) {
	r.t.Helper()
	_, err := r.Kubectl(r.ctx, append([]string{"-n", cluster.Namespace}, args...)...)
	must.Succeed(r.t, err)
}

// followAdvice runs, in a shell, the command that an error ends with.
func (r *rig) followAdvice(advice error) {
	r.t.Helper()
	failsWith(r.t, advice, ": kubectl ")
	_, command, _ := strings.Cut(advice.Error(), ": kubectl ")
	bin, err := component.KubernetesBin()
	must.Succeed(r.t, err)
	shell := exec.CommandContext(r.ctx, "sh", "-c", "kubectl "+command)
	shell.Env = []string{"PATH=" + bin, "HOME=" + r.t.TempDir()}
	must.Output(r.t, shell)
}

func (r *rig) versions() map[string]string {
	versions, err := r.Versions(r.ctx)
	must.Succeed(r.t, err)
	return versions
}

// checkHandedOff checks the end state that the installer waits for.
func (r *rig) checkHandedOff() {
	r.t.Helper()
	versions := r.versions()
	wanted := []string{"machinesets/" + infraID + "-worker-0", "provisionings/provisioning-configuration"}
	for _, h := range r.Hosts {
		wanted = append(wanted, "secrets/"+h.Name+"-bmc-secret")
		record := r.get(cluster.Hosts, h.Name)
		if cluster.IsPaused(record) {
			r.t.Errorf("%s is still paused", h.Name)
		}
		if h.Install {
			machine := infraID + "-worker-" + h.Name
			if h.IsControlPlane() {
				machine = h.MachineName(infraID)
			}
			wanted = append(wanted, "machines/"+machine)
			equal(r.t, "", cluster.Harm(record))
			equal(r.t, machine, cluster.Text(record, "spec", "consumerRef", "name"))
		}
	}
	for _, name := range wanted {
		if versions[name] == "" {
			r.t.Errorf("%s is missing", name)
		}
	}
}

func equal(t testing.TB, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func failsWith(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("want an error with %q, got: %v", want, err)
	}
}
