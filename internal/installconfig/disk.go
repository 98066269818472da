package installconfig

import (
	"regexp"

	"github.com/metalstrap/metalstrap/internal/host"
)

var (
	deviceName = regexp.MustCompile(`^/dev/(disk/by-path/)?[^/\s]+$`)
	hctl       = regexp.MustCompile(`^\d+:\d+:\d+:\d+$`)
	oneWord    = regexp.MustCompile(`^[!-~]+$`)
	oneLine    = regexp.MustCompile(`^[^\pC]+$`)
)

func hintKeys() []string {
	return []string{
		"deviceName", "hctl", "model", "vendor", "serialNumber",
		"wwn", "wwnWithExtension", "wwnVendorExtension", "minSizeGigabytes", "rotational",
	}
}

func (e *entry) readDisk() {
	e.HardwareProfile = e.at.get("hardwareProfile").choice("default", "unknown", "libvirt", "openstack", "dell", "dell-raid", "empty")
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

	f := e.at.get("rootDeviceHints")
	if f.node == nil {
		return
	}
	before := len(f.report.problems)
	hints := readHints(f.closed(hintKeys()...))
	switch {
	case !hints.IsEmpty():
		e.Hints = &hints
	case len(f.report.problems) > before:
	case e.ProfileHints != nil:
		// The installer would use the profile for null, and any disk for {}.
		f.errorf("names no disk, while hardwareProfile names one (%s); fill in the hints, or remove them", e.ProfileHints)
	default:
		f.warnf("names no disk, so the host must have only one; add a hint such as wwn or serialNumber")
	}
}

func readHints(s section) host.Hints {
	for _, key := range hintKeys() {
		// Dropping one hint would let the others match a different disk.
		if hint := s.get(key); hint.node != nil && !hint.isSet() {
			hint.errorf("is empty; give a value, or remove the line")
		}
	}
	const wantWWN = "a WWN such as 0x5000c500a1b2c3d4"
	hints := host.Hints{
		DeviceName:         s.get("deviceName").matching("/dev/NAME or /dev/disk/by-path/NAME; for a by-id link, use wwn or serialNumber", deviceName.MatchString),
		HCTL:               s.get("hctl").matching("a SCSI address such as 0:2:0:0", hctl.MatchString),
		Model:              s.get("model").matching("one line of text", oneLine.MatchString),
		Vendor:             s.get("vendor").matching("one line of text", oneLine.MatchString),
		SerialNumber:       s.get("serialNumber").matching("one line of text", oneLine.MatchString),
		WWN:                s.get("wwn").matching(wantWWN, oneWord.MatchString),
		WWNWithExtension:   s.get("wwnWithExtension").matching(wantWWN, oneWord.MatchString),
		WWNVendorExtension: s.get("wwnVendorExtension").matching(wantWWN, oneWord.MatchString),
		MinSizeGigabytes:   s.get("minSizeGigabytes").count(),
	}
	if rotational := s.get("rotational"); rotational.isSet() {
		hints.Rotational = new(rotational.boolean())
	}
	return hints
}
