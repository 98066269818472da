package cli

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"go.uber.org/zap/zapcore"

	"github.com/metalstrap/metalstrap/internal/daemon"
	"github.com/metalstrap/metalstrap/internal/preflight"
)

// checked returns the options that the flags alone decide, and every fault in them.
// preflight, ignition and vm create call it too, and so refuse what serve would.
func (f *serveFlags) checked() (o daemon.Options, err error) {
	o = f.given
	_, levelErr := f.level()
	o.SiteIronic, err = f.ironic.endpoint()
	err = errors.Join(levelErr, err, f.readAddresses(&o), f.readMACs(&o), checkListeners(o), checkLimits(o), preflight.CheckSkips(o.SkipChecks))
	return o, err
}

func (f *serveFlags) level() (zapcore.Level, error) {
	level, err := zapcore.ParseLevel(f.logLevel)
	if err != nil {
		err = fmt.Errorf("--log-level: %q is not debug, info, warn or error", f.logLevel)
	}
	return level, err
}

func (f *serveFlags) readAddresses(o *daemon.Options) (err error) {
	read := func(flag string, ip net.IP) netip.Addr {
		address, _ := netip.AddrFromSlice(ip)
		if ip != nil && !ip.IsGlobalUnicast() && !ip.IsLoopback() {
			err = errors.Join(err, fmt.Errorf("--%s: a server can't connect to %s; give one of this machine's own addresses", flag, ip))
		}
		return address.Unmap()
	}
	for _, ip := range f.advertise {
		o.Advertise = append(o.Advertise, read("advertise-address", ip))
	}
	o.MediaAddress = read("media-address", f.mediaAddress)
	return err
}

// readMACs spells them as the journal and the config do.
func (f *serveFlags) readMACs(o *daemon.Options) (err error) {
	read := func(flag, text string) string {
		mac, parseErr := net.ParseMAC(text)
		if parseErr != nil {
			err = errors.Join(err, fmt.Errorf("--%s: %q is not a MAC, such as 52:54:00:aa:00:10", flag, text))
		}
		return mac.String()
	}
	var forget []string
	for _, text := range f.journal.Forget {
		forget = append(forget, read("forget", text))
	}
	f.journal.Forget = forget
	if o.ProvisioningMAC != "" {
		o.ProvisioningMAC = read("provisioning-mac", o.ProvisioningMAC)
	}
	return err
}

func checkListeners(o daemon.Options) error {
	check := func(flag, address string) error {
		if _, _, err := net.SplitHostPort(address); err != nil {
			return fmt.Errorf("--%s: %q is not an address and a port, such as %s", flag, address, localStatusAddress)
		}
		return nil
	}
	err := check("status-listen", o.StatusListen)
	if o.RemoteStatusListen != "" {
		err = errors.Join(err, check("remote-status-listen", o.RemoteStatusListen))
	}
	return err
}

func checkLimits(o daemon.Options) error {
	return errors.Join(
		aboveZero("attempts", o.Policy.Attempts),
		aboveZero("bmc-timeout", o.Policy.BMCTimeout),
		aboveZero("boot-timeout", o.Policy.BootTimeout),
		aboveZero("agent-timeout", o.Policy.AgentTimeout),
		aboveZero("install-timeout", o.Policy.InstallTimeout),
		aboveZero("media-port", o.MediaPort),
		aboveZero("media-tls-port", o.MediaTLSPort),
		aboveZero("ironic-port", o.IronicPort))
}

func aboveZero[T ~int | ~int64 | ~uint16](flag string, value T) error {
	if value <= 0 {
		return fmt.Errorf("--%s must be above 0", flag)
	}
	return nil
}
