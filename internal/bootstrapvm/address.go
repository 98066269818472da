package bootstrapvm

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm/ignition"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/status"
)

// Condition is what libvirt knows of the VM.
type Condition struct {
	State State
	// Addresses are the VM's own, and never a VIP.
	Addresses []netip.Addr
}

// Inspect asks libvirt.
func (vm *VM) Inspect(ctx context.Context) (Condition, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute,
		fmt.Errorf("libvirt at %s doesn't answer", Redacted(vm.LibvirtURI)))
	defer cancel()
	return ask(ctx, vm.LibvirtURI, func(h hypervisor) (Condition, error) {
		domain, state, err := h.lookup(vm.Machine)
		switch {
		case err != nil || !state.active():
			return Condition{State: state}, err
		case vm.StaticIP.IsValid():
			return Condition{state, []netip.Addr{vm.StaticIP}}, nil
		}
		var seen []libvirt.DomainInterface
		for _, source := range []libvirt.DomainInterfaceAddressesSource{
			libvirt.DomainInterfaceAddressesSrcAgent,
			libvirt.DomainInterfaceAddressesSrcLease,
			libvirt.DomainInterfaceAddressesSrcArp,
		} {
			// Each source fails while it has nothing to say.
			interfaces, _ := h.DomainInterfaceAddresses(domain, uint32(source), 0)
			seen = append(seen, interfaces...)
		}
		return Condition{state, vm.ownAddresses(seen)}, nil
	})
}

// ownAddresses leaves out the VIPs, and the networks that the VM's containers have.
func (vm *VM) ownAddresses(interfaces []libvirt.DomainInterface) (own []netip.Addr) {
	for _, nic := range vm.Machine.NICs {
		for _, seen := range interfaces {
			if len(seen.Hwaddr) == 0 || !strings.EqualFold(seen.Hwaddr[0], nic.MAC) {
				continue
			}
			for _, text := range seen.Addrs {
				address, _ := netip.ParseAddr(text.Addr)
				if address.IsGlobalUnicast() && !slices.Contains(vm.VIPs, address) && !slices.Contains(own, address) {
					own = append(own, address)
				}
			}
		}
	}
	return own
}

// Endpoint finds the VM's daemon. While the VM has no address, the error wraps status.ErrUnreachable.
func (vm *VM) Endpoint(ctx context.Context) (status.Endpoint, error) {
	if vm.StaticIP.IsValid() {
		return EndpointAt(vm.StaticIP, vm.folder), nil
	}
	if vm.answeredAt.IsValid() && accepts(ctx, vm.answeredAt) {
		return EndpointAt(vm.answeredAt, vm.folder), nil
	}
	condition, err := vm.Inspect(ctx)
	switch {
	case err != nil:
		return status.Endpoint{}, fmt.Errorf("%w, as the VM's address can't be looked up: %w", status.ErrUnreachable, err)
	case condition.State != Running:
		return status.Endpoint{}, fmt.Errorf("%w, as the VM %s is %s",
			status.ErrUnreachable, vm.Machine.Name, condition.State)
	case len(condition.Addresses) == 0:
		return status.Endpoint{}, fmt.Errorf("%w, as libvirt knows no address of the VM %s yet. "+
			"It needs DHCP on the bridge %s and a guest agent, or bootstrapExternalStaticIP; "+
			"--remote takes an address that you know",
			status.ErrUnreachable, vm.Machine.Name, vm.Machine.NICs[0].Bridge)
	}
	if i := slices.IndexFunc(condition.Addresses, func(address netip.Addr) bool { return accepts(ctx, address) }); i >= 0 {
		vm.answeredAt = condition.Addresses[i]
		return EndpointAt(vm.answeredAt, vm.folder), nil
	}
	return EndpointAt(condition.Addresses[0], vm.folder), nil
}

// EndpointAt is the daemon of a VM with a known address, whose Ignition was made with the folder's credentials.
func EndpointAt(address netip.Addr, folder journal.Folder) status.Endpoint {
	return status.Endpoint{Address: statusAddress(address), Remote: true, CredentialsDir: string(folder)}
}

func statusAddress(address netip.Addr) string {
	return netip.AddrPortFrom(address, ignition.StatusPort).String()
}

func accepts(ctx context.Context, address netip.Addr) bool {
	conn, err := (&net.Dialer{Timeout: 2 * time.Second}).DialContext(ctx, "tcp", statusAddress(address))
	return err == nil && conn.Close() == nil
}
