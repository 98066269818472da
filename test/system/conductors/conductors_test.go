//go:build system

// Package conductors_test installs hosts through a site's Ironic that has several conductors and MariaDB.
package conductors_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/lab/siteironic"
)

type node struct {
	UUID, Name, Reservation string
	State                   string `json:"provision_state"`
	DriverInfo              struct {
		Address string `json:"redfish_address"`
	} `json:"driver_info"`
}

func (n node) isFor(h *rig.Host) bool {
	_, address, _ := strings.Cut(n.DriverInfo.Address, "://")
	return strings.Contains(h.Port.Address(h.Driver), "://"+address+"/")
}

func listNodes(r *rig.Test, site *siteironic.Scaled) []node {
	var reply struct{ Nodes []node }
	r.Must(site.Call("GET", "/nodes?fields=uuid,name,reservation,provision_state,driver_info", nil, &reply))
	return reply.Nodes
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
	for _, h := range hosts {
		h.Spec.Timing.Install = 10 * time.Second
	}
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	// A worker whose install is in doubt is given up once the control plane is done, before anybody could be asked.
	lastMaster := hosts[2]
	lastMaster.SetFaults(lab.Faults{HoldsInstall: true})
	r.Serve("--workers", "--ironic-url", site.URL, "--ironic-credentials", site.CredentialsFile)

	// This is the worst moment: Ironic will call the install failed, though the disk is written.
	var victim string
	r.Await("a conductor to hold a node whose disk is written", func() bool {
		written := slices.DeleteFunc(slices.Clone(hosts), func(h *rig.Host) bool {
			return len(h.History().FinishedInstalls()) == 0
		})
		if len(written) == 0 {
			return false
		}
		for _, n := range listNodes(r, site) {
			if n.State == "deploying" && n.Reservation != "" && slices.ContainsFunc(written, n.isFor) {
				victim = n.Reservation
			}
		}
		return victim != ""
	})
	for _, conductor := range site.Conductors {
		if conductor.Name == victim {
			r.Must(conductor.Kill())
		}
	}

	r.AwaitStatus("the daemon to be done", func(s rig.Status) bool {
		for _, h := range s.Hosts {
			if h.Phase != "blocked" {
				continue
			}
			// Only a deployment that was cut off at its very end leaves Ironic with nothing to go by.
			server := r.Host(h.Name)
			server.AwaitBoot()
			if server.History().State != lab.Installed {
				t.Fatalf("%s is blocked: %s", h.Name, h.Error)
			}
			t.Log(r.Run("retry", h.Name, "--installed"))
		}
		isUnfinished := func(h rig.HostStatus) bool { return h.Name != lastMaster.Name && h.Phase != "deployed" }
		if !slices.ContainsFunc(s.Hosts, isUnfinished) {
			lastMaster.SetFaults(lab.Faults{})
		}
		return s.Phase == "done"
	})
	for _, h := range hosts {
		r.ExpectInstalled(h.Name)
	}
	expectOnlyTheSitesNode(t, listNodes(r, site))
}
