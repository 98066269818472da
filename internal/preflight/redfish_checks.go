package preflight

import (
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
)

// The agent backdates its certificate by an hour, and the cluster's are valid from when they were made.
const maxClockSkew = 30 * time.Minute

// checkSystem runs what can stop an install first. A check that can't read what it needs only warns.
func (r redfish) checkSystem(s system) {
	managers := sync.OnceValues(func() ([]manager, error) { return r.managersOf(s) })
	for _, check := range []struct {
		name string
		run  func() error
	}{
		{CheckBootMode, func() error { r.checkBootMode(s); return nil }},
		{CheckVirtualMedia, func() error { return r.checkVirtualCD(s, managers) }},
		{CheckClock, func() error { return r.checkClock(managers) }},
		{CheckBootMAC, func() error { return r.checkBootMAC(s) }},
	} {
		if !r.runs(check.name) {
			continue
		}
		if err := check.run(); err != nil {
			r.warnf(check.name, "not checked: %s", explain(err, r.host.BMC.Address))
		}
	}
}

func (r redfish) managersOf(s system) ([]manager, error) {
	managers := make([]manager, len(s.Links.ManagedBy))
	for i, at := range s.Links.ManagedBy {
		if err := r.get(at.Path, &managers[i]); err != nil {
			return nil, err
		}
	}
	return managers, nil
}

func (r redfish) checkBootMode(s system) {
	want := "UEFI"
	if r.host.BootMode == host.Legacy {
		want = "Legacy"
	}
	switch allowed := s.Boot.AllowedModes; {
	case s.Boot.Mode != want && len(allowed) > 0 && !slices.Contains(allowed, want):
		r.failf(CheckBootMode, "bootMode is %s, but the BMC allows only %s; change bootMode, or the mode in the server's firmware setup", r.host.BootMode, some(allowed))
	case r.host.BootMode == host.UEFISecureBoot && s.SecureBoot.Path == "":
		r.failf(CheckBootMode, "bootMode is UEFISecureBoot, but the BMC cannot turn on secure boot; use bootMode: UEFI, and turn it on in the firmware setup")
	case s.Boot.Mode != want && s.Boot.Mode != "" && len(allowed) == 0:
		r.warnf(CheckBootMode, "the server boots in %s mode, and its BMC doesn't say that it can switch to %s; if it fails to, switch in the firmware setup", s.Boot.Mode, want)
	}
}

// checkVirtualCD looks where Ironic does: under the system, and under its managers.
func (r redfish) checkVirtualCD(s system, readManagers func() ([]manager, error)) error {
	if r.host.BMC.Address.BootPath != bmc.VirtualMedia {
		return nil
	}
	managers, unread := readManagers()
	places := []link{s.VirtualMedia}
	for _, m := range managers {
		places = append(places, m.VirtualMedia)
	}
	for _, place := range places {
		drives, err := members[struct{ MediaTypes []string }](r, place)
		if err != nil {
			unread = err
		}
		for _, drive := range drives {
			if slices.Contains(drive.MediaTypes, "CD") || slices.Contains(drive.MediaTypes, "DVD") {
				return nil
			}
		}
	}
	if unread == nil {
		r.failf(CheckVirtualMedia, "the BMC has no virtual CD; enable virtual media, which may need a licence, or boot by PXE with the scheme redfish")
	}
	return unread
}

func (r redfish) checkClock(readManagers func() ([]manager, error)) error {
	managers, err := readManagers()
	if len(managers) == 0 {
		return err
	}
	clock, err := time.Parse(time.RFC3339, managers[0].DateTime)
	if skew := time.Since(clock).Abs(); err == nil && skew > maxClockSkew {
		r.warnf(CheckClock, "the BMC's clock says %s, which is %s off; if the server's is too, it will reject the cluster's certificates, so set it or add additionalNTPServers",
			clock.UTC().Format(time.RFC3339), strings.TrimSuffix(skew.Round(time.Minute).String(), "0s"))
	}
	return nil
}

func (r redfish) checkBootMAC(s system) error {
	nics, err := members[struct{ MACAddress, PermanentMACAddress string }](r, s.EthernetInterfaces)
	var macs []string
	for _, nic := range nics {
		for _, text := range []string{nic.MACAddress, nic.PermanentMACAddress} {
			if mac, err := net.ParseMAC(text); err == nil && !slices.Contains(macs, mac.String()) {
				macs = append(macs, mac.String())
			}
		}
	}
	if len(macs) > 0 && !slices.Contains(macs, r.host.BootMAC) {
		r.warnf(CheckBootMAC, "the BMC doesn't list the boot MAC %s, only %s; unless it is on an add-in card, bootMACAddress or bmc.address is wrong", r.host.BootMAC, some(macs))
	}
	return err
}
