//go:build vm

package appliance

import (
	"context"
	"encoding/json"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/libvirt"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/netns"
	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/vm/guestimage"
)

const (
	vmName = rig.InfraID + "-bootstrap"
	// neighbour is the provisioning host, the BMC and the server's agent.
	neighbour = "192.0.2.1"
	vip       = "192.0.2.5"
	leased    = "192.0.2.77"
	// fixed is bootstrapProvisioningIP, which the VM has beside its lease.
	fixed = "192.0.2.9"
	// timeout allows for emulation on a busy machine.
	timeout = 20 * time.Minute
)

type site struct {
	*rig.Test
	t     *testing.T
	host  *libvirt.Host
	began time.Time
}

func newSite(t *testing.T, disk string) *site {
	netns.Bridge(t, "baremetal", neighbour+"/24")
	s := &site{t: t, host: libvirt.Start(t, libvirt.Options{}), began: time.Now()}
	server := rig.NewHost("m0", "master", 0)
	server.Spec.BMCAddress, server.Spec.AgentAddress = neighbour+":0", neighbour+":9999"
	server.Spec.Dial = (&net.Dialer{}).DialContext
	var image string
	s.Test = rig.ForTest(t, rig.Options{
		Hosts: []*rig.Host{server}, VIP: vip,
		Env: []string{"METALSTRAP_STATUS_LISTEN=", "METALSTRAP_STREAM=", "METALSTRAP_AGENT_IMAGE="},
		Edit: func(config rig.Object) {
			platform := rig.Platform(config)
			platform["libvirtURI"], platform["bootstrapOSImage"] = s.host.URI, image
			platform["bootstrapProvisioningIP"] = fixed
		},
	})
	image = libvirt.ServeImage(t, s.Depot.Mirror, disk)
	ironic, err := guestimage.ApplianceIronicImage()
	s.Must(err)
	s.Must(s.Depot.PublishIronic(ironic, s.Depot.Registry.Host))
	s.Must(s.WriteConfig())
	s.writeBootstrapIgnition()
	s.startDHCP()
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the console:\n", s.console())
		}
	})
	return s
}

const (
	toolsUnit = `[Unit]
Before=metalstrap.service metalstrap-firewall.service
[Service]
Type=forking
TimeoutSec=infinity
ExecStart=` + guestimage.ApplianceSetup + `
[Install]
WantedBy=multi-user.target
`
	// pivotUnit is not enabled, and would end well after the daemon's start if that didn't wait for it.
	pivotUnit = `[Unit]
After=tools.service metalstrap-disk.service metalstrap-firewall.service
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -c 'sleep 5; systemctl is-active metalstrap.service | sed "s/^/` + afterPivot + `/"'
`
	afterPivot = "after the pivot, the daemon is "
)

func (s *site) writeBootstrapIgnition() {
	quickWatchdog := rig.Object{"name": "test.conf", "contents": "[Service]\nWatchdogSec=20\n"}
	quietLog := rig.Object{"source": "data:,%5Blogging%5D%0Alevel=ERR%0A"}
	text, err := json.Marshal(rig.Object{
		"ignition": rig.Object{"version": "3.2.0"},
		"systemd": rig.Object{"units": []rig.Object{
			{"name": "tools.service", "enabled": true, "contents": toolsUnit},
			{"name": "release-image-pivot.service", "contents": pivotUnit},
			{"name": "metalstrap.service", "dropins": []rig.Object{quickWatchdog}},
			// The rest only saves time in the emulator.
			{"name": "NetworkManager-dispatcher.service", "mask": true},
			{"name": "systemd-hostnamed.service", "mask": true},
		}},
		"storage": rig.Object{"files": []rig.Object{
			{"path": "/etc/NetworkManager/conf.d/quiet.conf", "contents": quietLog},
		}},
	})
	s.Must(err)
	s.Must(s.WriteFile("bootstrap.ign", string(text)))
}

func (s *site) startDHCP() {
	dnsmasq := exec.Command("dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--port=0",
		"--interface=baremetal", "--bind-interfaces", "--leasefile-ro", "--no-ping",
		"--dhcp-option=option:router", "--dhcp-range="+leased+","+leased)
	must.Start(s.t, dnsmasq)
}

// run runs a command, which must end with code, and returns all that it printed.
func (s *site) run(code int, args ...string) string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	result, err := s.Rig.Run(ctx, args...)
	if err != nil || result.ExitCode != code {
		s.t.Fatalf("%q: want exit code %d, got %v, %s", args, code, err, result)
	}
	return result.Stdout + result.Stderr
}

func (s *site) console() string { return s.Run("vm", "log", "--follow=false").Stdout }

func (s *site) await(what string, condition func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(timeout); !condition(); time.Sleep(2 * time.Second) {
		if time.Now().After(deadline) {
			s.t.Fatalf("waited %s for %s", timeout, what)
		}
	}
}

// awaitConsole waits for the nth time that a text is printed.
func (s *site) awaitConsole(text string, n int) {
	s.t.Helper()
	s.await(text, func() bool {
		console := s.run(0, "vm", "log", "--follow=false")
		for _, fatal := range []string{
			guestimage.BootFailed, "status=2/INVALIDARGUMENT", "Dependency failed", "Failed to start", "blocked: ",
			"Ironic won't start", "can't be pulled",
		} {
			if strings.Contains(console, fatal) {
				s.t.Fatalf("while waiting for %q, the console says %q", text, fatal)
			}
		}
		return strings.Count(console, text) >= n
	})
	s.t.Logf("%4.0f s: %s", time.Since(s.began).Seconds(), text)
}
