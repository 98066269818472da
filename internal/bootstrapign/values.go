package bootstrapign

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path"
	"regexp"
	"strings"

	"github.com/metalstrap/metalstrap/internal/certs"
)

const (
	downloadScript = "/usr/local/bin/release-image-download.sh"
	staticKeyfile  = "/etc/NetworkManager/system-connections/nmconnection"
)

var (
	releaseLine = regexp.MustCompile(`(?m)^\s*(?:export\s+)?RELEASE_IMAGE=["']?([^\s"'$]+)`)
	macLine     = regexp.MustCompile(`(?m)^Environment=.*\bPROVISIONING_MAC="?([[:xdigit:]:-]+)`)
	keyfileLine = regexp.MustCompile(`(?m)^(address|addresses|address1|gateway|dns)=([[:xdigit:].:/]*)`)
)

// ReleaseImage returns the reference of the release that the file was made for.
func (f *File) ReleaseImage() (string, error) {
	script, err := f.Text(downloadScript)
	if err != nil {
		return "", err
	}
	if match := releaseLine.FindSubmatch(script); match != nil {
		return string(match[1]), nil
	}
	return "", errors.New("it names no release image")
}

// ReleaseImage is File.ReleaseImage for the file at a path.
func ReleaseImage(path string) (string, error) {
	f, err := Open(path)
	if err != nil {
		return "", err
	}
	return f.ReleaseImage()
}

// ProvisioningMAC returns the MAC that openshift-install picked for the bootstrap VM's provisioning
// NIC, or "" if the file names none. The user's copy of install-config.yaml lacks it.
func ProvisioningMAC(path string) (string, error) {
	f, err := Open(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	var units []string
	for _, unit := range f.config.Systemd.Units {
		units = append(units, unit.Contents)
	}
	return MACInUnits(units)
}

// MACInUnits is ProvisioningMAC for the texts of the file's units.
func MACInUnits(units []string) (string, error) {
	match := macLine.FindStringSubmatch(strings.Join(units, "\n"))
	if match == nil {
		return "", nil
	}
	mac, err := net.ParseMAC(match[1])
	if err != nil {
		return "", fmt.Errorf("read PROVISIONING_MAC in bootstrap.ign: %w", err)
	}
	return mac.String(), nil
}

// StaticNetwork is the VM's external network, where it doesn't use DHCP. What the file doesn't give is not valid.
type StaticNetwork struct {
	Address      netip.Prefix
	Gateway, DNS netip.Addr
	// EmptyGateway means that the keyfile has the key with no value, for which NetworkManager refuses all of it.
	EmptyGateway bool
}

// StaticNetwork reads the keyfile that openshift-install makes from the bootstrapExternalStatic fields.
func (f *File) StaticNetwork() (StaticNetwork, error) {
	keyfile, err := f.Text(staticKeyfile)
	var network StaticNetwork
	for _, line := range keyfileLine.FindAllStringSubmatch(string(keyfile), -1) {
		switch key, value := line[1], line[2]; key {
		case "gateway":
			network.Gateway, _ = netip.ParseAddr(value)
			network.EmptyGateway = value == ""
		case "dns":
			network.DNS, _ = netip.ParseAddr(value)
		default:
			network.Address, _ = netip.ParsePrefix(value)
		}
	}
	return network, err
}

// Certificate is one of the cluster's, with the name of its file.
type Certificate struct {
	*x509.Certificate
	File string
}

// Certificates returns those that the bootstrap forms the cluster with. The ones in folders of their own belong to
// the stock provisioning stack, and are left out.
func (f *File) Certificates() ([]Certificate, error) {
	var found []Certificate
	for _, e := range f.entries("/opt/openshift/tls/*.crt") {
		text, err := e.text()
		if err != nil {
			return nil, err
		}
		for _, certificate := range certs.Parse(string(text)) {
			found = append(found, Certificate{Certificate: certificate, File: path.Base(e.Path)})
		}
	}
	return found, nil
}
