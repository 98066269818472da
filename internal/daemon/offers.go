package daemon

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/metalstrap/metalstrap/internal/bootmedia"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/provision"
	"github.com/metalstrap/metalstrap/internal/reach"
)

// placement is the part of a host's offer that stands until its entry is corrected.
type placement struct {
	offer        provision.Offer
	surroundings bootmedia.Site
	// used is the addresses that the host and its BMC were given.
	used   []netip.Addr
	served bool
}

// publish leaves no gap after a restart in which a host that is booting gets a 404, and gives up.
func (s *site) publish(iso imagecache.File, agent imagecache.Container) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.media.Publish(iso, agent); err != nil {
		return err
	}
	s.published = true
	stored := s.daemon.journal.State().Hosts
	for _, h := range s.daemon.currentConfig().ControlPlane() {
		if stage := stored[host.ID(h.BootMAC)].Stage; stage == host.Preparing || stage == host.Installing {
			// The host's own loop meets any error again, and blocks the host with it.
			_, _ = s.serve(h)
		}
	}
	return nil
}

// Offer serves the host's images once they are fetched, and says where.
func (s *site) Offer(h host.Host) (provision.Offer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	placed, err := s.serve(h)
	offer := placed.offer
	offer.Hold, offer.TLSFailure, offer.StrangeMACs = s.lacking(placed.used...), s.tlsFailure(h), s.network.strangeMACs()
	return offer, err
}

// serve needs s.mu. It returns a placement even with an error.
func (s *site) serve(h host.Host) (placed *placement, err error) {
	if placed = s.placements[h.BootMAC]; placed == nil {
		placed = s.place(h)
		s.placements[h.BootMAC] = placed
	}
	if s.published && !placed.served {
		_, err = s.media.Add(h, placed.surroundings)
		placed.served = err == nil
	}
	return placed, err
}

func (s *site) place(h host.Host) *placement {
	d, hostAddress, isoAddress := s.daemon, s.addresses.ForHost(h), s.addresses.ForISO(h)
	offer := provision.Offer{
		MediaURL:  reach.URL("http", hostAddress, d.MediaPort),
		IronicURL: reach.URL("https", hostAddress, d.IronicPort),
		ISOServer: reach.URL("http", isoAddress, d.MediaPort),
	}
	if d.MediaHTTPS {
		offer.ISOServer = reach.URL("https", isoAddress, d.MediaTLSPort)
	}
	surroundings := bootmedia.Site{
		MediaURL: offer.MediaURL, IronicURL: offer.IronicURL + s.gateway.Path(h.BootMAC), IronicCA: s.authority.PEM(), Config: d.currentConfig(),
	}
	paths := s.media.Paths(h)
	offer.Boot = ironic.Boot{
		ISO: offer.ISOServer + paths.ISO, Kernel: offer.MediaURL + paths.Kernel, Initramfs: offer.MediaURL + paths.Initramfs,
		KernelArguments: strings.Join(bootmedia.KernelArguments(surroundings, paths), " "),
	}
	if s.service != nil {
		offer.Boot = s.service.Localize(offer.Boot)
	}
	return &placement{offer: offer, surroundings: surroundings, used: []netip.Addr{hostAddress, isoAddress}}
}

// Withdraw stops serving the host's images.
func (s *site) Withdraw(bootMAC string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.placements, bootMAC)
	s.media.Remove(bootMAC)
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
		if !reach.IsOurs(address) {
			return fmt.Sprintf("%s %s to arrive on this machine", s.describe(address), address)
		}
	}
	return ""
}

func (s *site) describe(address netip.Addr) string {
	if len(s.daemon.Advertise) > 0 || address == s.addresses.Media || address == s.addresses.Provisioning.BootstrapIP {
		return "the address"
	}
	return "the API VIP"
}
