package bootstrapvm

import (
	"flag"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/digitalocean/go-libvirt"
	"github.com/google/go-cmp/cmp"

	"github.com/metalstrap/metalstrap/internal/journal"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// sampleVM reads a record that a released version wrote, which must never be edited.
func sampleVM(t *testing.T) *VM {
	t.Helper()
	vm, err := Open("testdata/format-1")
	if err != nil {
		t.Fatal(err)
	}
	return vm
}

func TestXML(t *testing.T) {
	m := sampleVM(t).Machine
	arm := m
	arm.Architecture, arm.Emulated = "aarch64", true
	arm.NICs = []NIC{{Bridge: `a"b<c`, MAC: m.NICs[0].MAC}}
	for name, render := range map[string]func() (string, error){
		"domain-x86_64.xml": m.xml, "domain-aarch64-emulated.xml": arm.xml,
		"pool.xml": m.disks().xml, "pool-console.xml": m.console().xml,
	} {
		got, err := render()
		if err == nil && *update {
			err = os.WriteFile(filepath.Join("testdata", name), []byte(got+"\n"), 0o644)
		}
		want, _ := os.ReadFile(filepath.Join("testdata", name))
		if diff := cmp.Diff(string(want), got+"\n"); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestOnlyTheVMsOwnAddressesAreUsed(t *testing.T) {
	nic := func(mac string, addresses ...string) libvirt.DomainInterface {
		seen := libvirt.DomainInterface{Hwaddr: []string{mac}}
		for _, address := range addresses {
			seen.Addrs = append(seen.Addrs, libvirt.DomainIPAddr{Addr: address})
		}
		return seen
	}
	got := sampleVM(t).ownAddresses([]libvirt.DomainInterface{
		{Name: "tunnel"},
		nic("00:00:00:00:00:00", "127.0.0.1"),
		nic("ea:00:00:00:00:01", "203.0.113.1"),
		nic("52:54:00:aa:00:02", "198.51.100.2"),
		nic("52:54:00:AA:00:01", "192.0.2.5", "fe80::1", "192.0.2.77", "2001:db8::77", "junk"),
		nic("52:54:00:aa:00:01", "192.0.2.77", "192.0.2.6"),
	})
	want := []netip.Addr{
		netip.MustParseAddr("192.0.2.77"), netip.MustParseAddr("2001:db8::77"), netip.MustParseAddr("198.51.100.2"),
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestARecordThatCantBeReadStillStopsServe(t *testing.T) {
	sample, _ := os.ReadFile("testdata/format-1/" + journal.VMRecordFile)
	for text, want := range map[string]string{
		"": "damaged", "{}": "damaged", "null": "damaged", string(sample[:100]): "damaged",
		`{"format": 2, "machine": []}`: "use the newer one",
		string(sample):                 "one manager at a time",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, journal.VMRecordFile), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := CheckNoVM(journal.Folder(dir)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v", text, err)
		}
	}
}

func TestAnImageThatIsNoQcow2IsRefused(t *testing.T) {
	for _, image := range []string{"", "QFI\xfb", strings.Repeat("\x00", 4096)} {
		if _, err := virtualSize(strings.NewReader(image)); err == nil {
			t.Errorf("%.8q was taken", image)
		}
	}
}
