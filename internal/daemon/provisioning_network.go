package daemon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/bootstrapign"
	"github.com/metalstrap/metalstrap/internal/dhcp"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/reach"
)

// mostStrangers bounds what a busy or hostile network can make us remember and print.
const mostStrangers = 20

// provisioningNetwork is DHCP and TFTP, for the hosts that boot by PXE.
type provisioningNetwork struct {
	site *site
	// mac is that of our NIC on the network, or empty.
	mac     string
	changed chan struct{}
	// serving is the config whose hosts dnsmasq answers now.
	serving atomic.Pointer[installconfig.Config]

	mu        sync.Mutex
	strangers []string
}

// newProvisioningNetwork fails at once if our NIC can't be told, and changes nothing.
func newProvisioningNetwork(s *site) (n *provisioningNetwork, err error) {
	n = &provisioningNetwork{site: s, changed: make(chan struct{}, 1)}
	if n.disabled() {
		return n, nil
	}
	if n.mac, err = s.daemon.provisioningMAC(); err != nil {
		return nil, err
	}
	_, err = dhcp.FindNIC(n.mac, s.addresses.Provisioning.BootstrapIP)
	return n, err
}

func (n *provisioningNetwork) disabled() bool {
	return n.site.addresses.Provisioning.Mode == installconfig.Disabled
}

func (d *Daemon) provisioningMAC() (string, error) {
	if mac := cmp.Or(d.ProvisioningMAC, d.currentConfig().Bootstrap.ProvisioningMAC); mac != "" || d.Directory.BootstrapIgnition == "" {
		return mac, nil
	}
	return bootstrapign.ProvisioningMAC(d.Directory.BootstrapIgnition)
}

// run serves until ctx ends, and returns only when dnsmasq has.
func (n *provisioningNetwork) run(ctx context.Context) error {
	if n.disabled() {
		return nil
	}
	d := n.site.daemon
	config := d.currentConfig()
	options := n.options(config)
	options.Output = d.childLog(journal.DnsmasqLog)
	service, err := dhcp.Start(ctx, options)
	if err != nil {
		return fmt.Errorf("serve the provisioning network: %w", err)
	}
	defer service.Stop()
	if options.Network.Mode == installconfig.Unmanaged {
		d.Log.Info(options.SiteInstructions())
	}
	for {
		n.serving.Store(config)
		d.fleet.Wake()
		select {
		case <-ctx.Done():
			return nil
		case <-n.changed:
		}
		config = d.currentConfig()
		if err := service.SetHosts(ctx, config.ControlPlane()); err != nil {
			d.Log.Error("DHCP goes on with the hosts as they were before the retry", zap.Error(err))
		}
	}
}

func (n *provisioningNetwork) options(config *installconfig.Config) dhcp.Options {
	d, network := n.site.daemon, n.site.addresses.Provisioning
	return dhcp.Options{
		Network:   network,
		MAC:       n.mac,
		Hosts:     config.ControlPlane(),
		ScriptURL: reach.URL("http", network.BootstrapIP, d.MediaPort) + "/boot.ipxe",
		Dir:       d.statePath(journal.DHCPDir),
		Image:     n.site.image.Pull,
		Observer:  dhcp.Observer{Leased: n.leased, Fetched: n.fetched, Ignored: n.ignored},
		Log:       d.Log,
	}
}

// leased leaves out hosts that boot from an ISO, for which a lease is no step of the boot.
func (n *provisioningNetwork) leased(seen host.Sighting) {
	if h, known := n.host(seen.BootMAC); known && h.BMC.Address.BootPath == bmc.PXE {
		n.site.saw(seen)
	}
}

// fetched also stands for the lease, which on an Unmanaged network we never see.
func (n *provisioningNetwork) fetched(mac, file string) {
	if h, known := n.host(mac); known && h.IsControlPlane() {
		n.leased(host.Sighting{BootMAC: mac, Milestone: host.DHCPLease, Detail: "fetched " + file})
	} else {
		n.ignored(mac)
	}
}

func (n *provisioningNetwork) ignored(mac string) {
	if _, known := n.host(mac); known {
		return // A worker waits for the cluster's DHCP server.
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if slices.Contains(n.strangers, mac) {
		return
	}
	// The newest are kept: a server that we have just powered on is among them.
	n.strangers = append(n.strangers[max(0, len(n.strangers)+1-mostStrangers):], mac)
}

func (n *provisioningNetwork) host(mac string) (host.Host, bool) {
	hosts := n.site.daemon.currentConfig().Hosts
	if i := slices.IndexFunc(hosts, func(h host.Host) bool { return h.BootMAC == mac }); i >= 0 {
		return hosts[i], true
	}
	return host.Host{}, false
}

// update takes up a config that a retry has corrected.
func (n *provisioningNetwork) update(config *installconfig.Config) {
	select {
	case n.changed <- struct{}{}:
	default:
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.strangers = slices.DeleteFunc(n.strangers, func(mac string) bool {
		return slices.ContainsFunc(config.Hosts, func(h host.Host) bool { return h.BootMAC == mac })
	})
}

// lacking names what must be running before a host is booted.
func (n *provisioningNetwork) lacking() string {
	if n.disabled() || n.serving.Load() == n.site.daemon.currentConfig() {
		return ""
	}
	return "dnsmasq to start on the provisioning network"
}

// strangeMACs asked to boot, and are in no host's entry.
func (n *provisioningNetwork) strangeMACs() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.strangers)
}
