package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap/zapcore"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm"
	"github.com/metalstrap/metalstrap/internal/daemon"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/preflight"
)

type serveFlags struct {
	// given is the options that a flag sets as they are.
	given        daemon.Options
	directory    directoryFlags
	images       imageFlags
	ironic       siteIronicFlags
	advertise    []net.IP
	mediaAddress net.IP
	logLevel     string
}

func (f *serveFlags) register(flags *pflag.FlagSet) {
	flags.SortFlags = false
	o := &f.given
	f.directory.register(flags)
	flags.StringVar(&o.Kubeconfig, "kubeconfig", "", "the `file` that says where the records go (default DIR/auth/kubeconfig)")
	flags.StringVar(&o.StateDir, "state-dir", "", "the `folder` for the journal and Ironic (default $STATE_DIRECTORY, else DIR/.metalstrap)")
	f.images.register(flags)
	flags.BoolVar(&o.ExitWhenDone, "exit-when-done", false, "exit with 0 when done, or with 1 when every unfinished host is blocked")
	flags.BoolVar(&o.Policy.WipeAllDisks, "wipe-all-disks", false, "erase the partition tables of EVERY disk of the control-plane hosts")
	flags.BoolVar(&o.Reinstall, "reinstall", false, "set the journal aside, and install EVERY control-plane host again")
	flags.StringSliceVar(&o.Forget, "forget", nil, "drop from the journal the installed host with this boot `MAC`, which has left the config")
	flags.StringSliceVar(&o.SkipChecks, "skip-check", nil, "leave out the preflight check with this `name`")

	flags.IPSliceVar(&f.advertise, "advertise-address", nil, "this machine's `address` for hosts and BMCs, one for each family (default the API VIPs)")
	flags.Lookup("advertise-address").DefValue = ""
	flags.IPVar(&f.mediaAddress, "media-address", nil, "this machine's `address` for BMCs, where they can't reach the advertised one")
	flags.StringVar(&o.ProvisioningMAC, "provisioning-mac", "", "the `MAC` of this machine's NIC on the provisioning network (default: from the config or bootstrap.ign)")
	flags.BoolVar(&o.MediaHTTPS, "virtual-media-https", false, "give BMCs their ISOs over HTTPS")
	flags.BoolVar(&o.FullISO, "full-iso", false, "put the live root in each ISO, for the BMC to read, instead of sending it over the host's NIC")
	flags.Uint16Var(&o.MediaPort, "media-port", 6180, "the images' HTTP `port`")
	flags.Uint16Var(&o.MediaTLSPort, "media-tls-port", 6183, "the ISOs' HTTPS `port`")
	flags.Uint16Var(&o.IronicPort, "ironic-port", 6385, "the `port` that agents call")
	f.ironic.register(flags)

	flags.IntVar(&o.Policy.Attempts, "attempts", 3, "how many boots a failing host gets before it is blocked")
	flags.DurationVar(&o.Policy.BMCTimeout, "bmc-timeout", 10*time.Minute, "how long a BMC may go on failing")
	flags.DurationVar(&o.Policy.BootTimeout, "boot-timeout", 30*time.Minute, "how long a booting host may show no progress")
	flags.DurationVar(&o.Policy.AgentTimeout, "agent-timeout", 5*time.Minute, "how long a running agent may be silent")
	flags.DurationVar(&o.Policy.InstallTimeout, "install-timeout", time.Hour, "how long a live agent may take to wipe or to install")

	flags.StringVar(&o.StatusListen, "status-listen", "127.0.0.1:6190", "the HTTP `address:port` of the status endpoint")
	flags.StringVar(&o.RemoteStatusListen, "remote-status-listen", "", "also serve it at this `address:port`, with HTTPS and behind the token")
	flags.StringVar(&o.CredentialsDir, "credentials-dir", "", "the `folder` with the endpoint's token and authority (default the state folder)")
	flags.StringVar(&f.logLevel, "log-level", "info", "the `level`: debug, info, warn or error")
}

func (f *serveFlags) options(cmd *cobra.Command) (o daemon.Options, err error) {
	o = f.given
	if o.Directory, err = f.directory.load(cmd); err != nil {
		return o, err
	}
	if err := bootstrapvm.CheckNoVM(localStateDir(o.Directory.Path)); err != nil {
		return o, err
	}
	level, levelErr := zapcore.ParseLevel(f.logLevel)
	var stateErr, cacheErr, ironicErr error
	o.StateDir, stateErr = stateDir(o.StateDir, o.Directory.Path)
	o.CacheDir, cacheErr = f.images.cacheDir()
	o.SiteIronic, ironicErr = f.ironic.endpoint()
	o.Log = newServeLogger(cmd.ErrOrStderr(), filepath.Join(o.StateDir, daemon.OwnLog), level)
	o.Sources = f.images.sources(o.Directory)
	o.Kubeconfig = cmp.Or(o.Kubeconfig, o.Directory.Kubeconfig)
	o.CredentialsDir = cmp.Or(o.CredentialsDir, o.StateDir)
	o.SavedJournal = filepath.Join(localStateDir(o.Directory.Path), journal.FileName)
	return o, errors.Join(levelErr, stateErr, cacheErr, ironicErr, f.readAddresses(&o), checkLimits(o), checkReinstall(o), preflight.CheckSkips(o.SkipChecks))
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
	for i, text := range o.Forget {
		mac, macErr := net.ParseMAC(text)
		o.Forget[i], err = mac.String(), errors.Join(err, macErr)
	}
	if o.ProvisioningMAC != "" {
		mac, macErr := net.ParseMAC(o.ProvisioningMAC)
		o.ProvisioningMAC, err = mac.String(), errors.Join(err, macErr)
	}
	for _, listen := range []string{o.StatusListen, o.RemoteStatusListen} {
		if _, _, splitErr := net.SplitHostPort(listen); splitErr != nil && listen != "" {
			err = errors.Join(err, splitErr)
		}
	}
	if o.StatusListen == "" {
		err = errors.Join(err, errors.New("--status-listen needs an address and a port"))
	}
	return err
}

func checkLimits(o daemon.Options) error {
	p := o.Policy
	if p.Attempts < 1 || min(p.BMCTimeout, p.BootTimeout, p.AgentTimeout, p.InstallTimeout) <= 0 || min(o.MediaPort, o.MediaTLSPort, o.IronicPort) == 0 {
		return errors.New("--attempts, the timeouts and the ports must all be above 0")
	}
	return nil
}

func checkReinstall(o daemon.Options) error {
	if o.Reinstall && os.Getenv("NOTIFY_SOCKET")+os.Getenv("STATE_DIRECTORY") != "" {
		return errors.New("--reinstall in a service would wipe the hosts again at every restart: stop the service, and remove its state folder instead")
	}
	return nil
}
