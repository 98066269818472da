package daemon

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"sync"

	"github.com/metalstrap/metalstrap/internal/bootmedia"
	"github.com/metalstrap/metalstrap/internal/certs"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/provision"
	"github.com/metalstrap/metalstrap/internal/release"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// site is the services that hosts use while they are provisioned.
type site struct {
	daemon    *Daemon
	addresses addresses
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

	mu        sync.Mutex
	published bool
	// offered holds the boot MACs whose images are being served.
	offered     map[string]bool
	tlsFailures map[netip.Addr]string
}

func (d *Daemon) newSite(ctx context.Context) (s *site, err error) {
	s = &site{daemon: d, offered: map[string]bool{}, tlsFailures: map[netip.Addr]string{}}
	s.addresses = addresses{media: d.MediaAddress, provisioning: d.currentConfig().Provisioning}
	if s.addresses.advertised, err = d.advertisedAddresses(ctx); err != nil {
		return nil, err
	}
	if s.authority, err = certs.Open(d.statePath(authorityFile)); err != nil {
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

func (s *site) publish(iso imagecache.File, agent imagecache.Container) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.media.Publish(iso, agent)
	s.published = err == nil
	return err
}

// Offer serves the host's images once they are fetched, and says where.
func (s *site) Offer(h host.Host) (provision.Offer, error) {
	d, hostAddress, isoAddress := s.daemon, s.addresses.forHost(h), s.addresses.forISO(h)
	surroundings := bootmedia.Site{
		MediaURL:  baseURL("http", hostAddress, d.MediaPort),
		IronicURL: baseURL("https", hostAddress, d.IronicPort) + s.gateway.Path(h.BootMAC),
		IronicCA:  s.authority.PEM(),
		Config:    d.currentConfig(),
	}
	offer := provision.Offer{
		MediaURL: surroundings.MediaURL, IronicURL: baseURL("https", hostAddress, d.IronicPort),
		ISOServer: baseURL("http", isoAddress, d.MediaPort), StrangeMACs: s.network.strangeMACs(),
	}
	if d.MediaHTTPS {
		offer.ISOServer = baseURL("https", isoAddress, d.MediaTLSPort)
	}
	paths := s.media.Paths(h)
	offer.Boot = ironic.Boot{
		ISO: offer.ISOServer + paths.ISO, Kernel: offer.MediaURL + paths.Kernel, Initramfs: offer.MediaURL + paths.Initramfs,
		KernelArguments: strings.Join(bootmedia.KernelArguments(surroundings, paths), " "),
	}
	if s.service != nil {
		offer.Boot = s.service.Localize(offer.Boot)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	offer.Hold, offer.TLSFailure = s.lacking(hostAddress, isoAddress), s.tlsFailure(h)
	if s.published && !s.offered[h.BootMAC] {
		if _, err := s.media.Add(h, surroundings); err != nil {
			return offer, err
		}
		s.offered[h.BootMAC] = true
	}
	return offer, nil
}

// lacking names what must be there before a host that uses these addresses is booted. It needs s.mu.
func (s *site) lacking(used ...netip.Addr) string {
	if !s.published {
		return "the images to be fetched"
	}
	if lacking := s.network.lacking(); lacking != "" {
		return lacking
	}
	for _, address := range used {
		if !isOurs(address) {
			return fmt.Sprintf("%s %s to arrive on this machine", s.describe(address), address)
		}
	}
	return ""
}

func (s *site) describe(address netip.Addr) string {
	if len(s.daemon.Advertise) > 0 || address == s.addresses.media || address == s.addresses.provisioning.BootstrapIP {
		return "the address"
	}
	return "the API VIP"
}

// Withdraw stops serving the host's images.
func (s *site) Withdraw(bootMAC string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.offered, bootMAC)
	s.media.Remove(bootMAC)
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
