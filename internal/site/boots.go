package site

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/bootmedia"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/ironic"
)

// Offer is where one attempt of one host finds the daemon.
type Offer struct {
	Host    host.Host
	Attempt host.Attempt
	// Boot is for the host's node in Ironic.
	Boot ironic.Boot
	// ISOServer, MediaURL and IronicURL hold no secret, and are the same in every attempt.
	ISOServer, MediaURL, IronicURL string

	// used is the addresses that the host and its BMC are given.
	used       []netip.Addr
	agentToken string
	image      bootmedia.Site
}

// boot is an offer that is being served.
type boot struct {
	Offer
	// bmcAddresses tell the BMC's failed handshakes from anyone else's.
	bmcAddresses []netip.Addr
}

// Offer works out the URLs of an attempt. It changes nothing.
func (s *Site) Offer(h host.Host, number int) Offer {
	options := s.options
	hostAddress, isoAddress := options.Addresses.ForHost(h), options.Addresses.ForISO(h)
	offer := Offer{
		Host:       h,
		Attempt:    host.Attempt{Host: h.ID, Number: number},
		MediaURL:   URL("http", hostAddress, options.Ports.Media),
		IronicURL:  URL("https", hostAddress, options.Ports.Ironic),
		ISOServer:  URL("http", isoAddress, options.Ports.Media),
		used:       []netip.Addr{hostAddress, isoAddress},
		agentToken: options.Key.Derive("agent", string(h.ID), fmt.Sprint(number)),
	}
	if options.Ports.MediaTLS != 0 {
		offer.ISOServer = URL("https", isoAddress, options.Ports.MediaTLS)
	}
	offer.image = bootmedia.Site{
		MediaURL:     offer.MediaURL,
		IronicURL:    offer.IronicURL + agentPath(offer.agentToken),
		IronicCA:     options.CA.PEM(),
		Config:       options.Config,
		ReleaseImage: options.ReleaseImage,
		Inspection:   options.Inspection,
	}
	paths := s.media.Paths(offer.Attempt)
	offer.Boot = ironic.Boot{
		ISO:             offer.ISOServer + paths.ISO,
		Kernel:          offer.MediaURL + paths.Kernel,
		Initramfs:       offer.MediaURL + paths.Initramfs,
		KernelArguments: strings.Join(bootmedia.KernelArguments(offer.image, paths), " "),
	}
	return offer
}

// Admit serves an offer in place of the host's last, whose URLs stop working. It does no I/O.
func (s *Site) Admit(offer Offer) {
	admitted := &boot{Offer: offer}
	if address, err := netip.ParseAddr(offer.Host.BMC.Address.Host); err == nil {
		admitted.bmcAddresses = []netip.Addr{address}
	}
	s.mu.Lock()
	s.boots[offer.Host.ID] = admitted
	s.mu.Unlock()
	s.media.Add(offer.Host, offer.Attempt, offer.image)
	s.gateway.admit(offer.Attempt, offer.agentToken)
}

// Withdraw stops serving the host, so that it can neither boot the agent again nor reach Ironic.
func (s *Site) Withdraw(id host.ID) {
	s.mu.Lock()
	delete(s.boots, id)
	s.mu.Unlock()
	s.media.Remove(id)
	s.gateway.withdraw(id)
}

// Update tells the gateway what it needs to answer the agent of an admitted host.
func (s *Site) Update(id host.ID, state AgentState) { s.gateway.update(id, state) }

// BuildImages makes the images of an admitted offer ahead of their first request, so that a fault costs no boot.
func (s *Site) BuildImages(ctx context.Context, offer Offer) error {
	if s.options.Ports.MediaTLS != 0 {
		s.resolveBMC(ctx, offer)
	}
	return s.media.Build(offer.Attempt)
}

// resolveBMC only serves a diagnosis, so a name that can't be found is no error here.
func (s *Site) resolveBMC(ctx context.Context, offer Offer) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", offer.Host.BMC.Address.Host)
	for i, address := range addresses {
		addresses[i] = address.Unmap()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if admitted := s.boots[offer.Host.ID]; admitted != nil {
		admitted.bmcAddresses = addresses
	}
}

// Facts returns what a host's decisions need to know of the site.
func (s *Site) Facts(offer Offer) host.Site {
	facts := host.Site{
		Lacking: s.lacking(offer.used...), ISOServer: offer.ISOServer, MediaURL: offer.MediaURL, IronicURL: offer.IronicURL,
	}
	if offer.Host.BMC.Address.BootPath == bmc.PXE {
		facts.StrangeMACs = s.network.strangeMACs()
	}
	return facts
}

func (s *Site) reportFailedHandshake(peer netip.Addr, err error) {
	isItsBMC := func(b *boot) bool { return slices.Contains(b.bmcAddresses, peer) }
	s.reportWhere(isItsBMC, host.HandshakeFailed{Problem: fmt.Sprintf("from %s: %s", peer, err)})
}

// reportByMAC leaves out hosts that boot from an ISO, for which a lease is no step of the boot.
func (s *Site) reportByMAC(mac string, event host.Event) {
	s.reportWhere(func(b *boot) bool { return b.Host.BootMAC == mac && b.Host.BMC.Address.BootPath == bmc.PXE }, event)
}

func (s *Site) reportWhere(concerns func(*boot) bool, event host.Event) {
	var attempts []host.Attempt
	s.mu.Lock()
	for _, admitted := range s.boots {
		if concerns(admitted) {
			attempts = append(attempts, admitted.Attempt)
		}
	}
	s.mu.Unlock()
	for _, attempt := range attempts {
		s.options.Report(attempt, event)
	}
}
