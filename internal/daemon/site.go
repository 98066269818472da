package daemon

import (
	"context"
	"fmt"
	"net/netip"
	"sync"

	"github.com/metalstrap/metalstrap/internal/bootmedia"
	"github.com/metalstrap/metalstrap/internal/certs"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/reach"
	"github.com/metalstrap/metalstrap/internal/release"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// site is the services that hosts use while they are provisioned.
type site struct {
	daemon    *Daemon
	addresses reach.Addresses
	authority *certs.Authority
	cache     *imagecache.Cache
	fetcher   *release.Fetcher
	media     *bootmedia.Server
	network   *provisioningNetwork
	ironic    *ironic.Client
	gateway   *ironic.Gateway
	// service is nil when the user named a running Ironic.
	service  *ironic.Service
	launcher ironic.Launcher
	image    *ironic.Image

	mu        sync.Mutex
	published bool
	// placements is by boot MAC.
	placements  map[string]*placement
	tlsFailures map[netip.Addr]string
}

func (d *Daemon) newSite(ctx context.Context) (s *site, err error) {
	s = &site{daemon: d, placements: map[string]*placement{}, tlsFailures: map[netip.Addr]string{}}
	s.addresses = reach.Addresses{Media: d.MediaAddress, Provisioning: d.currentConfig().Provisioning}
	if s.addresses.Advertised, err = d.advertisedAddresses(ctx); err != nil {
		return nil, err
	}
	if s.authority, err = certs.Open(d.statePath(journal.CAFile)); err != nil {
		return nil, err
	}
	if err := d.openImages(s); err != nil {
		return nil, err
	}
	if err := d.connectIronic(s); err != nil {
		return nil, err
	}
	if err := d.checkSite(ctx); err != nil {
		return nil, err
	}
	s.media = bootmedia.NewServer(bootmedia.Options{Key: d.key, FullISO: d.FullISO, Log: d.Log, Observe: s.saw})
	s.network, err = newProvisioningNetwork(s)
	return s, err
}

func (s *site) saw(seen host.Sighting) {
	s.daemon.fleet.Saw(seen)
	if seen.Detail == bootmedia.RootOnCD {
		s.daemon.fleet.Object(seen.BootMAC, seen.Detail)
	}
}

// Ignition is what an installed host of the role gets.
func (s *site) Ignition(role host.Role) secret.String { return s.daemon.ignitions[role] }

func (s *site) handshakeFailed(peer netip.Addr, err error) {
	const mostPeers = 1000
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.tlsFailures) < mostPeers {
		s.tlsFailures[peer] = fmt.Sprintf("from %s: %s", peer, err)
	}
}

// tlsFailure takes any peer for a BMC whose address is a name. It needs s.mu.
func (s *site) tlsFailure(h host.Host) string {
	bmcAddress, err := netip.ParseAddr(h.BMC.Address.Host)
	for peer, failure := range s.tlsFailures {
		if err != nil || peer == bmcAddress {
			return failure
		}
	}
	return ""
}
