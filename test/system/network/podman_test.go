//go:build system

package network

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/depot"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/netns"
	"github.com/metalstrap/metalstrap/test/lab/podman"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// deadRegistry is where the release says that its images are. Nothing listens there.
const deadRegistry = "127.0.0.1:1"

// podmanSite is a machine like the bootstrap VM: it has podman, and no Ironic, dnsmasq or iPXE.
type podmanSite struct {
	*rig.Test
	t      *testing.T
	podman *podman.Podman
}

func TestIronicDnsmasqAndIPXEComeFromTheReleasesImageUnderPodman(t *testing.T) {
	t.Parallel()
	rig.Isolated(t, func(t *testing.T) {
		netns.Hide(t, "/usr/sbin/dnsmasq", "/usr/lib/ipxe", "/usr/share/ipxe", "/tftpboot")
		s := newSite(t, "Managed", provisioningV4(), machineV4())
		s.takeVIPs()
		s.add("m0", "redfish-virtualmedia")
		s.add("m1", "redfish")
		last := s.add("m2", "redfish-virtualmedia")
		engine := podman.New(t)
		p := &podmanSite{Test: s.rig(), t: t, podman: engine}
		p.Must(p.Depot.PublishIronic(podman.IronicImage(t), deadRegistry))
		p.Env = append(engine.Env(), "METALSTRAP_RELEASE_IMAGE="+p.Depot.ReleaseImage)

		last.SetFaults(lab.Faults{HoldsInstall: true})
		p.findNoImageWithoutTheMirror()
		p.useMirror()
		p.awaitPull()
		p.AwaitHost("m0", "deployed")
		p.AwaitHost("m1", "deployed")
		p.Await("m2's install", func() bool { return len(last.History().Writes) > 0 })
		must.Contain(t, s.firmware["m1"].Leases()[0].BootURL, ".efi")

		p.killContainer("metalstrap-dnsmasq")
		p.killContainer("metalstrap-ironic")
		p.killDaemonAndItsPodmans()
		p.Depot.SwitchOff()
		p.Serve()
		last.SetFaults(lab.Faults{})
		p.AwaitDone()
		p.ExpectInstalled("m0", "m1")
		last.AwaitBoot()
		if state := last.History().State; state != lab.Installed {
			t.Errorf("m2 is %s", state)
		}
		if containers, children := engine.Containers(), p.Children(); len(containers) > 0 || len(children) > 0 {
			t.Errorf("after the hand-off, the containers %q and the programs %v are left", containers, children)
		}
		mustGetNoLease(t, s.firmware["m1"].NIC)
		must.Contain(t, must.Read(t, filepath.Join(p.StateDir, "ironic.log")), "ironic.conductor")
	})
}

func (p *podmanSite) findNoImageWithoutTheMirror() {
	p.Run("preflight", "--json").Expect(p.t, 1, `"ironic-image-unavailable"`, deadRegistry)
	p.Serve()
	p.AwaitStatus("the failed pull to be named", func(status rig.Status) bool {
		return strings.Contains(status.JSON, "Ironic's image to be pulled") && strings.Contains(status.JSON, deadRegistry)
	})
	p.Daemon().Stop()
}

func (p *podmanSite) useMirror() {
	describe := p.Edit
	p.Edit = func(config rig.Object) {
		describe(config)
		config["imageDigestSources"] = []rig.Object{{"source": deadRegistry, "mirrors": []string{p.Depot.Registry.Host}}}
	}
	p.Must(p.WriteConfig())
	p.Run("preflight").Expect(p.t, 0, "Ironic image is cached, or can be pulled")
}

// awaitPull has the registry fail at first. The agent's image is cached by now, so the faults meet Ironic's.
func (p *podmanSite) awaitPull() {
	p.Run("images", "fetch", "--only", "agent").Expect(p.t, 0)
	p.Depot.Registry.Inject(depot.Fault{Status: http.StatusBadGateway}, depot.Fault{Status: http.StatusBadGateway})
	p.Serve()
	p.AwaitStatus("the image among the downloads", func(status rig.Status) bool {
		for _, image := range status.Images {
			if image.Name == "ironic" && image.Bytes == image.TotalBytes {
				return true
			}
		}
		return false
	})
}

func (p *podmanSite) killContainer(name string) {
	killed := p.podman.Running(name)
	p.podman.Run("kill", killed)
	p.Await(name+" to be back", func() bool {
		running := p.podman.Running(name)
		return running != "" && running != killed
	})
}

// killDaemonAndItsPodmans leaves the containers running with nobody attached, which only their records lead to.
func (p *podmanSite) killDaemonAndItsPodmans() {
	p.Await("Ironic to be ready", func() bool {
		code, _, _ := p.Get("/readyz")
		return code == http.StatusOK
	})
	daemon, err := os.FindProcess(p.Daemon().PID())
	p.Must(err)
	// The daemon is stopped first, so that it can't replace what is killed.
	p.Must(daemon.Signal(syscall.SIGSTOP))
	for pid, line := range p.Children() {
		if strings.HasPrefix(line, "podman run") {
			p.Must(syscall.Kill(pid, syscall.SIGKILL))
		}
	}
	p.Daemon().Kill()
	if left := p.podman.Containers(); len(left) != 2 {
		p.t.Fatalf("the containers are %q, and the test needs Ironic's and dnsmasq's left over", left)
	}
}
