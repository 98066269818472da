package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// masters describes one healthy master for each name. Tests put many cases into one run, as each run starts an Ironic.
func masters(names ...string) (hosts []*rig.Host, named map[string]*rig.Host) {
	named = map[string]*rig.Host{}
	for i, name := range names {
		named[name] = rig.NewHost(name, "master", i)
		hosts = append(hosts, named[name])
	}
	return hosts, named
}

func awaitSettled(r *rig.Test) rig.Status {
	return r.AwaitStatus("every host to be deployed or blocked", func(s rig.Status) bool {
		return !slices.ContainsFunc(s.Hosts, func(h rig.HostStatus) bool {
			return h.Phase != "deployed" && h.Phase != "blocked"
		})
	})
}

func expectBlocked(t *testing.T, h rig.HostStatus, words ...string) {
	t.Helper()
	for _, word := range words {
		if h.Phase != "blocked" || !strings.Contains(h.Error, word) {
			t.Errorf("want %s blocked with %q; it is %s: %s", h.Name, word, h.Phase, h.Error)
		}
	}
}

func expectNoDiskWrite(t *testing.T, h *rig.Host) {
	t.Helper()
	if writes := h.History().Writes; len(writes) > 0 {
		t.Errorf("%s was written to: %+v", h.Name, writes)
	}
}

func expectAgentBoots(t *testing.T, h *rig.Host, want int) {
	t.Helper()
	if got := h.History().LiveBoots(); got != want {
		t.Errorf("%s booted the agent %d times, want %d", h.Name, got, want)
	}
}

func hasStartedInstall(h *rig.Host) func() bool {
	return func() bool {
		return slices.ContainsFunc(h.History().Writes, func(w lab.DiskWrite) bool { return w.Kind == lab.Install })
	}
}
