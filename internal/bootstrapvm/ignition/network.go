package ignition

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"

	"github.com/metalstrap/metalstrap/internal/bootstrapign"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

const (
	stockKeyfile  = "/etc/NetworkManager/system-connections/nmconnection"
	ourKeyfile    = "/etc/NetworkManager/system-connections/metalstrap-external.nmconnection"
	unmanagedConf = "/etc/NetworkManager/conf.d/90-metalstrap.conf"
)

var (
	keyfileMAC     = regexp.MustCompile(`(?m)^mac-address=(\S+)`)
	keyfileAddress = regexp.MustCompile(`(?m)^address(?:es|1)=([^/\s]+)`)
	unmanagedMAC   = regexp.MustCompile(`(?m)^match-device=mac:(\S+)`)
)

// Network is what the VM's Ignition relies on.
type Network struct {
	// ProvisioningMAC is empty without a provisioning network.
	ExternalMAC, ProvisioningMAC string
	// StaticIP is not valid where the VM uses DHCP.
	StaticIP netip.Addr
	// ExtraIP is bootstrapProvisioningIP where there is no provisioning network. As in the stock
	// bootstrap, the external NIC then has it beside its static or leased address.
	ExtraIP netip.Addr
}

// fixedAddressLike returns the VM's fixed address in the family of another address.
func (n Network) fixedAddressLike(other netip.Addr) (netip.Addr, bool) {
	for _, own := range []netip.Addr{n.StaticIP, n.ExtraIP} {
		if own.IsValid() && own.BitLen() == other.BitLen() {
			return own, true
		}
	}
	return netip.Addr{}, false
}

// Expected takes each value from bootstrap.ign, else from the config. A MAC that neither
// names is derived from the infraID, so it is the same at every call.
func Expected(directory *installconfig.Directory) (Network, error) {
	doc, err := readBase(directory)
	if err != nil {
		return Network{}, err
	}
	return expectedNetwork(doc, directory)
}

func expectedNetwork(doc document, directory *installconfig.Directory) (Network, error) {
	found, err := doc.network()
	if err != nil {
		return Network{}, fmt.Errorf("%s: %w", directory.BootstrapIgnition, err)
	}
	given := directory.Config.Bootstrap
	n := Network{
		ExternalMAC: cmp.Or(found.ExternalMAC, given.ExternalMAC, derivedMAC(directory.InfraID, "external")),
		StaticIP:    cmp.Or(found.StaticIP, given.StaticIP),
	}
	err = errors.Join(
		agree("externalMACAddress", given.ExternalMAC, n.ExternalMAC),
		agree("bootstrapExternalStaticIP", given.StaticIP, n.StaticIP))
	provisioning := directory.Config.Provisioning
	if provisioning.Mode != installconfig.Disabled {
		derived := derivedMAC(directory.InfraID, "provisioning")
		n.ProvisioningMAC = cmp.Or(found.ProvisioningMAC, given.ProvisioningMAC, derived)
		err = errors.Join(err, agree("provisioningMACAddress", given.ProvisioningMAC, n.ProvisioningMAC))
	} else if provisioning.BootstrapIP != n.StaticIP {
		n.ExtraIP = provisioning.BootstrapIP
	}
	if n.ProvisioningMAC == n.ExternalMAC {
		err = errors.Join(err, errors.New("the config has a provisioning network, "+
			"and bootstrap.ign was made without one; create the Ignition configs again"))
	}
	return n, err
}

func agree[T comparable](field string, configured, used T) error {
	var unset T
	if configured == unset || configured == used {
		return nil
	}
	return fmt.Errorf("%s is %v in the config and %v in bootstrap.ign; "+
		"use the config that it was made from, or create the Ignition configs again", field, configured, used)
}

func derivedMAC(infraID, nic string) string {
	sum := sha256.Sum256([]byte(infraID + "/" + nic))
	return net.HardwareAddr{0x52, 0x54, 0x00, sum[0], sum[1], sum[2]}.String()
}

// network reads the stock files, or what an earlier run put in their place.
func (d document) network() (n Network, err error) {
	keyfile, keyfileErr := content(d.file(stockKeyfile))
	conf, confErr := content(d.file(unmanagedConf))
	stockMAC, stockErr := d.stockMAC()

	var externalErr, provisioningErr, addressErr error
	n.ExternalMAC, externalErr = canonicalMAC(firstGroup(keyfileMAC, keyfile))
	n.ProvisioningMAC, provisioningErr = canonicalMAC(cmp.Or(stockMAC, firstGroup(unmanagedMAC, conf)))
	if address := firstGroup(keyfileAddress, keyfile); address != "" {
		n.StaticIP, addressErr = netip.ParseAddr(address)
	}
	return n, errors.Join(keyfileErr, confErr, stockErr, externalErr, provisioningErr, addressErr)
}

func (d document) stockMAC() (string, error) {
	var units []string
	for _, unit := range d.units() {
		units = append(units, unit.text("contents"))
	}
	return bootstrapign.MACInUnits(units)
}

func firstGroup(pattern *regexp.Regexp, text []byte) string {
	if match := pattern.FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

func canonicalMAC(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	mac, err := net.ParseMAC(text)
	return mac.String(), err
}

func (d document) addNetwork(n Network, config *installconfig.Config) {
	if n.ProvisioningMAC != "" {
		const unmanaged = "# metalstrap gives this NIC its address, which NetworkManager would clear.\n" +
			"[device-metalstrap]\nmatch-device=mac:%s\nmanaged=0\n"
		d.write(unmanagedConf, public, fmt.Appendf(nil, unmanaged, n.ProvisioningMAC))
	}
	// The stock keyfile is there, and empty, when the config had no static address.
	stock, _ := content(d.file(stockKeyfile))
	hasStock := keyfileAddress.Match(stock)
	switch {
	case hasStock && n.ExtraIP.IsValid():
		// A section may appear twice, and the later value wins. So this is the stock profile, with one more address.
		const preferred = "\n[connection]\nid=metalstrap-external\nautoconnect-priority=1\n"
		d.write(ourKeyfile, private, slices.Concat(stock, []byte(preferred), extraAddress(n, config)))
	case !hasStock && (n.StaticIP.IsValid() || n.ExtraIP.IsValid()):
		const header = "[connection]\nid=metalstrap-external\ntype=ethernet\n\n[ethernet]\nmac-address=%s\n"
		keyfile := fmt.Appendf(nil, header, n.ExternalMAC)
		d.write(ourKeyfile, private, slices.Concat(keyfile, staticAddress(n, config), extraAddress(n, config)))
	}
}

func staticAddress(n Network, config *installconfig.Config) []byte {
	if !n.StaticIP.IsValid() {
		return nil
	}
	text := fmt.Appendf(nil, "\n[%s]\nmethod=manual\naddress1=%s\n", family(n.StaticIP), withPrefix(n.StaticIP, config))
	if gateway := config.Bootstrap.StaticGateway; gateway.IsValid() {
		text = fmt.Appendf(text, "gateway=%s\n", gateway)
	}
	if dns := config.Bootstrap.StaticDNS; dns.IsValid() {
		text = fmt.Appendf(text, "dns=%s;\n", dns)
	}
	return text
}

func extraAddress(n Network, config *installconfig.Config) []byte {
	if !n.ExtraIP.IsValid() {
		return nil
	}
	text := fmt.Appendf(nil, "\n[%s]\naddress2=%s\n", family(n.ExtraIP), withPrefix(n.ExtraIP, config))
	if !n.StaticIP.IsValid() || n.StaticIP.Is4() != n.ExtraIP.Is4() {
		// The gateway and DNS still come from DHCP.
		text = append(text, "method=auto\n"...)
	}
	return text
}

func family(address netip.Addr) string {
	if address.Is4() {
		return "ipv4"
	}
	return "ipv6"
}

// withPrefix gives an address the length of its machine network.
func withPrefix(address netip.Addr, config *installconfig.Config) netip.Prefix {
	for _, network := range config.MachineNetworks {
		if network.Contains(address) {
			return netip.PrefixFrom(address, network.Bits())
		}
	}
	if address.Is4() {
		return netip.PrefixFrom(address, 24)
	}
	return netip.PrefixFrom(address, 64)
}
