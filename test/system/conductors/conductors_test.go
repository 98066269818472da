//go:build system

// Package conductors_test installs hosts through a site's Ironic that has several conductors and MariaDB.
package conductors_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/chaos"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/lab/siteironic"
)

type node struct {
	UUID, Name, Conductor, Reservation string
	State                              string `json:"provision_state"`
	DriverInfo                         struct {
		Address string `json:"redfish_address"`
	} `json:"driver_info"`
}

func (n node) isFor(h *rig.Host) bool {
	_, address, _ := strings.Cut(n.DriverInfo.Address, "://")
	return strings.Contains(h.Port.Address(h.Driver), "://"+address+"/")
}

func readNodes(site *siteironic.Scaled) ([]node, error) {
	var reply struct{ Nodes []node }
	err := site.Call("GET", "/nodes/detail", nil, &reply)
	return reply.Nodes, err
}

func listNodes(r *rig.Test, site *siteironic.Scaled) []node {
	nodes, err := readNodes(site)
	r.Must(err)
	return nodes
}

// The tests share one Ironic, which takes long to start.
func TestASitesIronicWithTwoConductors(t *testing.T) {
	site := siteironic.StartScaled(t, 2)
	must.Succeed(t, site.Call("POST", "/nodes", rig.Object{"name": "the-sites", "driver": "redfish"}, nil))
	t.Run("reinstall and destroy remove only our nodes", func(t *testing.T) { testRemoval(t, site) })
	t.Run("no host is installed twice when a conductor dies", func(t *testing.T) { testConductorsDeath(t, site) })
}

func testRemoval(t *testing.T, site *siteironic.Scaled) {
	r := rig.ForTest(t, rig.Options{Hosts: rig.Hosts(1, 0)})
	master := r.Hosts[0]
	master.SetFaults(lab.Faults{HoldsInstall: true})
	flags := []string{"--ironic-url", site.URL, "--ironic-credentials", site.CredentialsFile}
	serveUntilWrite := func(count int, more ...string) []node {
		daemon := r.Serve(slices.Concat(flags, more)...)
		defer daemon.Kill()
		r.Await("a write to begin", func() bool { return len(master.History().Writes) == count })
		return slices.DeleteFunc(listNodes(r, site), func(n node) bool { return !n.isFor(master) })
	}
	first, second := serveUntilWrite(1), serveUntilWrite(2, "--reinstall")
	if len(first) != 1 || len(second) != 1 || first[0].UUID == second[0].UUID {
		t.Errorf("the host's nodes were %v, and after --reinstall %v", first, second)
	}
	r.Run(append(flags, "destroy", "--yes")...).Expect(t, 0)
	expectOnlyTheSitesNode(t, listNodes(r, site))
}

func expectOnlyTheSitesNode(t *testing.T, nodes []node) {
	t.Helper()
	if len(nodes) != 1 || !strings.Contains(nodes[0].Name, "the-sites") {
		t.Errorf("want only the site's own node left, got %v", nodes)
	}
}

func testConductorsDeath(t *testing.T, site *siteironic.Scaled) {
	hosts := rig.Hosts(3, 27)
	standstill := chaos.NewStandstill(hosts, chaos.Moments()...)
	standstill.IsDeploying = func(h *rig.Host) bool {
		if h.History().State != lab.InAgent {
			return false
		}
		nodes, err := readNodes(site)
		if err != nil {
			t.Error(err)
		}
		return slices.ContainsFunc(nodes, func(n node) bool { return n.isFor(h) && n.State == "deploying" })
	}
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	standstill.Arm()
	r.Serve("--workers", "--ironic-url", site.URL, "--ironic-credentials", site.CredentialsFile)
	r.Await("every host to reach its moment", standstill.IsReached)

	// Ironic shares the nodes out at random. Usually one of the conductors has some at every moment.
	nodes := listNodes(r, site)
	momentsOf := func(c siteironic.Conductor) []chaos.Moment {
		return standstill.MomentsOf(func(h *rig.Host) bool {
			return slices.ContainsFunc(nodes, func(n node) bool { return n.isFor(h) && n.Conductor == c.Name })
		})
	}
	victim := slices.MaxFunc(site.Conductors, func(a, b siteironic.Conductor) int {
		return len(momentsOf(a)) - len(momentsOf(b))
	})
	isLockedByVictim := func(n node) bool { return n.Reservation == victim.Name }
	if !slices.ContainsFunc(nodes, isLockedByVictim) {
		t.Fatalf("the conductor %s has locked none of %v", victim.Name, nodes)
	}
	t.Logf("killing a conductor that is %q", momentsOf(victim))
	r.Must(victim.Kill())
	standstill.ReleaseReplies()
	r.Await("the other conductor to take over", func() bool {
		return !slices.ContainsFunc(listNodes(r, site), isLockedByVictim)
	})
	standstill.ReleaseWrites()

	r.AwaitDone()
	for _, h := range hosts {
		r.ExpectInstalled(h.Name)
		if writes := h.History().Writes; len(writes) != 1 {
			t.Errorf("%s's disk was written %d times", h.Name, len(writes))
		}
	}
	expectOnlyTheSitesNode(t, listNodes(r, site))
}
