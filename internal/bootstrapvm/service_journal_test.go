package bootstrapvm

import (
	"path/filepath"
	"testing"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/journal"
)

func TestTheVMRepeatsNoInstallOfThisMachinesService(t *testing.T) {
	state := func(cluster string, stage host.Stage) journal.State {
		return journal.State{Cluster: journal.Cluster{Name: cluster}, Hosts: map[string]journal.Entry{"mac": {Record: host.Record{Stage: stage}}}}
	}
	empty := journal.State{Cluster: journal.Cluster{Name: "demo"}}
	for i, test := range []struct {
		ours, service journal.State
		refused       bool
	}{
		{empty, state("demo", host.Deployed), true},
		{state("demo", host.Preparing), state("demo", host.Installing), true},
		{state("demo", host.Deployed), state("demo", host.Installing), false},
		{empty, state("demo", host.Preparing), false},
		{empty, state("other", host.Deployed), false},
	} {
		path := filepath.Join(t.TempDir(), journal.FileName)
		if err := test.service.Write(path); err != nil {
			t.Fatal(err)
		}
		if err := checkNotBehind(test.ours, path); (err != nil) != test.refused {
			t.Errorf("case %d: got %v", i, err)
		}
	}
}
