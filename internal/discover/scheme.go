package discover

import (
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
)

const (
	// NeedsPXE means that the server can't boot from virtual media, so the config needs a provisioning network.
	NeedsPXE finding.Cause = "needs-pxe"
	// PlainHTTP means that the list names a BMC by http://, so its password crosses the network unencrypted.
	PlainHTTP finding.Cause = "plain-http"
)

// chooseAddress returns the server's bmc.address.
func chooseAddress(r Reading, s bmc.Survey) choice[bmc.Address] {
	if r.Address.Family == bmc.IPMI {
		if r.NoRedfish == nil {
			return chosen(r.Address, "the list's")
		}
		return chosen(r.Address, "IPMI answers, and Redfish doesn't", needsPXE("no Redfish: "+r.NoRedfish.Message))
	}
	scheme := chosen(r.Row.Address.Scheme, "the list's scheme")
	transport, authority, _ := strings.Cut(r.Address.Endpoint, "://")
	if scheme.value == "" {
		scheme = chooseScheme(s)
		if scheme.value == "" {
			return choice[bmc.Address]{findings: scheme.findings}
		}
		if transport == "http" {
			scheme.value += "+http"
		}
	}
	if transport == "http" {
		scheme.findings = append(scheme.findings, warning(checkBMC, PlainHTTP,
			"the list names this BMC by plain HTTP, so its password is not encrypted; use HTTPS if the BMC has it"))
	}
	// The BMC names the path, and must not be able to name another host with it.
	system, err := url.Parse(s.SystemPath)
	var address bmc.Address
	if err == nil {
		address, err = bmc.ParseAddress(scheme.value + "://" + authority + path.Join("/", system.EscapedPath()))
	}
	if err != nil {
		return notChosen[bmc.Address](failure(checkBMC, bmc.SystemPath,
			"the BMC calls its system %q, which can't be part of a bmc.address; update its firmware", s.SystemPath))
	}
	return chosen(address, scheme.reason, scheme.findings...)
}

func chooseScheme(s bmc.Survey) choice[string] {
	family, pxe, controller := "redfish", "redfish", "the BMC"
	if s.Controller.IsIDRAC || s.System.IsDell() {
		family, pxe, controller = "idrac", "idrac-redfish", "the BMC is Dell's, and"
	}
	var why string
	switch unread := s.Unread[bmc.PartVirtualMedia]; {
	case s.Controller.HasBasicLicence():
		why = "virtual media needs the iLO Advanced licence"
	case s.HasVirtualCD():
		return chosen(family+"-virtualmedia", controller+" has a virtual CD")
	case unread == nil:
		why = "the BMC has no virtual CD to boot from"
	case unread.Permanent || unread.Status == http.StatusNotFound:
		why = "its virtual media can't be read: " + unread.Message
	default:
		// A busy moment must not put a server on PXE for good.
		unknown := failure(checkBMC, unread.Cause, "it is not known whether the BMC has virtual media, so run again: %s",
			unread.Message)
		unknown.Permanent = false
		return notChosen[string](unknown)
	}
	return chosen(pxe, "Redfish, and a boot by PXE", needsPXE(why))
}

func needsPXE(why string) finding.Finding {
	return warning(checkBMC, NeedsPXE, "the server will boot by PXE, so provisioningNetwork can't be Disabled (%s)", why)
}
