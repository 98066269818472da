//go:build system

package page

import (
	"bytes"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/component"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func TestMetricsPassPromtool(t *testing.T) {
	scene := crowd()
	scene.Hosts[0].Name = "quote\" backslash\\ newline\n"
	reply, err := http.Get(newStage(t, scene).URL + "/metrics")
	must.Succeed(t, err)
	defer reply.Body.Close()
	metrics, err := io.ReadAll(reply.Body)
	must.Succeed(t, err)

	check := exec.Command(component.Unpacked(t, "promtool", "prometheus"), "check", "metrics")
	check.Stdin = bytes.NewReader(metrics)
	must.Output(t, check)
	if series := strings.Count(string(metrics), "\nmetalstrap_"); series > 6*len(scene.Hosts) {
		t.Errorf("%d hosts have %d series", len(scene.Hosts), series)
	}
	for _, want := range []string{
		`metalstrap_phase{phase="provisioning"} 1`,
		`metalstrap_hosts{phase="blocked"} 0`,
		`metalstrap_hosts{phase="deployed"} 1`,
		`metalstrap_workers{phase="blocked"} 1`,
		`metalstrap_workers{phase="left"} 1`,
		`metalstrap_hosts{phase="cleaning"} 0`,
		`metalstrap_host_info{host="worker-217",phase="blocked",role="worker"} 1`,
		`metalstrap_host_needs_attention{host="worker-42"} 1`,
		`metalstrap_host_needs_attention{host="worker-43"} 0`,
		`metalstrap_host_milestone_timestamp_seconds{host="master-1",milestone="powered-on"} 1.799746285e+09`,
		`metalstrap_host_read_bytes{host="master-1",milestone="image-read"} 1.17440512e+08`,
	} {
		if !strings.Contains(string(metrics), want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
}
