//go:build system

package vm

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/metalstrap/metalstrap/test/lab/firstboot"
	"github.com/metalstrap/metalstrap/test/lab/libvirt"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/netns"
	"github.com/metalstrap/metalstrap/test/lab/rig"
	"github.com/metalstrap/metalstrap/test/lab/stock"
)

const externalMAC = "52:54:00:aa:00:01"

// One libvirtd serves all the steps, as it takes seconds to start. Each leaves it as it was.
func TestCreateAndDestroy(t *testing.T) {
	t.Parallel()
	rig.Isolated(t, func(t *testing.T) {
		s := newSite(t, "192.0.2.5", libvirt.Options{SSH: true})
		s.configure(rig.Object{
			"provisioningNetwork": "Managed", "provisioningNetworkCIDR": "198.51.100.0/24", "externalMACAddress": externalMAC,
		})
		for _, step := range []func(){
			s.missingBridgeIsNamedFirst, s.expiredCertificatesGetNoVM, s.namesakeIsLeftAlone, s.failedStartLosesNoJournal,
			s.wholeLife, s.foreignVolumeStays, s.workersFlagReachesTheMachine, s.overSSH,
		} {
			step()
			s.expectNothingOfOurs()
		}
	})
}

func (s *site) missingBridgeIsNamedFirst() {
	s.expect(2, s.create(), `no bridge "provisioning"`, "platform.baremetal.provisioningBridge", "baremetal")
	if requests := s.Depot.Requests(); requests > 0 {
		s.t.Errorf("%d requests for images came before the check", requests)
	}
	s.expect(0, destroy(), "nothing to remove")
	s.expect(2, destroy("--dir", s.t.TempDir()), "not an install directory")
	netns.Bridge(s.t, "provisioning")
}

func (s *site) expiredCertificatesGetNoVM() {
	old := stock.NewCertificates(time.Now().Add(-25 * time.Hour))
	s.Must(s.WriteFile("bootstrap.ign", stock.Ignition(stock.Options{Certificates: old})))
	s.expect(2, s.create(), "kubelet-signer.crt expired")
	s.Must(os.Remove(filepath.Join(s.Dir, "bootstrap.ign")))
}

func (s *site) namesakeIsLeftAlone() {
	domain, pool := s.addNeighbour(vmName, "/var/lib/stock")
	s.expect(2, s.create(), "a domain "+vmName+" that was not made from this install directory")
	s.expect(0, destroy("--force"), "nothing to remove")
	s.Must(s.host.DomainUndefine(domain))
	s.expect(2, s.create(), "a pool "+vmName)
	s.Must(s.host.StoragePoolDestroy(pool))
	s.Must(s.host.StoragePoolUndefine(pool))
}

func (s *site) failedStartLosesNoJournal() {
	s.expect(1, s.create("--pool-dir=/proc/none"), "/proc/none")
	s.expect(1, s.create("--cpus=5000"), "CPUs")
	s.expect(1, []string{"vm", "status"}, "not defined")
	s.expect(0, destroy(), "Removed")
}

func (s *site) wholeLife() {
	s.expect(0, s.create(), "has started")
	first := s.domain()
	s.Depot.SwitchOff()
	s.expect(0, s.create(), "is running")
	if s.domain() != first {
		s.t.Error("a repeated create replaced or restarted the VM")
	}
	s.checkVolumes()
	s.checkAddress()

	log := s.Command(s.t.Context(), "vm", "log")
	out, err := log.StdoutPipe()
	s.Must(err)
	s.Must(log.Start())
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != greeting {
		s.t.Errorf("the console says %q", line)
	}
	s.expect(1, destroy(), "journal", "--force")
	s.expectRunning()
	s.Must(s.host.DomainDestroy(first))
	s.Must(log.Wait())
	s.expect(0, []string{"vm", "log"}, greeting)
	s.expect(0, destroy("--force"), "Removed")
}

func (s *site) checkVolumes() {
	for _, name := range []string{"config.ign", "root.qcow2"} {
		if info, err := os.Stat(s.host.Volume(name)); err != nil || info.Mode() != 0o600 || info.Size() > 1<<20 {
			s.t.Errorf("%s: %v, %v", name, info, err)
		}
	}
	disk := filepath.Join(s.t.TempDir(), "disk")
	must.Run(s.t, "xorriso", "-osirrox", "on", "-indev", s.host.Volume("payload.iso"), "-extract", "/", disk)
	// The depot is off, so all that this finds came on the disk.
	s.expect(0, []string{"images", "fetch", "--only=iso,agent", "--cache-dir", filepath.Join(disk, "cache")},
		s.Depot.Mirror.ISO.SHA256)
	listed := s.expect(0, []string{"images", "list", "--cache-dir", filepath.Join(disk, "cache")})
	if strings.Contains(listed.Stdout, "qcow2") {
		s.t.Errorf("the VM is given its own image again:\n%s", listed.Stdout)
	}
}

func (s *site) checkAddress() {
	s.expect(1, statusOfVM(), "libvirt knows no address", "vm log")
	s.expect(0, []string{"vm", "status", "--json"},
		`"state":"running"`, `"addresses":[]`, externalMAC, `"bridge":"provisioning"`)
	s.expect(1, destroy("--remote=127.0.0.2"), "https://127.0.0.2:6191")
}

func (s *site) foreignVolumeStays() {
	s.expect(0, s.create("--reinstall"))
	theirs := filepath.Join(filepath.Dir(s.host.Volume("root.qcow2")), "holiday.img")
	s.Must(os.WriteFile(theirs, []byte("theirs"), 0o600))
	s.expect(0, destroy("--force"), "holds what isn't ours: holiday.img")
	s.Must(os.Remove(theirs))
	s.Must(os.Remove(filepath.Dir(theirs)))
	pool, err := s.host.StoragePoolLookupByName(vmName)
	s.Must(err)
	s.Must(s.host.StoragePoolDestroy(pool))
	s.Must(s.host.StoragePoolUndefine(pool))
}

func (s *site) workersFlagReachesTheMachine() {
	s.expect(0, s.create("--reinstall", "--workers"))
	root := firstboot.NewRoot(s.t)
	s.Must(firstboot.Apply(s.t, s.host.Volume("config.ign"), root, true))
	must.Contain(s.t, must.Read(s.t, root+"/etc/metalstrap/serve.env"), `METALSTRAP_WORKERS="true"`)
	must.Contain(s.t, must.Read(s.t, root+"/etc/metalstrap/worker.ign"), rig.Ignition("worker"))
	s.expect(0, destroy("--force"))
}

func (s *site) overSSH() {
	s.configure(rig.Object{"libvirtURI": s.host.SSHURI("libssh", "&known_hosts="+s.file("no-hosts", nil))})
	s.expect(1, s.create("--reinstall"), "key is unknown", "ssh-keyscan")
	s.configure(rig.Object{"libvirtURI": s.host.SSHURI("libssh", "&known_hosts="+s.host.KnownHosts())})
	s.expect(0, s.create("--reinstall"))
	s.expect(0, destroy("--force"))

	// A host with modular daemons has only this socket.
	s.Must(os.Rename(s.host.Path("/run/libvirt/libvirt-sock"), s.host.Path("/run/libvirt/virtqemud-sock")))
	withPassword := strings.Replace(s.host.SSHURI("ssh", "&no_verify=1"), "root@", "root:canary@", 1)
	s.configure(rig.Object{"libvirtURI": withPassword})
	s.expect(0, s.create("--reinstall"))
	if shown := s.expect(0, []string{"vm", "status"}, "running"); strings.Contains(shown.String(), "canary") {
		s.t.Errorf("the URI's password is shown: %s", shown)
	}
	s.expect(0, destroy("--force"))
}
