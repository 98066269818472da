package site

import (
	"net/netip"
	"testing"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

func TestEachHostAndBMCGetsAnAddressThatItCanReach(t *testing.T) {
	const vip4, vip6, provisioning, media = "192.0.2.5", "2001:db8::5", "198.51.100.2", "203.0.113.9"
	const onlyIPv6 = `interfaces: [{name: eth0, type: ethernet, state: up, ` +
		`ipv6: {enabled: true, address: [{ip: "2001:db8::20", prefix-length: 64}]}}]`
	for _, c := range []struct {
		name, bmcHost, networkConfig, media string
		path                                bmc.BootPath
		forHost, forISO                     string
	}{
		{name: "PXE", bmcHost: "192.0.2.9", path: bmc.PXE, forHost: provisioning, forISO: provisioning},
		{name: "a BMC with a name", bmcHost: "bmc.example", path: bmc.VirtualMedia, forHost: vip4, forISO: vip4},
		{name: "a BMC of the other family", bmcHost: "2001:db8::9", path: bmc.VirtualMedia, forHost: vip4, forISO: vip6},
		{
			name: "a BMC on the provisioning network", bmcHost: "198.51.100.9", path: bmc.VirtualMedia,
			forHost: vip4, forISO: provisioning,
		},
		{
			name: "a media address", bmcHost: "198.51.100.9", media: media, path: bmc.VirtualMedia,
			forHost: vip4, forISO: media,
		},
		{
			name: "a host of the other family", bmcHost: "192.0.2.9", networkConfig: onlyIPv6, path: bmc.VirtualMedia,
			forHost: vip6, forISO: vip4,
		},
		{
			name: "HTTP boot", bmcHost: "192.0.2.9", networkConfig: onlyIPv6, media: media, path: bmc.UEFIHTTP,
			forHost: vip6, forISO: vip6,
		},
	} {
		ours := Addresses{
			Advertised: []netip.Addr{netip.MustParseAddr(vip4), netip.MustParseAddr(vip6)},
			Provisioning: installconfig.Provisioning{
				Mode:        installconfig.Managed,
				CIDR:        netip.MustParsePrefix("198.51.100.0/24"),
				BootstrapIP: netip.MustParseAddr(provisioning),
			},
		}
		ours.Media, _ = netip.ParseAddr(c.media)
		h := host.Host{BMC: bmc.Access{Address: bmc.Address{Host: c.bmcHost, BootPath: c.path}}}
		if c.networkConfig != "" {
			h.NetworkConfig = []byte(c.networkConfig)
		}
		if forHost, forISO := ours.ForHost(h).String(), ours.ForISO(h).String(); forHost != c.forHost || forISO != c.forISO {
			t.Errorf("%s: the host gets %s and the ISO's reader %s, want %s and %s",
				c.name, forHost, forISO, c.forHost, c.forISO)
		}
	}
}
