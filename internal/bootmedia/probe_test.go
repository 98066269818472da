package bootmedia_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/test/lab/coreos"
	"github.com/metalstrap/metalstrap/test/lab/must"
)

func TestOnlyAnInstallsImageCanWipeAndOnlyAnInspectionsPingsTheVIP(t *testing.T) {
	f := newFixture(t, coreos.Options{}, false)
	f.site.Config.APIVIPs = []netip.Addr{netip.MustParseAddr("192.0.2.5")}
	f.site.ReleaseImage = "registry.example.com/release:1"
	for _, inspection := range []bool{false, true} {
		f.site.Inspection = inspection
		files := applied(t, f.boot(newHost(0, bmc.VirtualMedia)))
		plan := files["/etc/metalstrap/probe.json"]
		must.Contain(t, plan, "registry.example.com:443")
		must.Contain(t, files["/etc/metalstrap/probe.curlrc"], f.site.IronicURL+`/probe"`, `cacert = "/etc/ironic-ca.crt"`)
		_, canWipe := files["/etc/metalstrap/wipe.sh"]
		if canWipe == inspection || strings.Contains(plan, "192.0.2.5") != inspection {
			t.Errorf("inspection is %t, can wipe is %t, and the plan is %s", inspection, canWipe, plan)
		}
	}
}

func TestFIPSModeIsAskedForOnEveryBootPath(t *testing.T) {
	for _, fullISO := range []bool{false, true} {
		f := newFixture(t, coreos.Options{}, fullISO)
		for _, path := range []bmc.BootPath{bmc.VirtualMedia, bmc.PXE} {
			for _, fips := range []bool{false, true} {
				f.site.Config.FIPS = fips
				if arguments := f.boot(newHost(0, path)).Arguments; slices.Contains(arguments, "fips=1") != fips {
					t.Errorf("full ISO %t, %v, fips %t: the kernel's arguments are %q", fullISO, path, fips, arguments)
				}
			}
		}
	}
}
