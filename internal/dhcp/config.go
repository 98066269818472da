package dhcp

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// The client architectures of RFC 4578 and IANA that PXE firmware announces. UEFI HTTP boot (16
// and 19) is not among them: its URL comes from the BMC, and it must get a lease with no boot file.
const (
	archBIOS      = 0
	archUEFI      = 7
	archUEFIOlder = 9
	archUEFIArm   = 11
)

// dnsmasqConfig renders the whole configuration: dnsmasq reads no other file.
func (o Options) dnsmasqConfig(nic NIC, assigned leases) string {
	lines := []string{
		"# Written by metalstrap at each start.",
		"interface=" + quoted(nic.Name),
		"except-interface=lo",
		"bind-dynamic",
		"port=0",
		"no-resolv",
		"no-hosts",
		"log-facility=-",
		"enable-tftp",
		"tftp-root=" + quoted(o.tftpRoot()),
	}
	if o.Network.Mode == installconfig.Managed {
		lines = append(lines, "log-dhcp", "leasefile-ro", "dhcp-ignore=tag:!known")
		if o.Network.BootstrapIP.Is4() {
			lines = append(lines, o.dhcpv4()...)
		} else {
			lines = append(lines, o.dhcpv6(nic)...)
		}
		lines = append(lines, hostLines(assigned)...)
	}
	return strings.Join(lines, "\n") + "\n"
}

func (o Options) dhcpv4() []string {
	network := o.Network
	router := "dhcp-option=option:router"
	if network.Gateway.IsValid() {
		router += "," + network.Gateway.String()
	}
	boot := func(tag, file string) string {
		return fmt.Sprintf("dhcp-boot=tag:%s,tag:!ipxe,%s,,%s", tag, file, network.BootstrapIP)
	}
	return []string{
		fmt.Sprintf("dhcp-range=%s,static,%s,1h", network.CIDR.Addr(), net.IP(net.CIDRMask(network.CIDR.Bits(), 32))),
		// Firmware, iPXE and Linux send different client IDs from the one NIC.
		"dhcp-ignore-clid",
		// Some firmware reads the boot file only from the packet's fixed field.
		"dhcp-no-override",
		router,
		"dhcp-option=option:dns-server",
		"dhcp-match=set:ipxe,175",
		fmt.Sprintf("dhcp-match=set:bios,option:client-arch,%d", archBIOS),
		fmt.Sprintf("dhcp-match=set:uefi,option:client-arch,%d", archUEFI),
		fmt.Sprintf("dhcp-match=set:uefi,option:client-arch,%d", archUEFIOlder),
		fmt.Sprintf("dhcp-match=set:arm,option:client-arch,%d", archUEFIArm),
		boot("bios", biosLoader), boot("uefi", uefiLoader), boot("arm", armLoader),
		"dhcp-boot=tag:ipxe," + o.ScriptURL,
	}
}

func (o Options) dhcpv6(nic NIC) []string {
	network := o.Network
	arch := func(tag string, number int) string {
		return fmt.Sprintf("dhcp-match=set:%s,option6:61,%02x:%02x", tag, number>>8, number&0xff)
	}
	boot := func(tag, file string) string {
		return fmt.Sprintf("dhcp-option=tag:%s,tag:!ipxe,option6:bootfile-url,tftp://[%s]/%s", tag, network.BootstrapIP, file)
	}
	return []string{
		fmt.Sprintf("dhcp-range=%s,static,%d,1h", network.DHCPStart, network.CIDR.Bits()),
		// The advertisements say which prefix is on the link and to use DHCPv6. With a lifetime
		// of 0, they don't make this machine anyone's router.
		"enable-ra",
		fmt.Sprintf("ra-param=%s,0,0", quoted(nic.Name)),
		"quiet-ra",
		"dhcp-userclass=set:ipxe,iPXE",
		arch("uefi", archUEFI), arch("uefi", archUEFIOlder), arch("arm", archUEFIArm),
		boot("uefi", uefiLoader), boot("arm", armLoader),
		"dhcp-option=tag:ipxe,option6:bootfile-url," + o.ScriptURL,
	}
}

func hostLines(assigned leases) []string {
	var lines []string
	for _, mac := range slices.Sorted(maps.Keys(assigned)) {
		fields := []string{mac}
		for _, address := range assigned[mac] {
			fields = append(fields, bracketed(address))
		}
		lines = append(lines, "dhcp-host="+strings.Join(fields, ","))
	}
	return lines
}

func bracketed(address netip.Addr) string {
	if address.Is6() {
		return "[" + address.String() + "]"
	}
	return address.String()
}

func quoted(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`
}

// SiteInstructions says what the site's DHCP server must hand out on an Unmanaged network.
func (o Options) SiteInstructions() string {
	address := o.Network.BootstrapIP
	if address.Is6() {
		tftp := "tftp://" + bracketed(address) + "/"
		return fmt.Sprintf("The site's DHCPv6 server must give the hosts an address on %s, "+
			"and as boot file URL %s to iPXE (user class iPXE), otherwise %s, or %s on arm64.",
			o.Network.CIDR, o.ScriptURL, tftp+uefiLoader, tftp+armLoader)
	}
	return fmt.Sprintf("The site's DHCP server must give the hosts an address on %s, next-server %s, "+
		"and as boot file %s to iPXE (option 175), otherwise %s to UEFI, %s to arm64 and %s to BIOS.",
		o.Network.CIDR, address, o.ScriptURL, uefiLoader, armLoader, biosLoader)
}
