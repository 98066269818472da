//go:build system

// Package conductors_test installs hosts through a site's Ironic that has several conductors and MariaDB.
package conductors_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/lab/siteironic"
)

type node struct {
	Name, Reservation string
	State             string `json:"provision_state"`
	DriverInfo        struct {
		Address string `json:"redfish_address"`
	} `json:"driver_info"`
}

func (n node) isFor(h *rig.Host) bool {
	_, address, _ := strings.Cut(n.DriverInfo.Address, "://")
	return strings.Contains(h.Port.Address(h.Driver), "://"+address+"/")
}

func listNodes(r *rig.Test, site *siteironic.Scaled) []node {
	var reply struct{ Nodes []node }
	r.Must(site.Call("GET", "/nodes?fields=name,reservation,provision_state,driver_info", nil, &reply))
	return reply.Nodes
}

func TestNoHostIsInstalledTwiceWhenAConductorDies(t *testing.T) {
	hosts := rig.Hosts(3, 27)
	for _, h := range hosts {
		h.Spec.Timing.Install = 10 * time.Second
	}
	r := rig.ForTest(t, rig.Options{Hosts: hosts})
	site := siteironic.StartScaled(t, 2)
	r.Must(site.Call("POST", "/nodes", rig.Object{"name": "the-sites", "driver": "redfish"}, nil))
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
		return s.Phase == "done"
	})
	for _, h := range hosts {
		r.ExpectInstalled(h.Name)
	}
	if left := listNodes(r, site); len(left) != 1 || !strings.Contains(left[0].Name, "the-sites") {
		t.Errorf("want only the site's own node left, got %v", left)
	}
}
