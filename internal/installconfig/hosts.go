package installconfig

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/secret"
)

var uuid = regexp.MustCompile(`^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$`)

func hostKeys() []string {
	return []string{"name", "role", "bmc", "bootMACAddress", "bootMode", "hardwareProfile", "rootDeviceHints", "networkConfig"}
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
	items := f.require("the servers, each with a name, a bmc and a bootMACAddress").list()
	if len(items) > maxHosts {
		f.errorf("has more than the limit of %d hosts; add the workers to the cluster later", maxHosts)
		return
	}
	var entries []entry
	for _, item := range items {
		entries = append(entries, r.readHost(item))
	}
	r.checkDistinct(entries)
	for _, e := range assignRoles(f, entries, p, r.installWorkers) {
		if e.BootMode == host.Legacy && e.Architecture == "aarch64" {
			e.at.get("bootMode").errorf("arm64 servers have no BIOS; use bootMode: UEFI")
		}
		r.readNetworkConfig(&e)
		r.Hosts = append(r.Hosts, e.Host)
	}
	r.checkBMCsAreNotHosts(f, entries)
}

func (r *reader) readHost(f field) entry {
	s := f.require("a host, or remove the hyphen").closed(hostKeys()...)
	e := entry{at: s}
	name := s.get("name").require("the host's name")
	if e.Name = name.matching(wantDNSName, isDNSName); uuid.MatchString(e.Name) {
		name.errorf("is a UUID, which the cluster refuses as a host's name; choose another")
	}
	e.Role = host.Role(s.get("role").choice(string(host.Master), string(host.Arbiter), string(host.Worker)))
	mac := s.get("bootMACAddress")
	if !r.allowMissingBootMAC {
		mac.require("the MAC address of the NIC that the host boots from, or let `metalstrap inspect --write` find it")
	}
	e.BootMAC = mac.mac()
	e.BootMode = cmp.Or(host.BootMode(s.get("bootMode").choice(string(host.UEFI), string(host.UEFISecureBoot), string(host.Legacy))), host.UEFI)
	e.readBMC(s.get("bmc").require("the BMC's address, username and password"))
	e.readDisk()
	if e.BMC.Address.Family != "" {
		r.checkBootPath(e)
	}
	return e
}

func (e *entry) readBMC(f field) {
	s := f.closed(bmcKeys()...)
	e.address = s.get("address").require("an address such as redfish-virtualmedia://192.0.2.5/redfish/v1/Systems/1")
	address, err := bmc.ParseAddress(e.address.text())
	if err != nil {
		e.address.errorf("%v", err)
	}
	e.BMC = bmc.Access{
		Address:                        address,
		Username:                       readCredential(s.get("username")),
		Password:                       secret.New(readCredential(s.get("password"))),
		DisableCertificateVerification: s.get("disableCertificateVerification").boolean(),
	}
	if address.Family == bmc.IPMI && len(e.BMC.Username) > 16 {
		s.get("username").errorf("is longer than the 16 bytes that IPMI allows; use a shorter account, or Redfish")
	}
	if address.Family == bmc.IPMI && len(e.BMC.Password.Reveal()) > 20 {
		s.get("password").errorf("is longer than the 20 bytes that IPMI allows; set a shorter one on the BMC, or use Redfish")
	}
}

func readCredential(f field) string {
	if f.node != nil && !f.isSet() {
		f.errorf("is empty; if it is null or ~, or begins with #, & or !, put it in single quotes")
	}
	value := f.require("the BMC account's name and password").verbatim()
	switch {
	case strings.ContainsFunc(value, unicode.IsControl):
		f.errorf("holds a line break or another control character; write it on one line, in single quotes")
	case value != strings.TrimSpace(value) && f.node.Style == 0:
		f.errorf("ends with a no-break space, which would count as part of it; remove it")
	case value != strings.TrimSpace(value):
		f.warnf("begins or ends with a space inside its quotes; remove it unless the BMC needs it")
	case strings.IndexAny(value, "“‘„") == 0 && f.node.Style == 0:
		f.errorf("begins with a typographic quote, which would count as part of it; use straight quotes")
	}
	return value
}

func (r *reader) checkBootPath(e entry) {
	address := e.BMC.Address
	if r.Provisioning.Mode == Disabled && address.NeedsProvisioningNetwork() {
		e.address.errorf("this scheme boots by PXE, but provisioningNetwork is Disabled; use redfish-virtualmedia or idrac-virtualmedia, or a provisioning network")
	}
	switch mode := e.at.get("bootMode"); {
	case e.BootMode == host.UEFISecureBoot && !address.SupportsSecureBoot():
		mode.errorf("IPMI cannot turn on secure boot; use a Redfish address, or bootMode: UEFI")
	case e.BootMode == host.Legacy && address.BootPath == bmc.UEFIHTTP:
		mode.errorf("redfish-uefihttp boots only in UEFI mode; use redfish-virtualmedia, or bootMode: UEFI")
	case e.BootMode == host.Legacy && address.NeedsProvisioningNetwork() && r.Provisioning.CIDR.Addr().Is6():
		mode.errorf("a BIOS cannot boot by PXE over IPv6; use bootMode: UEFI, virtual media, or an IPv4 provisioningNetworkCIDR")
	}
}
