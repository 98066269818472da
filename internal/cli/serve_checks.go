package cli

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap/zapcore"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

// checked returns the part of the request that the flags alone decide, and every fault in them.
// The commands that borrow serve's flags call it too, and so refuse what serve would.
func (f *serveFlags) checked(cmd *cobra.Command) (usecase.Request, error) {
	o := f.given
	o.Say = sayer(cmd)
	var folderErr, ironicErr error
	o.Folder, folderErr = usecase.StateFolder(f.stateDir, f.directory.dir)
	o.SiteIronic, ironicErr = f.ironic.endpoint()
	_, levelErr := f.level()
	err := errors.Join(levelErr, folderErr, ironicErr, f.readAddresses(&o), readMACs(&o),
		checkListeners(o), checkLimits(o), checkSkips(o.Policy.SkipChecks), f.readWipes(&o))
	return o, err
}

func (f *serveFlags) level() (zapcore.Level, error) {
	level, err := zapcore.ParseLevel(f.logLevel)
	if err != nil {
		err = fmt.Errorf("--log-level: %q is not debug, info, warn or error", f.logLevel)
	}
	return level, err
}

func (f *serveFlags) readAddresses(o *usecase.Request) (err error) {
	read := func(flag string, ip net.IP) netip.Addr {
		address, _ := netip.AddrFromSlice(ip)
		if ip != nil && !ip.IsGlobalUnicast() && !ip.IsLoopback() {
			err = errors.Join(err, fmt.Errorf("--%s: a server can't connect to %s; "+
				"give one of this machine's own addresses", flag, ip))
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
func readMACs(o *usecase.Request) (err error) {
	read := func(flag, text string) string {
		mac, parseErr := net.ParseMAC(text)
		if parseErr != nil {
			err = errors.Join(err, fmt.Errorf("--%s: %q is not a MAC, such as 52:54:00:aa:00:10", flag, text))
		}
		return mac.String()
	}
	var forget []string
	for _, text := range o.Forget {
		forget = append(forget, read("forget", text))
	}
	o.Forget = forget
	if o.ProvisioningMAC != "" {
		o.ProvisioningMAC = read("provisioning-mac", o.ProvisioningMAC)
	}
	return err
}

func (f *serveFlags) readWipes(o *usecase.Request) error {
	for _, text := range f.wipes {
		wipe, err := host.ParseWipe(text)
		if err != nil {
			return fmt.Errorf("--wipe: %w", err)
		}
		o.Policy.Wipes = append(o.Policy.Wipes, wipe)
	}
	return nil
}

func checkSkips(names []string) error {
	known := usecase.CheckNames()
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("--skip-check: %q is not one of %s; "+
				"the check of a host's disks before the install can never be skipped", name, strings.Join(known, ", "))
		}
	}
	return nil
}

func checkListeners(o usecase.Request) error {
	check := func(flag, address string) error {
		if _, _, err := net.SplitHostPort(address); err != nil {
			return fmt.Errorf("--%s: %q is not an address and a port, such as %s",
				flag, address, usecase.LocalStatusAddress)
		}
		return nil
	}
	err := check("status-listen", o.StatusListen)
	if o.RemoteStatusListen != "" {
		err = errors.Join(err, check("remote-status-listen", o.RemoteStatusListen))
	}
	return err
}

func checkLimits(o usecase.Request) error {
	return errors.Join(
		aboveZero("attempts", o.Policy.Attempts),
		aboveZero("max-booting", o.MaxBooting),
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
