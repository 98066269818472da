package installconfig

import (
	"regexp"
	"strings"

	"github.com/metalstrap/metalstrap/internal/host"
)

var (
	deviceName = regexp.MustCompile(`^/dev/(disk/by-path/)?[^/\s]+$`)
	hctl       = regexp.MustCompile(`^\d+:\d+:\d+:\d+$`)
	oneWord    = regexp.MustCompile(`^[!-~]+$`)
	scsiWWN    = regexp.MustCompile(`^(?i:0x|naa\.|wwn-0x)?([[:xdigit:]]{16}|[[:xdigit:]]{32})$`)
	oneLine    = regexp.MustCompile(`^[^\pC]+$`)
)

func hintKeys() []string {
	return []string{
		"deviceName", "hctl", "model", "vendor", "serialNumber",
		"wwn", "wwnWithExtension", "wwnVendorExtension", "minSizeGigabytes", "rotational",
	}
}

func (e *entry) readDisk() {
	e.HardwareProfile = e.at.Get("hardwareProfile").Choice("default", "unknown", "libvirt", "openstack", "dell",
		"dell-raid", "empty")
	switch e.HardwareProfile {
	case "", "default":
		e.HardwareProfile = "unknown"
	case "libvirt":
		e.ProfileHints = &host.Hints{DeviceName: "/dev/vda"}
	case "openstack":
		e.ProfileHints = &host.Hints{DeviceName: "/dev/vdb"}
	case "dell":
		e.ProfileHints = &host.Hints{HCTL: "0:0:0:0"}
	case "dell-raid":
		e.ProfileHints = &host.Hints{HCTL: "0:2:0:0"}
	}

	f := e.at.Get("rootDeviceHints")
	if f.Node == nil {
		return
	}
	before := f.CountErrors()
	hints := readHints(closedSection(f, hintKeys()...))
	switch {
	case !hints.IsEmpty():
		e.Hints = &hints
	case f.CountErrors() > before:
	case e.ProfileHints != nil:
		// The installer would use the profile for null, and any disk for {}.
		f.Errorf("names no disk, while hardwareProfile names one (%s); fill in the hints, or remove them", e.ProfileHints)
	default:
		f.Warnf("names no disk, so the host must have only one; add a hint such as wwn or serialNumber")
	}
}

func readHints(s section) host.Hints {
	for _, key := range hintKeys() {
		// Dropping one hint would let the others match a different disk.
		if hint := s.Get(key); hint.Node != nil && !hint.IsSet() {
			hint.Errorf("is empty; give a value, or remove the line")
		}
	}
	hints := host.Hints{
		DeviceName: s.Get("deviceName").Matching("/dev/NAME or /dev/disk/by-path/NAME; "+
			"for a by-id link, use wwn or serialNumber", deviceName.MatchString),
		HCTL:               s.Get("hctl").Matching("a SCSI address such as 0:2:0:0", hctl.MatchString),
		Model:              s.Get("model").Matching("one line of text", oneLine.MatchString),
		Vendor:             s.Get("vendor").Matching("one line of text", oneLine.MatchString),
		SerialNumber:       s.Get("serialNumber").Matching("one line of text", oneLine.MatchString),
		WWN:                readWWN(s.Get("wwn")),
		WWNWithExtension:   readWWN(s.Get("wwnWithExtension")),
		WWNVendorExtension: readWWN(s.Get("wwnVendorExtension")),
		MinSizeGigabytes:   s.Get("minSizeGigabytes").Count(),
	}
	if rotational := s.Get("rotational"); rotational.IsSet() {
		hints.Rotational = new(rotational.Bool())
	}
	return hints
}

func readWWN(f field) string {
	return canonicalWWN(f.Matching("a WWN such as 0x5000c500a1b2c3d4", oneWord.MatchString))
}

// canonicalWWN spells a WWN as Linux does, and as the cluster must be given it. A BMC or a drive's label shows it
// in capitals without 0x. An NVMe drive's, which begins with eui. or nvme., stays as it is.
func canonicalWWN(text string) string {
	if match := scsiWWN.FindStringSubmatch(strings.ReplaceAll(text, ":", "")); match != nil {
		return "0x" + strings.ToLower(match[1])
	}
	return text
}
