// Package site is all that hosts and BMCs talk to: the daemon's addresses and ports, each host's URLs, DHCP, and the
// gateway between the agents and Ironic. It is told which boots are under way, and reports what it sees as events.
package site

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/metalstrap/metalstrap/internal/bootmedia"
	"github.com/metalstrap/metalstrap/internal/certs"
	"github.com/metalstrap/metalstrap/internal/dhcp"
	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/secret"
)

// Ports are those that hosts and BMCs call. MediaTLS is 0 unless BMCs get their ISOs over HTTPS.
type Ports struct {
	Ironic, Media, MediaTLS uint16
}

// Options is what a site is made from.
type Options struct {
	Addresses Addresses
	Ports     Ports
	// Config has the planned hosts.
	Config *installconfig.Config
	// Key makes the hosts' URLs unguessable. It must be the same after a restart, and another for a new install.
	Key secret.String
	CA  *certs.CA

	FullISO bool
	// ReleaseImage and Inspection go into each boot image. See bootmedia.Site.
	ReleaseImage string
	Inspection   bool

	Ironic *ironic.Client
	// DHCP needs only what the site can't know itself: MAC, Dir, Image and Output.
	DHCP dhcp.Options

	// Report is told what a host has done. It is called from many goroutines, and holds up the request that it is for.
	Report func(host.Attempt, host.Event)
	// Changed is called when something that Lacking names may have arrived.
	Changed func()
	Log     *zap.Logger
}

// Site is the servers that hosts use while they are provisioned. It is safe for concurrent use.
type Site struct {
	options Options
	media   *bootmedia.Server
	gateway *gateway
	network *provisioningNetwork

	gatewayListeners, mediaListeners, mediaTLSListeners []net.Listener

	// mu is never held during I/O, or while an event is reported.
	mu        sync.Mutex
	published bool
	held      []netip.Addr
	boots     map[host.ID]*boot
}

// Open binds every port, and answers on none of them yet. It fails if it can't tell which of our NICs is on the
// provisioning network.
func Open(ctx context.Context, options Options) (*Site, error) {
	s := &Site{options: options, boots: map[host.ID]*boot{}, held: heldAddresses()}
	s.media = bootmedia.NewServer(bootmedia.Options{
		Key: options.Key, FullISO: options.FullISO, Log: options.Log, Report: options.Report,
	})
	s.gateway = newGateway(options.Ironic, options.Report)
	s.network = newProvisioningNetwork(options, s.reportByMAC)
	if err := errors.Join(s.network.check(), s.listen(ctx)); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Site) listen(ctx context.Context) (err error) {
	ports, addresses := s.options.Ports, s.options.Addresses
	if s.gatewayListeners, err = listenOnAll(ctx, ports.Ironic, addresses.OfIronic()); err != nil {
		return err
	}
	if s.mediaListeners, err = listenOnAll(ctx, ports.Media, addresses.OfImages()); err != nil {
		return err
	}
	if ports.MediaTLS != 0 {
		s.mediaTLSListeners, err = listenOnAll(ctx, ports.MediaTLS, addresses.OfImages())
	}
	return err
}

// Serve answers until ctx ends. When it returns, every port is closed and dnsmasq has ended.
func (s *Site) Serve(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	addresses, images := s.options.Addresses, ironic.WithAttachedISOs(s.media)
	gatewayTLS := s.options.CA.ServerConfig(addresses.OfIronic()...)
	for _, listener := range s.gatewayListeners {
		group.Go(func() error { return ServeAPI(ctx, listener, s.gateway, gatewayTLS, 0) })
	}
	for _, listener := range s.mediaListeners {
		group.Go(func() error { return bootmedia.Serve(ctx, listener, images, nil, nil) })
	}
	for _, listener := range s.mediaTLSListeners {
		group.Go(func() error {
			mediaTLS := s.options.CA.ServerConfig(addresses.OfImages()...)
			return bootmedia.Serve(ctx, listener, images, mediaTLS, s.reportFailedHandshake)
		})
	}
	group.Go(func() error { return s.network.run(ctx) })
	group.Go(func() error { return s.watchAddresses(ctx, addressTimeout) })
	return group.Wait()
}

// Close releases the ports and the published files.
func (s *Site) Close() error {
	for _, listener := range slices.Concat(s.gatewayListeners, s.mediaListeners, s.mediaTLSListeners) {
		_ = listener.Close()
	}
	return s.media.Close()
}

// Publish starts serving a verified ISO and agent image.
func (s *Site) Publish(iso imagecache.File, agent imagecache.Container) error {
	if err := s.media.Publish(iso, agent); err != nil {
		return err
	}
	s.mu.Lock()
	s.published = true
	s.mu.Unlock()
	s.options.Log.Info("serving the images at " + URL("http", s.options.Addresses.Advertised[0], s.options.Ports.Media))
	s.options.Changed()
	return nil
}

// SetHosts tells DHCP of the hosts of a corrected config.
func (s *Site) SetHosts(hosts []host.Host) { s.network.setHosts(hosts) }

// addressTimeout is how long this machine may be without its address for the hosts. A bootstrap machine gets the VIP
// only once it has pulled the release, which a slow link can make take hours.
const addressTimeout = 3 * time.Hour

// watchAddresses notices the VIP when it arrives, and when it leaves. It fails once that has been gone for too long.
func (s *Site) watchAddresses(ctx context.Context, timeout time.Duration) error {
	const interval = 500 * time.Millisecond
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	address := s.options.Addresses.Advertised[0]
	// Ticks are counted, so that a time in which the daemon was paused doesn't.
	for gone := time.Duration(0); gone < timeout; gone += interval {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		held := heldAddresses()
		s.mu.Lock()
		changed := !slices.Equal(held, s.held)
		s.held = held
		s.mu.Unlock()
		if changed {
			s.options.Changed()
		}
		if address.IsLoopback() || slices.Contains(held, address) {
			gone = 0
		}
	}
	return fmt.Errorf("this machine has been without the address %s for %s, so no host can reach it. "+
		"See that keepalived runs, or name an address that it has with --advertise-address", address, timeout)
}

// Lacking names what must be there before any host can be booted, or nothing.
func (s *Site) Lacking() string { return s.lacking(s.options.Addresses.Advertised[0]) }

func (s *Site) lacking(used ...netip.Addr) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.published {
		return "the images to be fetched"
	}
	if !s.network.isReady() {
		return "dnsmasq to start on the provisioning network"
	}
	for _, address := range used {
		if address.IsLoopback() || slices.Contains(s.held, address) {
			continue
		}
		if slices.Contains(s.options.Config.APIVIPs, address) {
			return fmt.Sprintf("the API VIP %s to arrive on this machine", address)
		}
		return fmt.Sprintf("the address %s to arrive on this machine", address)
	}
	return ""
}
