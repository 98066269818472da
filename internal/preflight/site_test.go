package preflight

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/test/lab/peer"
)

func TestResolveVIPs(t *testing.T) {
	for want, records := range map[string]map[string]string{
		"[192.0.2.5] [192.0.2.6] <nil>":        {"api": "192.0.2.5", "test": "192.0.2.6"},
		"test.apps.demo.test was not found":    {"api": "192.0.2.5"},
		"203.0.113.5, outside the machine net": {"api": "203.0.113.5", "test": "192.0.2.6"},
		"are both 192.0.2.5":                   {"api": "192.0.2.5", "test": "192.0.2.5"},
	} {
		config := &installconfig.Config{
			ClusterName: "demo", BaseDomain: "test", MachineNetworks: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")},
		}
		err := Checker{Config: config, Resolver: peer.Resolver(t, records)}.ResolveVIPs(t.Context())
		if got := fmt.Sprint(config.APIVIPs, config.IngressVIPs, err); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestImages(t *testing.T) {
	c := Checker{Config: &installconfig.Config{}}
	site := Site{Images: func(context.Context) error { return errors.New("the mirror is down") }}
	expect(t, c.Site(t.Context(), site), "error ", "the mirror is down")
	c.Skip = []string{CheckImages}
	if got := c.Site(t.Context(), site); len(got) > 0 {
		t.Error(got)
	}
}

func TestImageURLs(t *testing.T) {
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/missing" {
			http.NotFound(w, r)
		}
	}))
	defer mirror.Close()
	for address, want := range map[string][]string{
		mirror.Listener.Addr().String() + "/os":      {},
		mirror.Listener.Addr().String() + "/missing": {"error ", "status 404"},
		"127.0.0.1:1/os": {"error ", "refused"},
	} {
		c := Checker{Config: &installconfig.Config{ClusterOSImage: "http://user:canary@" + address + "?token=canary"}}
		expect(t, c.Site(t.Context(), Site{Transport: mirror.Client().Transport}), want...)
	}
}

func TestPortsAreThoseThatServeBinds(t *testing.T) {
	address := func(last byte) netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 77, last}) }
	config := &installconfig.Config{
		APIVIPs:      []netip.Addr{address(1)},
		Provisioning: installconfig.Provisioning{Mode: installconfig.Managed, BootstrapIP: address(2)},
	}
	ports := &Ports{Ironic: 2, Media: []uint16{1}}
	// Not every machine has ::1.
	overIPv4 := func() string {
		return fmt.Sprint(slices.DeleteFunc(ports.endpoints(config), func(e netip.AddrPort) bool { return e.Addr().Is6() }))
	}
	if got := overIPv4(); got != "[127.0.0.1:2 127.0.77.1:2 127.0.77.2:2 127.0.77.1:1 127.0.77.2:1]" {
		t.Error(got)
	}
	config.Provisioning.Mode = installconfig.Disabled
	ports.Advertise, ports.MediaAddress = []netip.Addr{address(3)}, address(4)
	// The images stay served at the VIP, though nobody is sent there.
	want := "[127.0.0.1:2 127.0.77.1:2 127.0.77.3:2 127.0.77.4:2 127.0.77.1:1 127.0.77.3:1 127.0.77.4:1]"
	if got := overIPv4(); got != want {
		t.Error(got)
	}
}

func TestPorts(t *testing.T) {
	c := Checker{Config: &installconfig.Config{
		UserManagedLoadBalancer: true, Provisioning: installconfig.Provisioning{Mode: installconfig.Disabled},
	}}
	site := Site{Ports: &Ports{}}
	expect(t, c.Site(t.Context(), site), "error ", "pass --advertise-address")
	site.Ports.Advertise = []netip.Addr{netip.MustParseAddr("127.0.77.1")}
	expect(t, c.Site(t.Context(), site))
	taken, _ := peer.Silent(t)
	site.Ports.Ironic = netip.MustParseAddrPort(taken).Port()
	expect(t, c.Site(t.Context(), site), "error ", taken+" is in use")
	site.MayRunElsewhere = true
	expect(t, c.Site(t.Context(), site), "warning ", "only if serve runs here")
}

func TestFreeSpace(t *testing.T) {
	const huge = 1 << 60
	dir := filepath.Join(t.TempDir(), "not", "yet")
	expect(t, checkSpace(dir, needs{least: 1, usual: 1}))
	expect(t, checkSpace(dir, needs{least: 1, usual: huge}), "warning ", "make room")
	expect(t, checkSpace(dir, needs{least: huge, usual: huge}), "error ", "make room")
	expect(t, checkSpace(os.DevNull, needs{}), "error ", "not a directory")
	if _, err := os.Stat(filepath.Dir(dir)); err == nil {
		t.Error("the check made the folder")
	}
}

func TestHowIronicWouldBeStarted(t *testing.T) {
	c := Checker{Config: &installconfig.Config{Hosts: []host.Host{master(t, "m0", "ipmi://127.0.0.1")}}}
	for programs, want := range map[string][]string{
		"":                              {"error ", "podman"},
		"ironic ironic-dbsync":          {"error ", "ipmitool"},
		"ironic ironic-dbsync ipmitool": {},
		"podman":                        {},
	} {
		dir := t.TempDir()
		t.Setenv("PATH", dir)
		for program := range strings.FieldsSeq(programs) {
			if err := os.WriteFile(filepath.Join(dir, program), nil, 0o700); err != nil {
				t.Fatal(err)
			}
		}
		expect(t, c.Site(t.Context(), Site{StartsIronic: true}), want...)
	}
}
