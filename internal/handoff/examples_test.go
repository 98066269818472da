package handoff_test

import (
	"path/filepath"
	"testing"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

// No controller runs in the lab's cluster, so nothing connects to the BMCs that the examples name.
func TestTheClusterAcceptsTheRecordsOfEachExampleConfig(t *testing.T) {
	paths, err := filepath.Glob("../../config/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no example configs: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			cfg, problems := installconfig.Parse([]byte(must.Read(t, path)))
			must.Succeed(t, problems.Err())
			r := newRig(t, &site{Config: cfg, inventories: map[host.ID]*host.Inventory{}})
			for i, h := range cfg.Hosts {
				cfg.Hosts[i].ID = host.ID(h.Name)
			}
			for _, h := range cfg.ControlPlane() {
				r.inventories[h.ID] = &host.Inventory{NICs: []host.NIC{{MAC: h.BootMAC}}}
			}
			r.guard()
			must.Succeed(t, r.apply())
			r.checkHandedOff()
		})
	}
}
