package bootstrapign

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"regexp"
)

const downloadScript = "/usr/local/bin/release-image-download.sh"

var (
	releaseLine = regexp.MustCompile(`(?m)^\s*(?:export\s+)?RELEASE_IMAGE=["']?([^\s"'$]+)`)
	macLine     = regexp.MustCompile(`(?m)^Environment=.*\bPROVISIONING_MAC="?([[:xdigit:]:-]+)`)
)

// config has only the fields that all versions of Ignition share.
type config struct {
	Storage struct {
		Files []struct {
			Path     string
			Contents struct{ Source, Compression string }
		}
	}
	Systemd struct {
		Units []struct{ Contents string }
	}
}

func readConfig(path string) (c config, err error) {
	text, err := Read(path)
	if err == nil && json.Unmarshal(text, &c) != nil {
		err = errors.New("it is not an Ignition config")
	}
	return c, err
}

// ReleaseImage returns the reference of the release that the file was made for.
func ReleaseImage(path string) (string, error) {
	c, err := readConfig(path)
	if err != nil {
		return "", err
	}
	for _, file := range c.Storage.Files {
		if file.Path != downloadScript {
			continue
		}
		script, err := Decode(file.Contents.Source, file.Contents.Compression)
		if err != nil {
			return "", fmt.Errorf("%s: %w", downloadScript, err)
		}
		if match := releaseLine.FindSubmatch(script); match != nil {
			return string(match[1]), nil
		}
	}
	return "", errors.New("it names no release image")
}

// ProvisioningMAC returns the MAC that openshift-install picked for the bootstrap VM's provisioning
// NIC, or "" if the file names none. The user's copy of install-config.yaml lacks it.
func ProvisioningMAC(path string) (string, error) {
	c, err := readConfig(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	for _, unit := range c.Systemd.Units {
		if mac, err := MACInUnit(unit.Contents); mac != "" || err != nil {
			return mac, err
		}
	}
	return "", nil
}

// MACInUnit is ProvisioningMAC for the text of one unit.
func MACInUnit(contents string) (string, error) {
	match := macLine.FindStringSubmatch(contents)
	if match == nil {
		return "", nil
	}
	mac, err := net.ParseMAC(match[1])
	if err != nil {
		return "", fmt.Errorf("read PROVISIONING_MAC in bootstrap.ign: %w", err)
	}
	return mac.String(), nil
}
