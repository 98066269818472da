package serverlist

import (
	"errors"
	"net"
	"net/netip"
	"regexp"
	"strings"

	"github.com/metalstrap/metalstrap/internal/bmc"
)

// Address is where to look for a BMC.
type Address struct {
	// Address is what to try first. Unless Scheme is set, its boot path is only a stand-in.
	bmc.Address
	// Scheme is set where the list gives a whole bmc.address, and so has chosen.
	Scheme string
	// IPMI is what to try if nothing speaks Redfish there. It is nil where the list leaves no such choice.
	IPMI *bmc.Address
}

var (
	addressRange = regexp.MustCompile(`^\d+(\.\d+){2}\.(\d+\s*[-–~]|\*|x$|[\[{])|^[\da-fA-F.:]*[.:][\da-fA-F.:]*/\d+$`)
	systemPath   = regexp.MustCompile(`^(?i)redfish/v1/Systems/[^/?#]+`)
)

func isIP(cell string) bool {
	_, err := netip.ParseAddr(clean(cell))
	return err == nil
}

// parseAddress reads an IP address or a name, with or without a port; a URL; or a whole bmc.address.
func parseAddress(text string) (Address, error) {
	if addressRange.MatchString(text) {
		return Address{}, errors.New("the address is a range or a network, and those aren't scanned; list each BMC's own")
	}
	scheme, rest, isURL := strings.Cut(text, "://")
	if !isURL {
		scheme, rest = "https", text
	}
	scheme = strings.ToLower(scheme)
	if scheme != "http" && scheme != "https" {
		whole, err := bmc.ParseAddress(text)
		return Address{Address: whole, Scheme: scheme}, err
	}

	authority, path, _ := strings.Cut(rest, "/")
	if isIP(authority) && strings.Contains(authority, ":") {
		authority = "[" + authority + "]"
	}
	// Any other path is that of the BMC's login page, copied from a browser.
	redfish, err := bmc.ParseAddress("redfish+" + scheme + "://" + authority + "/" + systemPath.FindString(path))
	if err != nil {
		return Address{}, err
	}
	if redfish.SystemPath != "" || isURL && redfish.Port != "" {
		return Address{Address: redfish}, nil
	}
	if redfish.Port == "443" {
		authority = net.JoinHostPort(redfish.Host, ipmiPort)
	}
	ipmi, err := bmc.ParseAddress("ipmi://" + authority)
	if redfish.Port == ipmiPort {
		return Address{Address: ipmi, Scheme: "ipmi"}, err
	}
	return Address{Address: redfish, IPMI: &ipmi}, err
}

const ipmiPort = "623"

// Shown is the address for a message: a whole bmc.address as it was given, and otherwise where the BMC is.
func (a Address) Shown() string {
	if a.Scheme != "" {
		return a.Text
	}
	return a.Endpoint + a.SystemPath
}
