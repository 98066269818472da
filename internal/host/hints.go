package host

import (
	"fmt"
	"strings"
)

// Hints describes a disk, as rootDeviceHints does. A disk must meet all that are set.
type Hints struct {
	DeviceName         string `json:"deviceName,omitempty"`
	HCTL               string `json:"hctl,omitempty"`
	Model              string `json:"model,omitempty"`
	Vendor             string `json:"vendor,omitempty"`
	SerialNumber       string `json:"serialNumber,omitempty"`
	WWN                string `json:"wwn,omitempty"`
	WWNWithExtension   string `json:"wwnWithExtension,omitempty"`
	WWNVendorExtension string `json:"wwnVendorExtension,omitempty"`
	MinSizeGigabytes   int    `json:"minSizeGigabytes,omitempty"`
	Rotational         *bool  `json:"rotational,omitempty"`
}

// IsEmpty reports whether the hints say nothing.
func (h Hints) IsEmpty() bool { return h == Hints{} }

// String gives the hints as the inside of a YAML flow mapping.
func (h Hints) String() string {
	var parts []string
	for _, hint := range [][2]string{
		{"deviceName", h.DeviceName}, {"hctl", h.HCTL}, {"model", h.Model}, {"vendor", h.Vendor},
		{"serialNumber", h.SerialNumber}, {"wwn", h.WWN},
		{"wwnWithExtension", h.WWNWithExtension}, {"wwnVendorExtension", h.WWNVendorExtension},
	} {
		if hint[1] != "" {
			parts = append(parts, fmt.Sprintf("%s: %q", hint[0], hint[1]))
		}
	}
	if h.MinSizeGigabytes != 0 {
		parts = append(parts, fmt.Sprintf("minSizeGigabytes: %d", h.MinSizeGigabytes))
	}
	if h.Rotational != nil {
		parts = append(parts, fmt.Sprintf("rotational: %t", *h.Rotational))
	}
	return strings.Join(parts, ", ")
}

// Equal reports whether both say the same.
func (h Hints) Equal(other Hints) bool { return h.String() == other.String() }
