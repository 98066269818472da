package ignition

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/test/lab/must"
	"github.com/metalstrap/metalstrap/test/lab/stock"
)

func TestAFixedAddressTakesThePlaceOfItsFamilysVIP(t *testing.T) {
	const vip4, vip6, own4, own6, extra4 = "192.0.2.5", "2001:db8::5", "192.0.2.9", "2001:db8::9", "192.0.2.8"
	for name, test := range map[string]struct {
		vips          []string
		static, extra string
		userManaged   bool
		want          []string
	}{
		"DHCP":                       {vips: []string{vip4}},
		"static":                     {vips: []string{vip4}, static: own4, want: []string{own4}},
		"VIPs from DNS":              {static: own4, want: []string{own4}},
		"dual stack":                 {vips: []string{vip4, vip6}, static: own4, want: []string{own4, vip6}},
		"dual stack, IPv6 first":     {vips: []string{vip6, vip4}, static: own4, want: []string{vip6, own4}},
		"one fixed in each family":   {vips: []string{vip6, vip4}, static: own6, extra: extra4, want: []string{own6, extra4}},
		"only the provisioning IP":   {vips: []string{vip4}, extra: extra4, want: []string{extra4}},
		"both in one family":         {vips: []string{vip4}, static: own4, extra: extra4, want: []string{own4}},
		"VIPs that are never the VM": {vips: []string{vip6, vip4}, static: own4, userManaged: true, want: []string{own4}},
	} {
		config := &installconfig.Config{UserManagedLoadBalancer: test.userManaged}
		for _, vip := range test.vips {
			config.APIVIPs = append(config.APIVIPs, netip.MustParseAddr(vip))
		}
		var network Network
		network.StaticIP, _ = netip.ParseAddr(test.static)
		network.ExtraIP, _ = netip.ParseAddr(test.extra)
		if got := advertised(network, config); strings.Join(got, ",") != strings.Join(test.want, ",") {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestTheStaticAddressIsAdvertisedUnlessTheUserNamesAnother(t *testing.T) {
	o := options(t, stockIgnition(stock.Options{StaticAddress: "127.1.0.9/20"}))
	_, output := build(t, o)
	must.Contain(t, output.read(t, settingsFile), `METALSTRAP_ADVERTISE_ADDRESS="127.1.0.9"`)

	o.Flags = map[string]string{"advertise-address": "127.1.0.77"}
	_, output = build(t, o)
	must.Contain(t, output.read(t, settingsFile), `METALSTRAP_ADVERTISE_ADDRESS="127.1.0.77"`)
}

func TestAProvisioningIPThatIsTheStaticAddressNeedsNoSecondProfile(t *testing.T) {
	bootstrap := stockIgnition(stock.Options{StaticAddress: "127.1.0.9/20"})
	o := options(t, bootstrap, "provisioningNetwork: Disabled", "bootstrapProvisioningIP: 127.1.0.9")
	result, output := build(t, o)
	if result.Network.ExtraIP.IsValid() || output.file(ourKeyfile) != nil {
		t.Errorf("got %v, and the keyfile %q", result.Network, output.read(t, ourKeyfile))
	}
}
