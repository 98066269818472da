//go:build bench

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/metalstrap/metalstrap/test/bench/rounds"
	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/lab/siteironic"
)

const pollInterval = 200 * time.Millisecond

type bareNode struct {
	UUID        string
	Description string
	State       string  `json:"provision_state"`
	Reservation *string `json:"reservation"`
	Inspected   *string `json:"inspection_finished_at"`
	LastError   *string `json:"last_error"`
	Internal    struct {
		AgentURL string `json:"agent_url"`
	} `json:"driver_internal_info"`
}

// driveBare is the least that gets hosts deployed: no checks, no journal, and one shared poll every 0.2 s.
func driveBare(r *rig.Test, site *siteironic.Service) rounds.Figures {
	routes := http.NewServeMux()
	mirror := httptest.NewServer(routes)
	defer mirror.Close()
	iso := bareISO(r, "api_url = "+site.URL+"\ninspection_callback_url = "+mirror.URL+"/inventory")
	routes.HandleFunc("/agent.iso", func(w http.ResponseWriter, request *http.Request) {
		http.ServeContent(w, request, "agent.iso", time.Time{}, bytes.NewReader(iso))
	})
	routes.Handle("/inventory", relayInventory(site))
	for _, h := range r.Hosts {
		enrollBare(r, site, h, mirror.URL+"/agent.iso")
	}
	for deadline := time.Now().Add(3 * rig.Timeout); time.Now().Before(deadline); time.Sleep(pollInterval) {
		var listed struct{ Nodes []bareNode }
		const fields = "uuid,description,provision_state,reservation,inspection_finished_at,last_error,driver_internal_info"
		r.Must(site.Call("GET", "/nodes?fields="+fields, nil, &listed))
		active := 0
		var requests sync.WaitGroup
		for _, node := range listed.Nodes {
			// With no worker free, Ironic leaves an error on a node that can simply be asked again.
			if node.LastError != nil && !strings.HasPrefix(*node.LastError, "No free conductor workers") {
				r.Must(fmt.Errorf("the bare driver's node failed: %s", *node.LastError))
			} else if node.State == "active" {
				active++
			} else if request := nextBare(node); request != nil && node.Reservation == nil {
				// A refused request is made again after the next poll.
				requests.Go(func() { _ = site.Call("PUT", "/nodes/"+node.UUID+"/states/provision", request, nil) })
			}
		}
		requests.Wait()
		if active == len(r.Hosts) {
			break
		}
	}
	return rounds.Figures{}
}

// relayInventory is needed because an instant server's agent is up before Ironic has seen the power come on,
// and sends its inventory only once.
func relayInventory(site *siteironic.Service) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		inventory, _ := io.ReadAll(request.Body)
		for range 300 {
			reply, err := http.Post(site.URL+"/v1/continue_inspection", "application/json", bytes.NewReader(inventory))
			if err != nil {
				return
			}
			answer, _ := io.ReadAll(reply.Body)
			reply.Body.Close()
			if reply.StatusCode == http.StatusAccepted {
				_, _ = w.Write(answer)
				return
			}
			time.Sleep(pollInterval)
		}
	}
}

func nextBare(node bareNode) rig.Object {
	switch {
	case node.State == "enroll":
		return rig.Object{"target": "manage"}
	case node.State == "manageable" && node.Inspected == nil:
		return rig.Object{"target": "inspect"}
	case node.State == "manageable":
		return rig.Object{"target": "provide"}
	case node.State == "available" && node.Internal.AgentURL != "":
		return rig.Object{
			"target": "active", "configdrive": rig.Object{"user_data": rig.Ignition(node.Description)},
			"deploy_steps": []rig.Object{
				{"interface": "deploy", "step": "install_coreos", "priority": 80, "args": rig.Object{}},
			},
		}
	default:
		return nil
	}
}

func enrollBare(r *rig.Test, site *siteironic.Service, h *rig.Host, iso string) {
	var node bareNode
	r.Must(site.Call("POST", "/nodes", rig.Object{
		"driver": "redfish", "automated_clean": false, "description": h.Role,
		"driver_info": rig.Object{
			"redfish_address": h.Port.URL(), "redfish_system_id": h.BMC.SystemPath(), "fast_track": true, "deploy_iso": iso,
			"redfish_username": h.BMC.Options().Username, "redfish_password": h.BMC.Options().Password,
		},
		"instance_info": rig.Object{"root_device": rig.Object{"name": h.Spec.Disks[rig.HintedDisk].Name}},
	}, &node))
	r.Must(site.Call("POST", "/ports", rig.Object{"node_uuid": node.UUID, "address": h.BootMAC()}, nil))
}

// bareISO is one ISO for all hosts, whose agent calls the site's Ironic directly.
func bareISO(r *rig.Test, agentConfig string) []byte {
	iso, err := os.ReadFile(filepath.Join(r.Root, "live.iso"))
	r.Must(err)
	const fromRAM = " coreos.liveiso.fromram"
	iso = bytes.ReplaceAll(iso,
		[]byte(coreos.DefaultArguments+"\n"+strings.Repeat("#", len(fromRAM))), []byte(coreos.DefaultArguments+fromRAM+"\n"))

	repository := r.Depot.AgentImage[:strings.LastIndex(r.Depot.AgentImage, ":")]
	unit := "[Service]\nExecStart=podman run --tls-verify=false " +
		"--mount type=bind,src=/etc/agent.conf,dst=/etc/ironic-python-agent/ignition.conf " +
		repository + "@" + r.Depot.AgentDigest + "\n[Install]\nWantedBy=multi-user.target\n"
	ignition, err := json.Marshal(rig.Object{
		"ignition": rig.Object{"version": "3.2.0"},
		"storage": rig.Object{"files": []rig.Object{
			{"path": "/etc/agent.conf", "contents": rig.Object{"source": "data:," + url.PathEscape(agentConfig)}},
		}},
		"systemd": rig.Object{"units": []rig.Object{{"name": "agent.service", "enabled": true, "contents": unit}}},
	})
	r.Must(err)
	area, err := coreos.OpenFile(bytes.NewReader(iso), "images/ignition.img")
	r.Must(err)
	_, offset, _ := area.Outer()
	copy(iso[offset:], archiveOf("config.ign", ignition))
	return iso
}

func archiveOf(name string, content []byte) []byte {
	var archive bytes.Buffer
	member := func(name string, content []byte) {
		fmt.Fprintf(&archive, "070701%08x%08x%032x%08x%032x%08x%08x%s\x00",
			1, 0o100600, 0, len(content), 0, len(name)+1, 0, name)
		archive.Write(make([]byte, -archive.Len()&3))
		archive.Write(content)
		archive.Write(make([]byte, -archive.Len()&3))
	}
	member(name, content)
	member("TRAILER!!!", nil)
	return depot.Gzip(archive.Bytes())
}
