package bmc

import (
	"errors"
	"fmt"
	"strings"
)

type kind struct {
	family   Family
	bootPath BootPath
}

// parseScheme returns what a scheme stands for, and http or https.
func parseScheme(scheme string) (kind, string, error) {
	name, transport, hasTransport := strings.Cut(scheme, "+")
	k, known := kindOf(name)
	switch {
	case !known:
		return kind{}, "", unknownScheme(name)
	case !hasTransport:
		return k, "https", nil
	case k.family == IPMI:
		return kind{}, "", fmt.Errorf("the scheme %s takes no + suffix", name)
	case transport != "http" && transport != "https":
		return kind{}, "", errors.New("the scheme's suffix must be +http or +https")
	}
	return k, transport, nil
}

func kindOf(scheme string) (kind, bool) {
	switch scheme {
	case "ipmi", "libvirt":
		return kind{IPMI, PXE}, true
	case "redfish", "ilo5-redfish":
		return kind{Redfish, PXE}, true
	case "redfish-virtualmedia", "ilo5-virtualmedia":
		return kind{Redfish, VirtualMedia}, true
	case "redfish-uefihttp":
		return kind{Redfish, UEFIHTTP}, true
	case "idrac-redfish":
		return kind{IDRAC, PXE}, true
	case "idrac-virtualmedia":
		return kind{IDRAC, VirtualMedia}, true
	}
	return kind{}, false
}

func unknownScheme(scheme string) error {
	var successor string
	switch scheme {
	case "idrac":
		successor = "idrac-virtualmedia or idrac-redfish"
	case "ilo5":
		return retiredScheme(scheme, "4.20", "ilo5-virtualmedia or ilo5-redfish")
	case "ilo4", "ilo4-virtualmedia":
		return retiredScheme(scheme, "4.20", "ipmi, with a provisioning network")
	case "irmc":
		return retiredScheme(scheme, "4.21", "redfish-virtualmedia or redfish")
	case "ibmc":
		successor = "redfish-virtualmedia or redfish"
	case "http", "https":
		return fmt.Errorf("%[1]s does not say how the server boots; use redfish-virtualmedia+%[1]s or redfish+%[1]s", scheme)
	default:
		return errors.New("unknown scheme; use redfish-virtualmedia, idrac-virtualmedia, ilo5-virtualmedia, " +
			"redfish-uefihttp, redfish, idrac-redfish, ilo5-redfish, ipmi or libvirt")
	}
	return fmt.Errorf("the scheme %s has been removed from Metal3; use %s", scheme, successor)
}

// retiredScheme is the error for a scheme that some supported releases still have.
func retiredScheme(scheme, lastRelease, successor string) error {
	return fmt.Errorf("metalstrap doesn't support the scheme %s, which OpenShift has only up to %s; use %s",
		scheme, lastRelease, successor)
}
