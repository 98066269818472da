package preflight

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
)

// The causes of the findings about one host. Those of a BMC that can't be read are in package bmc,
// and that of a running server is in package host.
const (
	// PowerUnknown means that the BMC doesn't say whether the server is running.
	PowerUnknown finding.Cause = "power-unknown"
	// WrongScheme means that the scheme of bmc.address doesn't work with this maker's BMC or its firmware.
	WrongScheme finding.Cause = "wrong-scheme"
	// NoBootTarget means that the BMC can't have the server boot from the device that the scheme needs.
	NoBootTarget finding.Cause = "no-boot-target"
	// NoVirtualCD means that the BMC has no virtual drive that Ironic would put an ISO into.
	NoVirtualCD finding.Cause = "no-virtual-cd"
	// BasicLicence means that the BMC's licence may not cover virtual media.
	BasicLicence finding.Cause = "basic-licence"
	// BootModeUnsupported means that the BMC can't give the server the host's bootMode.
	BootModeUnsupported finding.Cause = "boot-mode-unsupported"
	// BootModeDiffers means that the server is in another boot mode, and the BMC may not be able to switch it.
	BootModeDiffers finding.Cause = "boot-mode-differs"
	// BootMACIsBMCs means that bootMACAddress belongs to the BMC, or to the server's USB link to it.
	BootMACIsBMCs finding.Cause = "boot-mac-is-bmcs"
	// BootMACUnlisted means that the BMC lists the server's NICs, and none has bootMACAddress.
	BootMACUnlisted finding.Cause = "boot-mac-unlisted"
	// BootLinkDown means that the server is on, and the BMC sees no link on its boot NIC.
	BootLinkDown finding.Cause = "boot-link-down"
	// WrongArchitecture means that the server's CPUs can't run the images of its pool.
	WrongArchitecture finding.Cause = "wrong-architecture"
	// Unhealthy means that the BMC rates the server's health as Warning or Critical.
	Unhealthy finding.Cause = "unhealthy"
	// HintNamesRAIDMember means that rootDeviceHints names a drive that the OS can't see behind its RAID volume.
	HintNamesRAIDMember finding.Cause = "hint-names-raid-member"
	// BMCClockOff means that the BMC's clock, which the server's often follows, is more than 30 minutes off.
	BMCClockOff finding.Cause = "bmc-clock-off"
	// NotChecked means that the BMC didn't give the facts that a check needs.
	NotChecked finding.Cause = "not-checked"
)

// The agent backdates its certificate by an hour, and the cluster's are valid from when they were made.
const maxClockSkew = 30 * time.Minute

// HostFacts is all that the checks of one host go by.
type HostFacts struct {
	Host   host.Host
	Survey bmc.Survey
	// MayBeOn means that the user consents to a restart, or that this install powered the server on.
	MayBeOn bool
	// Skip names the checks to leave out.
	Skip []string
}

// CheckHost says what a survey shows about one host. The first finding names the server.
// What would be an error is a warning for a host that we don't install, but for a server that is running.
func CheckHost(f HostFacts) []finding.Finding {
	findings := about(f.Host, CheckBMC, f.describe())
	for _, check := range []struct {
		name string
		run  func() []finding.Finding
	}{
		{CheckScheme, f.checkScheme},
		{CheckArchitecture, f.checkArchitecture},
		{CheckVirtualMedia, f.checkVirtualMedia},
		{CheckBootMode, f.checkBootMode},
		{CheckBootMAC, f.checkBootMAC},
		{CheckRootDevice, f.checkRootDevice},
		{CheckHealth, f.checkHealth},
		{CheckClock, f.checkClock},
	} {
		if !slices.Contains(f.Skip, check.name) {
			findings = append(findings, about(f.Host, check.name, check.run())...)
		}
	}
	// This comes last, so that nobody stops a server only to learn that it can't be installed anyway.
	return append(findings, f.checkPower()...)
}

// Unreachable is the finding for a host whose survey failed.
func Unreachable(h host.Host, err error) finding.Finding {
	failure, known := errors.AsType[*bmc.Error](err)
	if !known {
		failure = &bmc.Error{Cause: bmc.BadAnswer, Message: err.Error()}
	}
	found := one(finding.Error, failure.Cause, "%s", failure.Message)
	found[0].Permanent = failure.Permanent
	return about(h, CheckBMC, found)[0]
}

// about labels findings with their host and check.
func about(h host.Host, check string, findings []finding.Finding) []finding.Finding {
	for i := range findings {
		findings[i].Host, findings[i].Check = h.Name, check
		if findings[i].Severity == finding.Error && !h.Install {
			findings[i].Severity = finding.Warning
		}
	}
	return findings
}

func (f HostFacts) describe() []finding.Finding {
	power := "off"
	if f.Survey.PoweredOn {
		power = "on"
	} else if f.Survey.PowerUnknown {
		power = "unknown"
	}
	if f.Host.BMC.Address.Family == bmc.IPMI {
		return pass("IPMI answers: %s, cipher suite %s, power %s", f.Survey.System, f.Survey.IPMICipherSuite, power)
	}
	return pass("Redfish answers: %s, power %s", f.Survey.System, power)
}

// checkPower gives errors for a spare too, as the cluster overwrites one without asking.
func (f HostFacts) checkPower() []finding.Finding {
	var found []finding.Finding
	switch {
	case f.MayBeOn, !f.Survey.PoweredOn && !f.Survey.PowerUnknown:
		return nil
	case !f.Survey.PoweredOn:
		found = one(finding.Error, PowerUnknown, "the BMC doesn't say whether the server (%s) is on; "+
			"it may be starting, else restart the BMC or pass --take-over %s", f.Survey.System, f.Host.Name)
	case !f.Host.Install:
		found = refuse(host.CausePoweredOn, "the server (%s) is on, and the cluster would restart and overwrite it; "+
			"if it is the right one, power it off or pass --take-over %s", f.Survey.System, f.Host.Name)
	default:
		found = refuse(host.CausePoweredOn, "the server (%s) is on, and this install didn't power it on; "+
			"if it is the right one and may be overwritten, power it off or pass --take-over %s",
			f.Survey.System, f.Host.Name)
	}
	found[0].Host, found[0].Check = f.Host.Name, CheckPower
	return found
}

// checkScheme repeats the conditions on which Ironic's drivers refuse a node.
func (f HostFacts) checkScheme() []finding.Finding {
	address, system, boot := f.Host.BMC.Address, f.Survey.System, f.Survey.Boot
	firmware := f.Survey.Controller.Firmware
	plainMedia := address.Family == bmc.Redfish && address.BootPath == bmc.VirtualMedia
	switch {
	case address.Family == bmc.IDRAC && system.Manufacturer != "" && !f.Survey.Controller.IsIDRAC && !system.IsDell():
		scheme := "redfish"
		if address.BootPath == bmc.VirtualMedia {
			scheme = "redfish-virtualmedia"
		}
		return refuse(WrongScheme, "bmc.address has a scheme for Dell's iDRAC, but the server is made by %s; use %s",
			system.Manufacturer, scheme)
	case plainMedia && system.IsDell() && isBefore6(firmware):
		return refuse(WrongScheme, "Ironic refuses redfish-virtualmedia on an iDRAC with the firmware %s; "+
			"use the scheme idrac-virtualmedia, or update an iDRAC 9 to 6.00 or later", firmware)
	case address.BootPath == bmc.UEFIHTTP && !boot.Allows("UefiHttp"):
		return refuse(NoBootTarget, "the scheme redfish-uefihttp needs the boot target UefiHttp, and the BMC offers "+
			"only %s; use redfish-virtualmedia, or enable HTTP boot in the firmware setup", some(boot.AllowedTargets))
	case address.BootPath == bmc.PXE && !boot.Allows("Pxe"):
		return refuse(NoBootTarget, "the scheme needs the boot target Pxe, and the BMC offers only %s; "+
			"use redfish-virtualmedia, or enable PXE in the firmware setup", some(boot.AllowedTargets))
	}
	return nil
}

// isBefore6 reports whether an iDRAC's firmware is below 6.00. That of an iDRAC 10 is, as it began again at 1.00.
func isBefore6(firmware string) bool {
	majorText, _, _ := strings.Cut(firmware, ".")
	major, err := strconv.Atoi(majorText)
	return err == nil && major < 6
}

func (f HostFacts) checkArchitecture() []finding.Finding {
	has, needs := f.Survey.Architecture, f.Host.Architecture
	if has == "" || needs == "" || has == needs {
		return nil
	}
	inConfig := map[string]string{"x86_64": "amd64", "aarch64": "arm64"}
	return refuse(WrongArchitecture, "the server is %s (%s), but its pool is %s; correct the pool's architecture, "+
		"or bmc.address", inConfig[has], cmp.Or(f.Survey.CPUModel, has), inConfig[needs])
}

func (f HostFacts) checkVirtualMedia() []finding.Finding {
	if f.Host.BMC.Address.BootPath != bmc.VirtualMedia {
		return nil
	}
	const byPXE = "boot by PXE with the scheme redfish"
	drives, unread := f.Survey.VirtualMedia, f.Survey.Unread[bmc.PartVirtualMedia]
	hasCD := slices.ContainsFunc(drives, bmc.VirtualDrive.TakesCD)
	untyped := slices.IndexFunc(drives, func(d bmc.VirtualDrive) bool { return len(d.MediaTypes) == 0 })
	switch {
	case !hasCD && unread != nil && unread.Permanent:
		return refuse(unread.Cause, "virtual media can't be used: %s, or %s", unread.Message, byPXE)
	case !hasCD && unread != nil && unread.Status != http.StatusNotFound:
		return notChecked(unread)
	case !hasCD && untyped >= 0:
		return refuse(NoVirtualCD, "the BMC's virtual drive %s lists no MediaTypes, so Ironic skips it; "+
			"update the BMC's firmware, or %s", drives[untyped].Name, byPXE)
	case !hasCD:
		return refuse(NoVirtualCD, "the BMC has no virtual CD; enable virtual media, which may need a licence, or %s", byPXE)
	case !f.Survey.Boot.Allows("Cd"):
		return refuse(NoBootTarget, "virtual media needs the boot target Cd, and the BMC offers only %s; "+
			"update the BMC's firmware, or %s", some(f.Survey.Boot.AllowedTargets), byPXE)
	case f.Survey.Controller.HasBasicLicence():
		return warn(BasicLicence, "the BMC has the licence %s, which may refuse an ISO by URL; "+
			"install iLO Advanced, or %s", f.Survey.Controller.Licence, byPXE)
	}
	return nil
}

func (f HostFacts) checkBootMode() []finding.Finding {
	if f.Host.BMC.Address.Family == bmc.IPMI {
		return nil
	}
	want := "UEFI"
	if f.Host.BootMode == host.Legacy {
		want = "Legacy"
	}
	switch boot := f.Survey.Boot; {
	case boot.Mode != want && len(boot.AllowedModes) > 0 && !slices.Contains(boot.AllowedModes, want):
		return refuse(BootModeUnsupported, "bootMode is %s, but the BMC allows only %s; "+
			"change bootMode, or the mode in the server's firmware setup", f.Host.BootMode, some(boot.AllowedModes))
	case f.Host.BootMode == host.UEFISecureBoot && !boot.HasSecureBoot:
		return refuse(BootModeUnsupported, "bootMode is UEFISecureBoot, but the BMC cannot turn on secure boot; "+
			"use bootMode: UEFI, and turn it on in the firmware setup")
	case boot.Mode != want && boot.Mode != "" && len(boot.AllowedModes) == 0:
		return warn(BootModeDiffers, "the server boots in %s mode, and its BMC doesn't say that it can switch to %s; "+
			"if it fails to, switch in the firmware setup", boot.Mode, want)
	}
	return nil
}

func (f HostFacts) checkBootMAC() []finding.Finding {
	mac := f.Host.BootMAC
	var listed []string
	for _, nic := range f.Survey.NICs {
		listed = append(listed, nic.MAC)
	}
	instead := "use that of one of the server's own NICs"
	if len(listed) > 0 {
		instead += ": " + some(listed)
	}
	nic, isListed := f.Survey.NIC(mac)
	switch unread := f.Survey.Unread[bmc.PartNICs]; {
	case mac == "":
		return nil
	case slices.Contains(f.Survey.Controller.MACs, mac):
		return refuse(BootMACIsBMCs, "the boot MAC %s is the BMC's own; %s", mac, instead)
	case slices.Contains(f.Survey.USBMACs, mac):
		return refuse(BootMACIsBMCs, "the boot MAC %s is that of the USB link to the BMC; %s", mac, instead)
	case isListed && nic.Link == bmc.LinkDown && f.Survey.PoweredOn:
		// A NIC has no link while its server is off, so only this case says anything about the cable.
		return warn(BootLinkDown, "the server is on, and its boot NIC %s has no link; "+
			"check its cable and switch port, or choose another bootMACAddress", mac)
	case !isListed && unread != nil:
		return notChecked(unread)
	case !isListed && len(listed) > 0:
		return warn(BootMACUnlisted, "the BMC doesn't list the boot MAC %s, only %s; "+
			"unless it is on an add-in card, bootMACAddress or bmc.address is wrong", mac, some(listed))
	}
	return nil
}

func (f HostFacts) checkRootDevice() []finding.Finding {
	hints := f.Host.DiskHints()
	for i, drive := range f.Survey.Drives {
		bySerial := hints.SerialNumber != "" && strings.EqualFold(hints.SerialNumber, drive.SerialNumber)
		byWWN := drive.WWN != "" && (strings.EqualFold(hints.WWN, drive.WWN) ||
			strings.EqualFold(hints.WWNWithExtension, drive.WWN))
		if drive.RAIDMember && (bySerial || byWWN) {
			return warn(HintNamesRAIDMember, "rootDeviceHints names a drive behind a RAID volume, "+
				"which the OS won't see; %s", volumeAdvice(f.Survey.Volumes, i))
		}
	}
	return nil
}

// volumeAdvice says how to name the volume that a drive is a member of.
func volumeAdvice(volumes []bmc.Volume, drive int) string {
	for _, volume := range volumes {
		if !slices.Contains(volume.Drives, drive) || volume.WWN == "" {
			continue
		}
		hints := host.Hints{WWN: volume.WWN}
		if hasExtension := strings.HasPrefix(volume.WWN, "0x") && len(volume.WWN) > len("0x")+16; hasExtension {
			hints = host.Hints{WWNWithExtension: volume.WWN}
		}
		return fmt.Sprintf("name the volume instead: rootDeviceHints: {%s}", hints)
	}
	return "name the volume instead, by the WWN that the OS gives it"
}

func (f HostFacts) checkHealth() []finding.Finding {
	if health := f.Survey.Health; health == "Critical" || health == "Warning" {
		return warn(Unhealthy, "the BMC rates the server's health %s; look in the BMC's log for a failed part", health)
	}
	return nil
}

func (f HostFacts) checkClock() []finding.Finding {
	controller := f.Survey.Controller
	if unread := f.Survey.Unread[bmc.PartController]; controller.Clock == "" && unread != nil {
		return notChecked(unread)
	}
	if controller.Clock == "" {
		return nil
	}
	clock, err := time.Parse(time.RFC3339, controller.Clock)
	if err != nil {
		return warn(NotChecked, "not checked: the BMC gives its time as %q, which isn't Redfish's format; "+
			"see that the server's clock is right", controller.Clock)
	}
	if controller.ClockReadAt.Sub(clock).Abs() <= maxClockSkew {
		return nil
	}
	// Rounding keeps a clock that is three hours slow, less the time that the reply took, from showing as two.
	skew := clock.Sub(controller.ClockReadAt).Round(time.Minute)
	return warn(BMCClockOff, "the BMC's clock says %s, which is %s; if the server's is too, it will reject the "+
		"cluster's certificates, so set it or add additionalNTPServers", clock.UTC().Format(time.RFC3339),
		humanize.RelTime(clock, clock.Add(-skew), "behind", "ahead"))
}

func notChecked(err *bmc.Error) []finding.Finding {
	return warn(NotChecked, "not checked: %s", err.Message)
}

// some lists the start of what may be a long list.
func some(items []string) string {
	const most = 16
	if len(items) > most {
		items = append(slices.Clone(items[:most]), "...")
	}
	return strings.Join(items, ", ")
}
