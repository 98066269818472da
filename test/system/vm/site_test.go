//go:build system

// Package vm drives a real libvirtd with the shipped binary. Its guests only greet and halt;
// test/vm/appliance boots one that runs the daemon.
package vm

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	golibvirt "github.com/digitalocean/go-libvirt"
	"github.com/google/go-cmp/cmp"

	"github.com/metalstrap/metalstrap/test/lab/libvirt"
	"github.com/metalstrap/metalstrap/test/lab/netns"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

const (
	vmName   = rig.InfraID + "-bootstrap"
	greeting = "the guest has booted\n"
)

// site is a provisioning host with libvirt, whose commands run in the rig's install directory.
type site struct {
	*rig.Test
	t    *testing.T
	host *libvirt.Host
	// platform is laid over the config's platform.baremetal by configure.
	platform rig.Object
	binary   string
	// before is the libvirt host's inventory with nothing of ours.
	before []string
}

func newSite(t *testing.T, vip string, options libvirt.Options) *site {
	netns.Bridge(t, "baremetal")
	s := &site{t: t, host: libvirt.Start(t, options)}
	s.Test = rig.ForTest(t, rig.Options{
		Hosts: rig.Hosts(1, 1), VIP: vip, Env: []string{"SSH_AUTH_SOCK="},
		Edit: func(config rig.Object) { maps.Copy(rig.Platform(config), s.platform) },
	})
	s.platform, s.binary = rig.Object{}, rig.EmptyBinary(t)
	image := libvirt.ServeImage(t, s.Depot.Mirror, s.file("disk", bootSector()))
	s.configure(rig.Object{"libvirtURI": s.host.URI, "bootstrapOSImage": image})
	s.addNeighbour("neighbour", "/var/lib/libvirt/openshift-images/neighbour")
	s.before = s.host.Inventory()
	return s
}

// bootSector prints the greeting on the serial port, and halts.
func bootSector() []byte {
	code := []byte{0xba, 0xf8, 0x03} // mov dx, 0x3f8
	for _, letter := range []byte(greeting) {
		code = append(code, 0xb0, letter, 0xee) // mov al, letter; out dx, al
	}
	disk := make([]byte, 1<<20)
	copy(disk, append(code, 0xfa, 0xf4, 0xeb, 0xfd)) // cli; hlt; jmp back
	copy(disk[510:], "\x55\xaa")
	return disk
}

func (s *site) file(name string, content []byte) string {
	path := filepath.Join(s.Root, name)
	s.Must(os.WriteFile(path, content, 0o755))
	return path
}

func (s *site) configure(platform rig.Object) {
	maps.Copy(s.platform, platform)
	s.Must(s.WriteConfig())
}

// addNeighbour makes someone else's pool, volume and domain.
func (s *site) addNeighbour(name, folder string) (golibvirt.Domain, golibvirt.StoragePool) {
	pool, err := s.host.StoragePoolDefineXML(
		"<pool type='dir'><name>"+name+"</name><target><path>"+folder+"</path></target></pool>", 0)
	s.Must(err)
	s.Must(s.host.StoragePoolCreate(pool, golibvirt.StoragePoolCreateWithBuild))
	_, err = s.host.StorageVolCreateXML(pool, "<volume><name>theirs.img</name><capacity>512</capacity></volume>", 0)
	s.Must(err)
	domain, err := s.host.DomainDefineXML(
		"<domain type='qemu'><name>" + name + "</name><memory>32768</memory><os><type>hvm</type></os></domain>")
	s.Must(err)
	return domain, pool
}

func (s *site) create(flags ...string) []string {
	return append([]string{"vm", "create", "--emulate", "--memory=256", "--cpus=1", "--binary=" + s.binary}, flags...)
}

func destroy(flags ...string) []string { return append([]string{"vm", "destroy"}, flags...) }

// expect runs a command, which must end with code, and say each of the phrases.
func (s *site) expect(code int, args []string, phrases ...string) rig.Result {
	s.t.Helper()
	return s.Run(args...).Expect(s.t, code, phrases...)
}

func (s *site) domain() golibvirt.Domain {
	s.t.Helper()
	domain, err := s.host.DomainLookupByName(vmName)
	s.Must(err)
	return domain
}

func (s *site) expectRunning() {
	s.t.Helper()
	if s.domain().ID <= 0 {
		s.t.Fatal("the VM doesn't run")
	}
}

func (s *site) expectNothingOfOurs() {
	s.t.Helper()
	if diff := cmp.Diff(s.before, s.host.Inventory()); diff != "" {
		s.t.Fatalf("the libvirt host has changed:\n%s", diff)
	}
}
