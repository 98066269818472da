package bootmedia

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// Site is what a host needs to know of its surroundings.
type Site struct {
	// MediaURL is this server as the host itself reaches it, such as http://192.0.2.5:6180.
	MediaURL string
	// IronicURL is the agent's api_url. It may have a path.
	IronicURL string
	// IronicCA is PEM. Without it the agent trusts what the live system trusts.
	IronicCA string
	Config   *installconfig.Config
	// ReleaseImage, if known, has the probe try the release's registry.
	ReleaseImage string
	// Inspection makes an image whose probe can't wipe a disk, and looks whether the VIPs are free.
	Inspection bool
}

// These hold nothing that systemd, a shell, iPXE, GRUB, chrony or the agent's config would act on,
// so what matches needs no quoting in any of them.
var (
	plainName      = regexp.MustCompile(`^\w[\w.-]*$`)
	plainMAC       = regexp.MustCompile(`^[0-9a-f]{2}(:[0-9a-f]{2}){5}$`)
	plainMediaURL  = regexp.MustCompile(`^http://` + plainAuthority + `$`)
	plainIronicURL = regexp.MustCompile(`^https?://` + plainAuthority + `(/[\w.~-]*)*$`)
)

const plainAuthority = `(\w[\w.-]*|\[[0-9a-fA-F:.]+\])(:\d+)?`

// check refuses any text that wouldn't stay text. It prints no URL, as one may hold a password.
func (s Site) check(h host.Host) error {
	switch {
	case !plainName.MatchString(h.Name):
		return fmt.Errorf("%q is not a host name", h.Name)
	case !plainMAC.MatchString(h.BootMAC) && (h.BootMAC != "" || !s.Inspection || s.onProvisioningNetwork()):
		return fmt.Errorf("%q is not a MAC address", h.BootMAC)
	case !plainMediaURL.MatchString(s.MediaURL):
		return errors.New("the image server's URL must be http://HOST:PORT and nothing more")
	case !plainIronicURL.MatchString(s.IronicURL):
		return errors.New("the URL of Ironic must be a scheme, a host, a port and a plain path, " +
			"with no user, password or query")
	}
	for _, server := range s.Config.NTPServers {
		address, err := netip.ParseAddr(server)
		if !plainName.MatchString(server) && (err != nil || address.Zone() != "") {
			return fmt.Errorf("NTP server %q is neither a host name nor an address", server)
		}
	}
	return nil
}

// mediaAddress returns the address in MediaURL, which is not valid for a name, and the port.
func (s Site) mediaAddress() (netip.Addr, string) {
	parsed, err := url.Parse(s.MediaURL)
	if err != nil {
		return netip.Addr{}, ""
	}
	address, _ := netip.ParseAddr(parsed.Hostname())
	return address, parsed.Port()
}

// registryName stands for an IPv6 address, which podman doesn't take in an image's name.
const registryName = "metalstrap.internal"

// registry returns this server as an image's name begins, and the line of /etc/hosts that it needs.
// The port is always there: without one, podman would take a plain name for a repository.
func (s Site) registry() (authority, hostsLine string) {
	address, port := s.mediaAddress()
	authority = s.MediaURL[len("http://"):]
	if port == "" {
		port = "80"
		authority += ":80"
	}
	if address.Is6() {
		return net.JoinHostPort(registryName, port), fmt.Sprintf("\n%s %s\n", address, registryName)
	}
	return authority, ""
}

func (s Site) onProvisioningNetwork() bool {
	address, _ := s.mediaAddress()
	return s.Config.Provisioning.Mode != installconfig.Disabled && s.Config.Provisioning.CIDR.Contains(address)
}

// kernelArguments are those that the site needs on every boot path. RHCOS's initramfs supports FIPS mode in a
// live system, and the stock installer asks for it in both its ISO and its PXE scripts.
func (s Site) kernelArguments() []string {
	if s.Config.FIPS {
		return []string{"fips=1"}
	}
	return nil
}

// ipOptions is the kernel argument that the agent gives the installed system's first boot.
func (s Site) ipOptions() string {
	has := func(family func(netip.Addr) bool) bool {
		return slices.ContainsFunc(s.Config.MachineNetworks, func(p netip.Prefix) bool { return family(p.Addr()) })
	}
	switch {
	case !has(netip.Addr.Is6):
		return "ip=dhcp"
	case has(netip.Addr.Is4):
		return "ip=dhcp,dhcp6"
	default:
		return "ip=dhcp6"
	}
}
