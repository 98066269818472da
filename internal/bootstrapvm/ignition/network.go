package ignition

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"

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

// Network is what the VM's Ignition takes for granted.
type Network struct {
	// ProvisioningMAC is empty without a provisioning network.
	ExternalMAC, ProvisioningMAC string
	// StaticIP is not valid where the VM uses DHCP.
	StaticIP netip.Addr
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
	err = errors.Join(agree("externalMACAddress", given.ExternalMAC, n.ExternalMAC), agree("bootstrapExternalStaticIP", given.StaticIP, n.StaticIP))
	if directory.Config.Provisioning.Mode != installconfig.Disabled {
		n.ProvisioningMAC = cmp.Or(found.ProvisioningMAC, given.ProvisioningMAC, derivedMAC(directory.InfraID, "provisioning"))
		err = errors.Join(err, agree("provisioningMACAddress", given.ProvisioningMAC, n.ProvisioningMAC))
	}
	if n.ProvisioningMAC == n.ExternalMAC {
		err = errors.Join(err, errors.New("the config has a provisioning network, and bootstrap.ign was made without one; create the Ignition configs again"))
	}
	return n, err
}

func agree[T comparable](field string, configured, used T) error {
	var unset T
	if configured == unset || configured == used {
		return nil
	}
	return fmt.Errorf("%s is %v in the config and %v in bootstrap.ign; use the config that it was made from, or create the Ignition configs again",
		field, configured, used)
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
	for _, unit := range d.units() {
		if mac, err := bootstrapign.MACInUnit(unit.text("contents")); mac != "" || err != nil {
			return mac, err
		}
	}
	return "", nil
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
		d.write(unmanagedConf, public, fmt.Appendf(nil, "# metalstrap gives this NIC its address, which NetworkManager would clear.\n"+
			"[device-metalstrap]\nmatch-device=mac:%s\nmanaged=0\n", n.ProvisioningMAC))
	}
	// The stock keyfile is there, and empty, when the config had no static address.
	if stock, _ := content(d.file(stockKeyfile)); n.StaticIP.IsValid() && !keyfileAddress.Match(stock) {
		d.write(ourKeyfile, private, staticKeyfile(n, config))
	}
}

func staticKeyfile(n Network, config *installconfig.Config) []byte {
	family, bits := "ipv4", 24
	if n.StaticIP.Is6() {
		family, bits = "ipv6", 64
	}
	for _, network := range config.MachineNetworks {
		if network.Contains(n.StaticIP) {
			bits = network.Bits()
		}
	}
	text := fmt.Appendf(nil, "[connection]\nid=metalstrap-external\ntype=ethernet\n\n[ethernet]\nmac-address=%s\n\n[%s]\nmethod=manual\naddress1=%s/%d\n",
		n.ExternalMAC, family, n.StaticIP, bits)
	if gateway := config.Bootstrap.StaticGateway; gateway.IsValid() {
		text = fmt.Appendf(text, "gateway=%s\n", gateway)
	}
	if dns := config.Bootstrap.StaticDNS; dns.IsValid() {
		text = fmt.Appendf(text, "dns=%s;\n", dns)
	}
	return text
}
