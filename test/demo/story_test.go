package main

import (
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/rig"
)

func TestOnlyStatesThatLastAreTold(t *testing.T) {
	var out strings.Builder
	start := time.Now()
	s := newStory(&out, start)
	for _, seen := range []struct {
		at                        time.Duration
		daemon, phase, waitingFor string
	}{
		{0, "fetching", "pending", "the BMC"},
		{100, "provisioning", "inspecting", "the agent"},
		{2000, "provisioning", "inspecting", "Ironic"},
		{2100, "provisioning", "inspecting", "the agent"},
		{4000, "provisioning", "deployed", "the other hosts"},
		{6000, "done", "deployed", ""},
	} {
		hosts := []rig.HostStatus{{Name: "m0", Phase: seen.phase, WaitingFor: seen.waitingFor}}
		s.see(rig.Status{Phase: seen.daemon, Hosts: hosts}, start.Add(seen.at*time.Millisecond))
	}
	s.flush()
	const want = `  0.1 s  m0      inspecting   waiting for the agent
  4.0 s  m0      deployed
  6.0 s  daemon  done
`
	if out.String() != want {
		t.Errorf("got:\n%swant:\n%s", out.String(), want)
	}
}
