package site

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/dhcp"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// mostStrangers bounds what a busy or hostile network can make us remember and print.
const mostStrangers = 20

// provisioningNetwork is DHCP and TFTP, for the hosts that boot by PXE.
type provisioningNetwork struct {
	options dhcp.Options
	report  func(mac string, event host.Event)
	ready   func()
	changed chan struct{}

	mu    sync.Mutex
	hosts []host.Host
	// version counts the changes of hosts from 1, and served is the one that dnsmasq answers for.
	version, served int
	strangers       []string
}

func newProvisioningNetwork(options Options, report func(string, host.Event)) *provisioningNetwork {
	n := &provisioningNetwork{
		options: options.DHCP, report: report, ready: options.Changed, changed: make(chan struct{}, 1),
		hosts: options.Config.Hosts, version: 1,
	}
	n.options.Network, n.options.Log = options.Addresses.Provisioning, options.Log
	n.options.ScriptURL = URL("http", n.options.Network.BootstrapIP, options.Ports.Media) + "/boot.ipxe"
	n.options.Observer = dhcp.Observer{Leased: n.leased, Fetched: n.fetched, Ignored: n.ignored}
	return n
}

func (n *provisioningNetwork) disabled() bool {
	return n.options.Network.Mode == installconfig.Disabled
}

// check fails if our NIC can't be told. It changes nothing.
func (n *provisioningNetwork) check() error {
	if n.disabled() {
		return nil
	}
	_, err := dhcp.FindNIC(n.options.MAC, n.options.Network.BootstrapIP)
	return err
}

// run serves until ctx ends, and returns only when dnsmasq has.
func (n *provisioningNetwork) run(ctx context.Context) error {
	if n.disabled() {
		return nil
	}
	options := n.options
	var version int
	options.Hosts, version = n.hostsToLease()
	service, err := dhcp.Start(ctx, options)
	if err != nil {
		return fmt.Errorf("serve the provisioning network: %w", err)
	}
	defer service.Stop()
	if options.Network.Mode == installconfig.Unmanaged {
		options.Log.Info(options.SiteInstructions())
	}
	for {
		n.mu.Lock()
		n.served = version
		n.mu.Unlock()
		n.ready()
		select {
		case <-ctx.Done():
			return nil
		case <-n.changed:
		}
		options.Hosts, version = n.hostsToLease()
		if err := service.SetHosts(ctx, options.Hosts); err != nil {
			options.Log.Error("DHCP goes on with the hosts as they were before the retry", zap.Error(err))
		}
	}
}

// hostsToLease leaves out the hosts that we don't install, which wait for the cluster's DHCP server.
func (n *provisioningNetwork) hostsToLease() (hosts []host.Host, version int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	isLeft := func(h host.Host) bool { return !h.Install || h.BootMAC == "" }
	return slices.DeleteFunc(slices.Clone(n.hosts), isLeft), n.version
}

func (n *provisioningNetwork) setHosts(hosts []host.Host) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.hosts = hosts
	n.version++
	n.strangers = slices.DeleteFunc(n.strangers, n.isListed)
	select {
	case n.changed <- struct{}{}:
	default:
	}
}

func (n *provisioningNetwork) isReady() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.disabled() || n.served == n.version
}

func (n *provisioningNetwork) leased(mac string, address netip.Addr) {
	n.report(mac, host.Reached{Milestone: host.DHCPLease, Detail: address.String()})
}

// fetched also stands for the lease, which on an Unmanaged network we never see.
func (n *provisioningNetwork) fetched(mac, file string) {
	n.report(mac, host.Reached{Milestone: host.DHCPLease, Detail: "fetched " + file})
	n.ignored(mac)
}

// ignored keeps the newest strangers: a server that we have just powered on is among them.
func (n *provisioningNetwork) ignored(mac string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.isListed(mac) && !slices.Contains(n.strangers, mac) {
		n.strangers = append(n.strangers[max(0, len(n.strangers)+1-mostStrangers):], mac)
	}
}

// isListed needs n.mu.
func (n *provisioningNetwork) isListed(mac string) bool {
	return slices.ContainsFunc(n.hosts, func(h host.Host) bool { return h.BootMAC == mac })
}

// strangeMACs asked to boot, and are in no host's entry.
func (n *provisioningNetwork) strangeMACs() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.strangers)
}
