package installconfig

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/secret"
)

var uuid = regexp.MustCompile(`^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$`)

// Placeholder is a BMC's user name or password that seems to be left over from a template or an example.
const Placeholder finding.Cause = "placeholder"

var placeholder = regexp.MustCompile(`^(\$\{.+\}|\$\(.+\)|\$[A-Z][A-Z_]+[0-9]?|\{\{.+\}\}|<.+>|%[A-Z_]+%|` +
	`(?i:(change|replace|fix)[-_ ]?(me|this)|your[-_ ].+|todo|tbd|redacted|placeholder|x{3,}|\*{3,}|\.{3}))$`)

func hostKeys() []string {
	return []string{
		"name", "role", "bmc", "bootMACAddress", "bootMode", "hardwareProfile", "rootDeviceHints", "networkConfig",
	}
}

func bmcKeys() []string {
	return []string{"address", "username", "password", "disableCertificateVerification"}
}

// entry is a host with the place it was read from. Its Role is the declared one until roles are assigned.
type entry struct {
	host.Host
	at      section
	address field
}

func (r *reader) readHosts(f field, p pools) {
	items := f.Require("the servers, each with a name, a bmc and a bootMACAddress").List()
	if len(items) > maxHosts {
		f.Errorf("has more than the limit of %d hosts; add the workers to the cluster later", maxHosts)
		return
	}
	var entries []entry
	for _, item := range items {
		entries = append(entries, r.readHost(item))
	}
	r.checkDistinct(entries)
	for _, e := range assignRoles(f, entries, p, r.installWorkers) {
		if e.BootMode == host.Legacy && e.Architecture == "aarch64" {
			e.at.Get("bootMode").Errorf("arm64 servers have no BIOS; use bootMode: UEFI")
		}
		r.readNetworkConfig(&e)
		r.Hosts = append(r.Hosts, e.Host)
	}
	r.checkBMCsAreNotHosts(f, entries)
	r.warnOfNmstatectl()
}

func (r *reader) readHost(f field) entry {
	s := closedSection(f.Require("a host, or remove the hyphen"), hostKeys()...)
	e := entry{at: s}
	name := s.Get("name").Require("the host's name")
	e.Name = name.Matching(wantDNSName, isDNSName)
	if uuid.MatchString(e.Name) {
		name.Errorf("is a UUID, which the cluster refuses as a host's name; choose another")
	}
	e.Role = host.Role(s.Get("role").Choice(string(host.Master), string(host.Arbiter), string(host.Worker)))
	mac := s.Get("bootMACAddress")
	if !r.allowMissingBootMAC {
		mac.Require("the MAC address of the NIC that the host boots from, or let `metalstrap inspect --write` find it")
	}
	e.BootMAC = mac.MAC()
	mode := s.Get("bootMode").Choice(string(host.UEFI), string(host.UEFISecureBoot), string(host.Legacy))
	e.BootMode = cmp.Or(host.BootMode(mode), host.UEFI)
	e.readBMC(s.Get("bmc").Require("the BMC's address, username and password"))
	e.readDisk()
	if e.BMC.Address.Family != "" {
		r.checkBootPath(e)
	}
	return e
}

func (e *entry) readBMC(f field) {
	s := closedSection(f, bmcKeys()...)
	e.address = s.Get("address").Require("an address such as redfish-virtualmedia://192.0.2.5/redfish/v1/Systems/1")
	address, err := bmc.ParseAddress(e.address.Text())
	if err != nil {
		e.address.Errorf("%v", err)
	}
	e.BMC = bmc.Access{
		Address:                        address,
		Username:                       readCredential(s.Get("username")),
		Password:                       secret.New(readCredential(s.Get("password"))),
		DisableCertificateVerification: s.Get("disableCertificateVerification").Bool(),
	}
	if address.Family == bmc.IPMI && len(e.BMC.Username) > 16 {
		s.Get("username").Errorf("is longer than the 16 bytes that IPMI allows; use a shorter account, or Redfish")
	}
	if address.Family == bmc.IPMI && len(e.BMC.Password.Reveal()) > 20 {
		s.Get("password").Errorf("is longer than the 20 bytes that IPMI allows; set a shorter one on the BMC, or use Redfish")
	}
}

func readCredential(f field) string {
	if f.Node != nil && !f.IsSet() {
		f.Errorf("is empty; if it is null or ~, or begins with #, & or !, put it in single quotes")
	}
	value := f.Require("the BMC account's name and password").Verbatim()
	switch {
	case strings.ContainsFunc(value, unicode.IsControl):
		f.Errorf("holds a line break or another control character; write it on one line, in single quotes")
	case value != strings.TrimSpace(value) && f.Node.Style == 0:
		f.Errorf("ends with a no-break space, which would count as part of it; remove it")
	case value != strings.TrimSpace(value):
		f.Warnf("begins or ends with a space inside its quotes; remove it unless the BMC needs it")
	case strings.IndexAny(value, "“‘„") == 0 && f.Node.Style == 0:
		f.Errorf("begins with a typographic quote, which would count as part of it; use straight quotes")
	case placeholder.MatchString(value):
		f.Because(Placeholder).Warnf("looks like a placeholder, which metalstrap doesn't fill in, and a failed login " +
			"counts towards locking the BMC's account; write the real value")
	}
	return value
}

func (r *reader) checkBootPath(e entry) {
	address := e.BMC.Address
	if r.Provisioning.Mode == Disabled && address.NeedsProvisioningNetwork() {
		e.address.Errorf("this scheme boots by PXE, but provisioningNetwork is Disabled; " +
			"use redfish-virtualmedia or idrac-virtualmedia, or a provisioning network")
	}
	switch mode := e.at.Get("bootMode"); {
	case e.BootMode == host.UEFISecureBoot && !address.SupportsSecureBoot():
		mode.Errorf("IPMI cannot turn on secure boot; use a Redfish address, or bootMode: UEFI")
	case e.BootMode == host.Legacy && address.BootPath == bmc.UEFIHTTP:
		mode.Errorf("redfish-uefihttp boots only in UEFI mode; use redfish-virtualmedia, or bootMode: UEFI")
	case e.BootMode == host.Legacy && address.NeedsProvisioningNetwork() && r.Provisioning.CIDR.Addr().Is6():
		mode.Errorf("a BIOS cannot boot by PXE over IPv6; " +
			"use bootMode: UEFI, virtual media, or an IPv4 provisioningNetworkCIDR")
	}
}
