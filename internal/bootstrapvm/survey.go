package bootstrapvm

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"
)

// survey says all that keeps the machine from being made, and makes nothing. former is about to be removed.
func (h hypervisor) survey(m, former Machine, say func(string)) error {
	return errors.Join(h.checkGuestType(m), h.checkBridges(m, say), h.checkNames(m, former))
}

func (h hypervisor) checkGuestType(m Machine) error {
	text, err := h.ConnectGetCapabilities()
	var capabilities libvirtxml.Caps
	if err == nil {
		err = capabilities.Unmarshal(text)
	}
	if err != nil {
		return fmt.Errorf("ask libvirt what it can run: %w", err)
	}
	for _, guest := range capabilities.Guests {
		suits := func(d libvirtxml.CapsGuestDomain) bool { return d.Type == m.domainType() }
		if guest.Arch.Name == m.Architecture && slices.ContainsFunc(guest.Arch.Domains, suits) {
			return nil
		}
	}
	switch cpu := capabilities.Host.CPU; {
	case m.Emulated:
		return refuse("the libvirt host has no emulator for %s: install QEMU for it", m.Architecture)
	case cpu != nil && cpu.Arch != m.Architecture:
		return refuse("the control plane is %s, and so is its VM, but the libvirt host is %s: "+
			"name another in libvirtURI", m.Architecture, cpu.Arch)
	default:
		return refuse("the libvirt host has no KVM: install QEMU, and turn on virtualization in its firmware. " +
			"--emulate does without, many times slower")
	}
}

func (h hypervisor) checkBridges(m Machine, say func(string)) error {
	known, err := h.interfaceNames()
	if err != nil {
		say(fmt.Sprintf("warning: the bridges can't be checked before the VM starts, "+
			"as libvirt lists no interfaces (is virtinterfaced running?): %v", err))
		return nil
	}
	var problems []error
	for i, nic := range m.NICs {
		if !slices.Contains(known, nic.Bridge) {
			problems = append(problems, refuse("the libvirt host has no bridge %q: "+
				"create it, or correct platform.baremetal.%s. Its interfaces are: %s",
				nic.Bridge, []string{"externalBridge", "provisioningBridge"}[i], strings.Join(known, ", ")))
		}
	}
	return errors.Join(problems...)
}

// interfaceNames includes the bridges of libvirt's own networks, which some versions list only there.
func (h hypervisor) interfaceNames() (names []string, err error) {
	interfaces, _, err := h.ConnectListAllInterfaces(1, 0)
	if err != nil {
		return nil, err
	}
	for _, device := range interfaces {
		names = append(names, device.Name)
	}
	networks, _, _ := h.ConnectListAllNetworks(1, libvirt.ConnectListNetworksActive)
	for _, network := range networks {
		if bridge, err := h.NetworkGetBridgeName(network); err == nil {
			names = append(names, bridge)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (h hypervisor) checkNames(m, former Machine) error {
	taken := func(kind, name string) error {
		return refuse("libvirt has a %s %s that was not made from this install directory. "+
			"Two managers must never share the hosts: "+
			"remove it with what made it (openshift-install, or metalstrap in another copy of the directory), "+
			"or with virsh", kind, name)
	}
	switch domain, err := h.DomainLookupByName(m.Name); {
	case err == nil && uuid.UUID(domain.UUID) != former.UUID:
		return taken("domain", m.Name)
	case err != nil && !hasCode(err, libvirt.ErrNoDomain):
		return err
	}
	for _, pair := range [][2]pool{{m.disks(), former.disks()}, {m.console(), former.console()}} {
		switch found, err := h.StoragePoolLookupByName(pair[0].name); {
		case err == nil && uuid.UUID(found.UUID) != pair[1].uuid:
			return taken("pool", found.Name)
		case err != nil && !hasCode(err, libvirt.ErrNoStoragePool):
			return fmt.Errorf("ask libvirt for its pools (is virtstoraged running?): %w", err)
		}
	}
	return nil
}
