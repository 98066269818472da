package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestStatusWithoutADaemonSaysSoAndCreatesNothing(t *testing.T) {
	t.Parallel()
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 0)})
	expectCommand(t, r, 1, "status", "no daemon answers at "+r.StatusURL(), "metalstrap serve")
	expectCommand(t, r, 1, "status --wait --timeout 1s", "--timeout 1s has passed")
	expectCommand(t, r, 1, fmt.Sprint("status --wait --remote 127.0.0.1:", r.Ports.Spare), "status-token", "--state-dir")
	expectCommand(t, r, 2, "status --status-listen "+r.StatusURL(), "is not an address and a port")
	expectCommand(t, r, 1, "status --status-listen "+r.Depot.Registry.Host, r.Depot.Registry.Host)
	expectCommand(t, r, 1, "retry m0", "no daemon answers")
	expectCommand(t, r, 1, "gather -o bundle.tar.gz", "there is nothing to gather")
	for _, path := range []string{r.StateDir, r.Root + "/bundle.tar.gz"} {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s was created", path)
		}
	}
}

func TestStatusWaitsForADaemonThatComesRestartsAndEnds(t *testing.T) {
	t.Parallel()
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 1)})
	wait := r.Command(t.Context(), "status", "--wait", "--timeout", (2 * rig.Timeout).String())
	pipe, err := wait.StdoutPipe()
	r.Must(err)
	wait.Stderr = wait.Stdout
	r.Must(wait.Start())
	output := bufio.NewReader(pipe)
	readUntil := func(part string) {
		t.Helper()
		for line := ""; !strings.Contains(line, part); {
			if line, err = output.ReadString('\n'); err != nil {
				t.Fatalf("status --wait ended before it said %q", part)
			}
		}
	}

	readUntil("Waiting: no daemon answers")
	first := r.Serve()
	readUntil(" lab.test: ")
	first.Stop()
	readUntil("Waiting: no daemon answers")
	if code := r.ServeToEnd(); code != 0 {
		t.Fatalf("serve exited with %d", code)
	}
	rest, _ := io.ReadAll(output)
	if err := wait.Wait(); err != nil || strings.Count(string(rest), "m0: reached install-finished\n") != 1 ||
		!strings.Contains(string(rest), "lab.test: done, 1 of 1 hosts installed, 1 left to the cluster\n") {
		t.Errorf("status --wait: %v\n%s", err, rest)
	}

	var last rig.Status
	r.Must(json.Unmarshal([]byte(expectCommand(t, r, 1, "status --json", "It ended at").Stdout), &last))
	if last.Phase != "done" || !strings.Contains(last.Host("m0").JSON, `"disk": "/dev/sdb"`) {
		t.Errorf("the last status is %+v", last)
	}
}
