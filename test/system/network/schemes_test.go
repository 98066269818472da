//go:build system

package network

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/component"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/netns"
)

func TestIronicValidatesANodeOfEverySchemeAndBootMode(t *testing.T) {
	t.Parallel()
	netns.Run(t, func(t *testing.T) {
		service, client := startIronic(t)
		server, err := lab.Start(lab.NewSpec("m0", 0))
		must.Succeed(t, err)
		defer server.Close()
		count := 0
		for scheme, want := range map[string]string{
			"ipmi":                 "ipmi ipxe ipmitool",
			"libvirt":              "ipmi ipxe ipmitool",
			"redfish":              "redfish ipxe redfish",
			"ilo5-redfish":         "redfish ipxe redfish",
			"redfish-virtualmedia": "redfish redfish-virtual-media redfish",
			"ilo5-virtualmedia":    "redfish redfish-virtual-media redfish",
			"redfish-uefihttp":     "redfish redfish-https redfish",
			"idrac-redfish":        "idrac ipxe idrac-redfish",
			"idrac-virtualmedia":   "idrac idrac-redfish-virtual-media idrac-redfish",
		} {
			address, modes := server.Port.Address(scheme), []host.BootMode{host.UEFI, host.Legacy, host.UEFISecureBoot}
			if strings.HasPrefix(want, "ipmi") {
				address, modes = scheme+"://127.0.0.1:6230", modes[:2]
			}
			for _, mode := range modes {
				count++
				id := enroll(t, service, client, address, mode, fmt.Sprintf("52:54:00:00:01:%02x", count))
				if got := describeNode(t, service.Endpoint(), id); got != want+" "+capabilitiesOf(mode) {
					t.Errorf("%s in %s: got %s", scheme, mode, got)
				}
			}
		}
	})
}

func capabilitiesOf(mode host.BootMode) string {
	return map[host.BootMode]string{
		host.UEFI: "boot_mode:uefi", host.Legacy: "boot_mode:bios", host.UEFISecureBoot: "boot_mode:uefi,secure_boot:true",
	}[mode]
}

func startIronic(t *testing.T) (*ironic.Service, *ironic.Client) {
	bin, err := component.IronicBin()
	must.Succeed(t, err)
	// This process runs this one test, so its PATH is the test's own.
	_ = os.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	launcher, err := ironic.FindLauncher()
	must.Succeed(t, err)
	dir := t.TempDir()
	service, err := ironic.NewService(ironic.Settings{
		Dir: filepath.Join(dir, "ironic"), AgentLogs: filepath.Join(dir, "logs"),
		PublicURL: "https://127.0.0.1:6385", MediaURL: "http://127.0.0.1:6180",
	})
	must.Succeed(t, err)
	ctx, stop := context.WithCancelCause(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- service.Run(ctx, launcher, t.Output(), zap.NewNop()) }()
	t.Cleanup(func() {
		stop(ironic.ErrNoLongerNeeded)
		<-ended
	})
	client := ironic.NewClient(service.Endpoint(), "schemes")
	must.Await(t, "Ironic's start", func() bool { return client.Ready(ctx) == nil })
	return service, client
}

// enroll makes the node and its port as the daemon does, and returns its ID.
func enroll(
	t *testing.T, service *ironic.Service, client *ironic.Client, text string, mode host.BootMode, mac string,
) string {
	address, err := bmc.ParseAddress(text)
	must.Succeed(t, err)
	const images = "http://127.0.0.1:6180/images/"
	err = client.Enroll(t.Context(), ironic.Enrollment{
		Host: host.Host{
			ID: host.ID(mac), Name: "m0", BootMAC: mac, BootMode: mode, Architecture: "x86_64",
			BMC: bmc.Access{Address: address, Username: "admin", Password: secret.New("password")},
		},
		Boot: service.Localize(ironic.Boot{
			ISO: images + "m0.iso", Kernel: images + "kernel", Initramfs: images + "initramfs",
		}),
	})
	if err != nil {
		t.Fatalf("%s in %s: %v", text, mode, err)
	}
	nodes, err := client.Nodes(t.Context())
	must.Succeed(t, err)
	port := fmt.Sprintf(`{"node_uuid": %q, "address": %q}`, nodes[host.ID(mac)].ID, mac)
	call(t, service.Endpoint(), "/v1/ports", port, new(any))
	return nodes[host.ID(mac)].ID
}

// describeNode gives a node's driver, interfaces and capabilities, and whatever Ironic objects to.
func describeNode(t *testing.T, endpoint ironic.Endpoint, id string) string {
	var node struct {
		Driver     string
		Boot       string `json:"boot_interface"`
		Power      string `json:"power_interface"`
		Properties struct{ Capabilities string }
	}
	call(t, endpoint, "/v1/nodes/"+id, "", &node)
	var verdicts map[string]struct {
		Result bool
		Reason string
	}
	call(t, endpoint, "/v1/nodes/"+id+"/validate", "", &verdicts)
	words := []string{node.Driver, node.Boot, node.Power, node.Properties.Capabilities}
	for _, name := range []string{"boot", "deploy", "inspect", "management", "network", "power"} {
		if !verdicts[name].Result {
			words = append(words, "but "+name+" is invalid: "+verdicts[name].Reason)
		}
	}
	return strings.Join(words, " ")
}

// call sends a GET, or a POST if there is a body.
func call(t *testing.T, endpoint ironic.Endpoint, path, body string, result any) {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, _ := http.NewRequestWithContext(t.Context(), method, endpoint.URL.String()+path, strings.NewReader(body))
	request.SetBasicAuth(endpoint.Username, endpoint.Password.Reveal())
	request.Header.Set("X-OpenStack-Ironic-API-Version", "1.89")
	request.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(request)
	must.Succeed(t, err)
	defer reply.Body.Close()
	if err := json.NewDecoder(reply.Body).Decode(result); err != nil || reply.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %s, %v", method, path, reply.Status, err)
	}
}
