package dhcp

import (
	"encoding/json"
	"fmt"
	"net"
	"regexp"
)

// BootstrapMAC returns the MAC that openshift-install picked for the bootstrap VM's provisioning
// NIC, or "" if its Ignition names none. The user's copy of install-config.yaml lacks it.
func BootstrapMAC(bootstrapIgnition []byte) (string, error) {
	var config struct {
		Systemd struct {
			Units []struct{ Contents string }
		}
	}
	if err := json.Unmarshal(bootstrapIgnition, &config); err != nil {
		return "", fmt.Errorf("read bootstrap.ign: %w", err)
	}
	assignment := regexp.MustCompile(`(?m)^Environment=.*\bPROVISIONING_MAC="?([[:xdigit:]:-]+)`)
	for _, unit := range config.Systemd.Units {
		if match := assignment.FindStringSubmatch(unit.Contents); match != nil {
			mac, err := net.ParseMAC(match[1])
			if err != nil {
				return "", fmt.Errorf("read PROVISIONING_MAC in bootstrap.ign: %w", err)
			}
			return mac.String(), nil
		}
	}
	return "", nil
}
