// Package dhcp runs the provisioning network: it gives this machine's NIC its address, and
// supervises a dnsmasq that serves DHCP and TFTP on that NIC alone.
package dhcp

import (
	"context"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/process"
)

// checkInterval is how soon a dead dnsmasq or a lost address comes back.
const checkInterval = 2 * time.Second

// Options describes a Managed or Unmanaged provisioning network.
type Options struct {
	Network installconfig.Provisioning
	// MAC is that of this machine's NIC on the network. It may be empty if the NIC has its address.
	MAC string
	// Hosts are the only ones that get a lease.
	Hosts []host.Host
	// ScriptURL is what iPXE is told to load.
	ScriptURL string
	// Dir is a folder for dnsmasq's files, as an absolute path.
	Dir string
	// Image pulls Ironic's image, and returns its name in podman's storage. It is called only if
	// this machine lacks dnsmasq or iPXE.
	Image    func(context.Context) (string, error)
	Observer Observer
	// Output gets dnsmasq's log.
	Output io.Writer
	Log    *zap.Logger
}

// Service is a provisioning network that is being served.
type Service struct {
	nic      NIC
	cancel   context.CancelFunc
	watching sync.WaitGroup

	mu      sync.Mutex
	options Options
	// dnsmasq is nil on loopback, and after Stop.
	dnsmasq *process.Child
}

// Start returns once the NIC has its address and dnsmasq answers. The context bounds only that.
func Start(ctx context.Context, options Options) (*Service, error) {
	nic, err := FindNIC(options.MAC, options.Network.BootstrapIP)
	if err != nil {
		return nil, err
	}
	s := &Service{nic: nic, options: options, cancel: func() {}}
	if nic.Loopback {
		options.Log.Warn("the provisioning network is on loopback, where no firmware can ask: DHCP and TFTP stay off")
		return s, nil
	}
	if err := nic.claim(options.address()); err != nil {
		return nil, err
	}
	if s.dnsmasq, err = options.startDnsmasq(ctx, nic); err != nil {
		return nil, err
	}
	options.Log.Info("serving the provisioning network", zap.String("nic", nic.Name),
		zap.Stringer("address", options.address()), zap.String("mode", string(options.Network.Mode)))
	ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.watching.Go(func() { s.watch(ctx) })
	return s, nil
}

func (o Options) address() netip.Prefix {
	return netip.PrefixFrom(o.Network.BootstrapIP, o.Network.CIDR.Bits())
}

func (s *Service) watch(ctx context.Context) {
	ticker := time.NewTicker(checkInterval)
	defer ticker.Stop()
	var reported string
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		switch err := s.repair(ctx); {
		case err == nil:
			reported = ""
		case ctx.Err() == nil && err.Error() != reported:
			reported = err.Error()
			s.options.Log.Error("the provisioning network is not served; still trying", zap.Error(err))
		}
	}
}

func (s *Service) repair(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// NetworkManager clears a NIC's addresses each time that its own DHCP attempt gives up.
	if err := s.nic.claim(s.options.address()); err != nil {
		return err
	}
	select {
	case <-s.dnsmasq.Done():
		return s.restart(ctx, s.dnsmasq.Err().Error())
	default:
		return nil
	}
}

func (s *Service) restart(ctx context.Context, why string) error {
	s.dnsmasq.Stop()
	child, err := s.options.startDnsmasq(ctx, s.nic)
	if err != nil {
		return fmt.Errorf("start dnsmasq again (%s): %w", why, err)
	}
	s.dnsmasq = child
	s.options.Log.Info("started dnsmasq again", zap.String("why", why))
	return nil
}

// SetHosts replaces the hosts that get a lease, as when a boot MAC has been corrected.
func (s *Service) SetHosts(ctx context.Context, hosts []host.Host) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	same := func(a, b host.Host) bool {
		return a.BootMAC == b.BootMAC && loaderFor(a) == loaderFor(b) && a.BMC.Address.BootPath == b.BMC.Address.BootPath
	}
	if s.dnsmasq == nil || slices.EqualFunc(s.options.Hosts, hosts, same) {
		return nil
	}
	previous := s.options.Hosts
	s.options.Hosts = hosts
	if err := s.restart(ctx, "the hosts have changed"); err != nil {
		s.options.Hosts = previous // watch brings dnsmasq back for these.
		return err
	}
	return nil
}

// Stop returns once dnsmasq has ended. The NIC keeps its address.
func (s *Service) Stop() {
	s.cancel()
	s.watching.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dnsmasq != nil {
		s.dnsmasq.Stop()
		s.dnsmasq = nil
	}
}
