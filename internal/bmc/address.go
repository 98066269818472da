package bmc

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const ipmiPort = "623"

var hostName = regexp.MustCompile(`^(?i)([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)*[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.?$`)

// ParseAddress reads a bmc.address. Its errors never quote the whole text, which may hold a password.
func ParseAddress(text string) (Address, error) {
	u, err := parseURL(text)
	if err != nil {
		return Address{}, err
	}
	kind, transport, err := parseScheme(u.Scheme)
	if err != nil {
		return Address{}, err
	}
	if err := checkAuthority(u); err != nil {
		return Address{}, err
	}
	a := Address{Text: text, Family: kind.family, BootPath: kind.bootPath, Host: u.Hostname(), Port: u.Port()}
	if a.Family == IPMI {
		return a.withIPMI(u)
	}
	return a.withRedfish(u, transport)
}

// parseURL also takes the short forms: host, ip:port and scheme:host.
func parseURL(text string) (*url.URL, error) {
	switch {
	case text == "":
		return nil, errors.New("the address is empty")
	case strings.Contains(text, "@"):
		return nil, errors.New("the address holds credentials; move them to bmc.username and bmc.password")
	case strings.ContainsAny(text, " \t\r\n"):
		return nil, errors.New("the address holds a space or a line break; remove it and any note after it")
	}
	if !strings.Contains(text, "://") {
		var err error
		if text, err = withScheme(text); err != nil {
			return nil, err
		}
	}
	_, rest, _ := strings.Cut(text, "://")
	if strings.Contains(rest, "://") {
		return nil, errors.New("the address has two schemes; remove the second, which may have come from a browser")
	}
	if authority, _, _ := strings.Cut(rest, "/"); strings.Count(authority, ":") > 1 && !strings.Contains(authority, "[") {
		return nil, errors.New("the host has more than one colon; an IPv6 address needs brackets, as in ipmi://[fd00::1]")
	}
	u, err := url.Parse(text)
	if err != nil {
		return nil, errors.New("the address is not a URL such as " +
			"redfish-virtualmedia://10.0.0.5/redfish/v1/Systems/1 or ipmi://10.0.0.5:623")
	}
	return u, nil
}

// withScheme refuses the short forms that the cluster's operator would refuse after the hand-off.
func withScheme(text string) (string, error) {
	if _, err := netip.ParseAddrPort(text); err == nil {
		return "ipmi://" + text, nil
	}
	if ip, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil && ip.Is6() {
		return "", fmt.Errorf("an IPv6 address needs a scheme and brackets; write ipmi://[%s]", ip.WithZone(""))
	}
	before, after, found := strings.Cut(text, ":")
	_, notPort := strconv.ParseUint(after, 10, 16)
	switch {
	case !found && !strings.Contains(text, "/"):
		return "ipmi://" + text, nil
	case !found || notPort == nil || after == "":
		return "", errors.New("the address needs a scheme, such as ipmi:// or redfish-virtualmedia://")
	default:
		return before + "://" + after, nil
	}
}

func checkAuthority(u *url.URL) error {
	name := u.Hostname()
	ip, err := netip.ParseAddr(name)
	switch {
	case name == "":
		return errors.New("the address has no host; it follows the scheme and two slashes")
	case err == nil && ip.Zone() != "":
		return errors.New("the host has an IPv6 zone, which means nothing to the cluster; use a routable address")
	case err != nil && (!hostName.MatchString(name) || strings.Trim(name, "0123456789.") == ""):
		return errors.New("the host is neither an IP address nor a DNS name of letters, digits and hyphens")
	}
	if port, err := strconv.ParseUint(cmp.Or(u.Port(), "1"), 10, 16); err != nil || port == 0 {
		return errors.New("the port must be from 1 to 65535")
	}
	return nil
}

func (a Address) withIPMI(u *url.URL) (Address, error) {
	if strings.HasPrefix(strings.ToLower(u.Path), "/redfish") {
		return Address{}, errors.New("an IPMI address has a Redfish path; use the scheme redfish-virtualmedia or redfish")
	}
	a.Port = cmp.Or(a.Port, ipmiPort)
	a.Privilege = strings.ToUpper(cmp.Or(u.Query().Get("privilegelevel"), "ADMINISTRATOR"))
	if !slices.Contains([]string{"ADMINISTRATOR", "OPERATOR", "USER", "CALLBACK"}, a.Privilege) {
		return Address{}, errors.New("privilegelevel must be ADMINISTRATOR, OPERATOR, USER or CALLBACK")
	}
	return a, nil
}

func (a Address) withRedfish(u *url.URL, transport string) (Address, error) {
	if u.RawQuery != "" || u.Fragment != "" {
		return Address{}, errors.New("a Redfish address ends with the system's path; remove the ? or # and what follows")
	}
	a.Endpoint = transport + "://" + strings.TrimSuffix(u.Host, ":")
	if clean := path.Clean("/" + u.Path); clean != "/" && clean != "/redfish/v1" {
		a.SystemPath = u.EscapedPath()
	}
	return a, nil
}

// NeedsProvisioningNetwork reports whether the server can only boot by PXE.
func (a Address) NeedsProvisioningNetwork() bool { return a.BootPath == PXE }

// SupportsSecureBoot reports whether secure boot can be turned on through this BMC.
func (a Address) SupportsSecureBoot() bool { return a.Family != IPMI }

// Controller is the same for every spelling of one BMC, over any protocol on its standard port.
func (a Address) Controller() string {
	name := strings.TrimSuffix(strings.ToLower(a.Host), ".")
	if ip, err := netip.ParseAddr(name); err == nil {
		name = ip.Unmap().String()
	}
	port := strings.TrimLeft(a.Port, "0")
	if slices.Contains([]string{"", ipmiPort, "80", "443"}, port) {
		return name
	}
	return net.JoinHostPort(name, port)
}

// MayBe reports whether both addresses can lead to one server. No system path counts as every path.
func (a Address) MayBe(b Address) bool {
	return a.Controller() == b.Controller() && (a.System() == b.System() || a.System() == "" || b.System() == "")
}

// System is the same for every spelling of one system of a controller. It is empty for "the only one".
func (a Address) System() string {
	if a.SystemPath == "" {
		return ""
	}
	plain, _ := url.PathUnescape(a.SystemPath)
	return strings.ToLower(path.Clean(plain))
}
