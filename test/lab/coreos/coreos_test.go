package coreos_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func build(t *testing.T, options coreos.Options) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "live.iso")
	must.Succeed(t, coreos.BuildISO(path, options))
	iso, err := os.ReadFile(path)
	must.Succeed(t, err)
	return iso
}

func TestAnISOBootsOnlyWhereARealOneWould(t *testing.T) {
	for _, test := range []struct {
		architecture string
		uefi, boots  bool
	}{{"x86_64", true, true}, {"x86_64", false, true}, {"aarch64", true, true}, {"aarch64", false, false}} {
		iso := bytes.NewReader(build(t, coreos.Options{Architecture: test.architecture}))
		boot, err := coreos.BootISO(iso, test.uefi)
		if (err == nil) != test.boots {
			t.Fatalf("%+v: %v", test, err)
		}
		if err == nil && strings.Join(boot.Arguments, " ") != coreos.DefaultArguments {
			t.Errorf("%+v: arguments are %q", test, boot.Arguments)
		}
	}
}

func TestOnlyTheRootOfTheSameISOIsAccepted(t *testing.T) {
	iso := bytes.NewReader(build(t, coreos.Options{}))
	boot, err := coreos.BootISO(iso, true)
	must.Succeed(t, err)
	otherVersion := bytes.NewReader(build(t, coreos.Options{Version: "2"}))
	for source, accepted := range map[*bytes.Reader]bool{iso: true, otherVersion: false} {
		rootfs, err := coreos.OpenFile(source, "images/pxeboot/rootfs.img")
		must.Succeed(t, err)
		if err := boot.CheckRootfs(rootfs); (err == nil) != accepted {
			t.Errorf("want accepted = %t, got %v", accepted, err)
		}
	}
}

func TestADamagedKernelDoesNotBoot(t *testing.T) {
	iso := build(t, coreos.Options{})
	iso[bytes.Index(iso, []byte("lab kernel"))+100]++
	if _, err := coreos.BootISO(bytes.NewReader(iso), true); err == nil {
		t.Error("it booted")
	}
}
