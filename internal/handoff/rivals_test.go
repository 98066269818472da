package handoff_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

// Whoever else writes to a host just before one of our writes, we never release a version that we haven't checked.
func TestPromise2AHostChangedBehindOurBackIsCheckedAgain(t *testing.T) {
	const hostWrites = 4 // pause, repair, status, unpause
	for _, rival := range []shape{
		{name: "spec", change: "spec: {customDeploy: {method: other}, online: false}"},
		{name: "status", status: operatorsStatus("inspecting", ""), stops: `state "inspecting"`},
	} {
		for at := 1; at <= hostWrites; at++ {
			t.Run(fmt.Sprintf("%s before write %d", rival.name, at), func(t *testing.T) {
				r := newRig(t, newSite(1, 0, 0))
				r.plant(shape{harm: "reinstall"})
				r.beforeHostWrite(at, func() error {
					if rival.status != "" {
						return r.tryPatch(cluster.Hosts, "m0", rival.status, "status")
					}
					return r.tryPatch(cluster.Hosts, "m0", rival.change)
				})
				if at > 1 { // or the rival's own version is the harmful one
					r.guard()
				}
				if err := r.apply(); rival.stops != "" {
					failsWith(t, err, rival.stops)
					equal(t, true, cluster.IsPaused(r.get(cluster.Hosts, "m0")))
				} else {
					must.Succeed(t, err)
					r.checkHandedOff()
				}
			})
		}
	}
}

func (r *rig) beforeHostWrite(nth int, act func() error) {
	var mu sync.Mutex
	r.SetHooks(cluster.Hooks{Before: func(request cluster.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		if strings.Contains(request.Path, string(cluster.Hosts)) {
			nth--
			if nth == 0 {
				equal(r.t, nil, act())
			}
		}
		return false
	}})
}

func TestPromise2TheInstallerCreatingAHostAtTheSameMomentIsHarmless(t *testing.T) {
	r := newRig(t, newSite(1, 0, 0))
	record := r.installersHost(r.Hosts[0])
	r.beforeHostWrite(1, func() error {
		_, err := r.Resource(cluster.Hosts).Create(r.ctx, record, metav1.CreateOptions{})
		return err
	})
	must.Succeed(t, r.apply())
	r.checkHandedOff()
}
