package daemon

import (
	"context"
	"errors"
	"slices"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
)

// provisioningNetwork is DHCP and TFTP, for the hosts that boot by PXE.
type provisioningNetwork struct{}

func newProvisioningNetwork(s *site) (*provisioningNetwork, error) {
	n := &provisioningNetwork{}
	return n, n.update(s.daemon.currentConfig())
}

// run serves until ctx ends.
func (n *provisioningNetwork) run(context.Context) error { return nil }

// update takes up a config that a retry has corrected.
func (n *provisioningNetwork) update(config *installconfig.Config) error {
	if slices.ContainsFunc(config.ControlPlane(), func(h host.Host) bool { return h.BMC.Address.BootPath == bmc.PXE }) {
		return errors.New("PXE is not supported yet: use a BMC address with virtual media")
	}
	return nil
}

// lacking names what must be running before a host is booted.
func (n *provisioningNetwork) lacking() string { return "" }

// strangeMACs asked for a lease, and are in no host's entry.
func (n *provisioningNetwork) strangeMACs() []string { return nil }

// endLeftoverDHCP ends a dnsmasq that outlived an earlier run.
func endLeftoverDHCP(*Daemon) error { return nil }
