package ignition

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/journal"
)

const (
	// settingsFile holds serve's flags as variables: a URL may have a password, and a command line is public.
	settingsFile = InstallDir + "/serve.env"
	// stockKubeconfig reaches the API through its VIP.
	stockKubeconfig = "/opt/openshift/auth/kubeconfig"
)

// CheckFlag refuses a flag of serve that is not the user's to set in the VM.
func CheckFlag(name string) error {
	switch name {
	case "reinstall":
		return errors.New("--reinstall in a service would wipe the hosts again at every restart; " +
			"give it before the --, where it acts once")
	case "exit-when-done":
		return errors.New("--exit-when-done would leave nothing in the VM to ask for the status")
	case "provisioning-mac":
		return errors.New("--provisioning-mac follows from bootstrap.ign, or from provisioningMACAddress in the config")
	case "dir", "install-config", "state-dir", "cache-dir", "credentials-dir", "status-listen", "remote-status-listen":
		return fmt.Errorf("--%s is fixed in the VM", name)
	}
	return nil
}

func (d document) addSettings(o Options, network Network) error {
	flags := map[string]string{
		"credentials-dir":      path.Join(InstallDir, journal.LocalName),
		"remote-status-listen": fmt.Sprintf(":%d", StatusPort),
	}
	if network.ProvisioningMAC != "" {
		flags["provisioning-mac"] = network.ProvisioningMAC
	}
	if o.Directory.Kubeconfig == "" && o.Files[KubeconfigFile] == nil && d.file(stockKubeconfig) != nil {
		flags["kubeconfig"] = stockKubeconfig
	}
	if addresses := advertised(network, o.Directory.Config); len(addresses) > 0 {
		flags["advertise-address"] = strings.Join(addresses, ",")
	} else if o.Directory.Config.UserManagedLoadBalancer && o.Flags["advertise-address"] == "" {
		return errors.New("with a user-managed load balancer the API VIP is never the VM's: " +
			"set bootstrapExternalStaticIP, or end the command with -- --advertise-address ADDRESS")
	}
	for name, value := range o.Flags {
		if err := CheckFlag(name); err != nil {
			return err
		}
		if !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
			return fmt.Errorf("--%s holds a control character, or is not UTF-8", name)
		}
		flags[name] = value
	}
	d.write(settingsFile, private, environmentFile(flags))
	return nil
}

// advertised returns what hosts and BMCs are given in place of the API VIPs, which can leave the VM for good
// before the last host has booted. It is empty for a VM that has no fixed address.
func advertised(network Network, config *installconfig.Config) (addresses []string) {
	if !network.StaticIP.IsValid() && !network.ExtraIP.IsValid() {
		return nil
	}
	// Hosts are given the first address that suits them, so the VIPs' order of families is kept.
	for _, address := range slices.Concat(config.APIVIPs, []netip.Addr{network.StaticIP, network.ExtraIP}) {
		if own, found := network.fixedAddressLike(address); found {
			address = own
		} else if !address.IsValid() || config.UserManagedLoadBalancer {
			continue
		}
		if !slices.Contains(addresses, address.String()) {
			addresses = append(addresses, address.String())
		}
	}
	return addresses
}

func environmentFile(flags map[string]string) (text []byte) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		variable := strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		text = fmt.Appendf(text, "METALSTRAP_%s=\"%s\"\n", variable, escape.Replace(flags[name]))
	}
	return text
}
