//go:build vm

package appliance

import (
	"context"
	"io"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/cluster"
	"github.com/metalstrap/metalstrap/test/lab/installer"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/lab/stock"
	"github.com/metalstrap/metalstrap/test/vm/guestimage"
)

func TestMain(m *testing.M) { installer.Main(m) }

// installSite adds an installer, and the API server that its kubeconfig leads to.
type installSite struct {
	*site
	installer *installer.Program
	api       *cluster.Cluster
}

func TestInstallIsKilledAtEachStageThenDestroyedAndInstalledAgain(t *testing.T) {
	disk, err := guestimage.Appliance(t.Context())
	must.Succeed(t, err)
	rig.Isolated(t, func(t *testing.T) {
		s := newInstallSite(t, disk)
		m0 := s.Host("m0")
		m0.SetFaults(lab.Faults{HoldsInstall: true})
		// A kill that comes late must not let the run get past the next one.
		s.installer.Hold(installer.CreateIgnition)
		s.installer.Hold(installer.InstallComplete)
		s.killAt("[1/7]")
		s.killInside(installer.CreateIgnition)
		s.killAt("[3/7]")
		s.killAt("[4/7]")
		s.killAt("m0: deploying")
		m0.SetFaults(lab.Faults{})
		s.killInside(installer.BootstrapComplete)
		s.killAt("[6/7]")
		s.killInside(installer.InstallComplete)
		t.Log(s.install().Wait().Expect(t, 0, "The cluster is ready", installer.ConsoleURL).Stdout)
		s.ExpectInstalled()
		s.install().Wait().Expect(t, 0, "nothing was changed")

		t.Log(s.run(0, "destroy", "--yes"))
		if m0.PoweredOn() {
			t.Fatal("m0 is still on")
		}
		s.Must(s.api.Reset(context.Background()))
		t.Log(s.install().Wait().Expect(t, 0, "The cluster is ready").Stdout)
		installs, left := m0.History().FinishedInstalls(), s.host.Inventory()
		if len(installs) != 2 || s.installer.Successes(installer.CreateIgnition) != 2 || len(left) > 0 {
			t.Errorf("m0 was installed %d times for two clusters, and libvirt has %q", len(installs), left)
		}
	})
}

func newInstallSite(t *testing.T, disk string) *installSite {
	s := &installSite{site: newSite(t, disk)}
	// The site's DHCP server has one lease, which the second cluster's VM gets only with the first one's MAC.
	editForSite := s.Edit
	s.Edit = func(config rig.Object) {
		editForSite(config)
		rig.Platform(config)["externalMACAddress"] = stock.ExternalMAC
	}
	s.Must(s.WriteConfig())
	installer.Clear(t, s.Dir)
	kubeconfig := filepath.Join(s.Root, "kubeconfig")
	s.api = cluster.ForTest(t, cluster.Options{}, kubeconfig)
	s.exposeAPI(kubeconfig)
	s.installer = installer.New(t, installer.Settings{
		ReleaseImage: s.Depot.ReleaseImage, Kubeconfig: kubeconfig,
		Units: []rig.Object{
			{"name": "tools.service", "enabled": true, "contents": toolsUnit},
			{"name": "NetworkManager-dispatcher.service", "mask": true},
			{"name": "systemd-hostnamed.service", "mask": true},
		},
		Files: map[string]string{
			"/etc/NetworkManager/conf.d/quiet.conf":       "[logging]\nlevel=ERR\n",
			"/etc/systemd/system/node-image-pull.service": "[Service]\nType=oneshot\nExecStart=/bin/true\n",
		},
	})
	return s
}

// exposeAPI moves the kubeconfig's server from loopback to the bridge, where the guest can reach it.
func (s *installSite) exposeAPI(kubeconfig string) {
	listener, err := net.Listen("tcp", neighbour+":0")
	s.Must(err)
	s.t.Cleanup(func() { listener.Close() })
	go func() {
		for outside, err := listener.Accept(); err == nil; outside, err = listener.Accept() {
			go relay(outside, strings.TrimPrefix(s.api.URL(), "https://"))
		}
	}()
	config, err := clientcmd.LoadFromFile(kubeconfig)
	s.Must(err)
	for _, entry := range config.Clusters {
		entry.Server, entry.TLSServerName = "https://"+listener.Addr().String(), "127.0.0.1"
	}
	s.Must(clientcmd.WriteToFile(*config, kubeconfig))
}

func relay(outside net.Conn, address string) {
	defer outside.Close()
	inside, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(inside, outside)
		inside.Close()
	}()
	_, _ = io.Copy(outside, inside)
}

func (s *installSite) install() *rig.Background {
	running := s.Start("install", "--yes", "--installer", s.installer.Path, "--emulate", "--memory=3072", "--cpus=1")
	running.Timeout = timeout
	return running
}

func (s *installSite) killAt(text string) {
	s.t.Helper()
	running := s.install()
	running.Await(text)
	running.Kill()
	s.t.Log("killed at", text)
}

func (s *installSite) killInside(command string) {
	s.t.Helper()
	s.installer.Hold(command)
	running := s.install()
	if command == installer.BootstrapComplete {
		running.Await("[5/7]")
	}
	s.installer.AwaitHeld(command)
	running.Kill()
	s.installer.Mend(command)
	s.t.Log("killed inside", command)
}
