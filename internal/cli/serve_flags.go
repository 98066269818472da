package cli

import (
	"cmp"
	"errors"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm"
	"github.com/metalstrap/metalstrap/internal/daemon"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/preflight"
)

type serveFlags struct {
	// given is the options that a flag sets as they are.
	given        daemon.Options
	journal      journal.Options
	stateDir     string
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
	flags.StringVar(&o.Kubeconfig, "kubeconfig", "", "the cluster's kubeconfig `file`, for the hand-off (default DIR/auth/kubeconfig)")
	flags.StringVar(&f.stateDir, "state-dir", "", "the `folder` for the journal and Ironic (default $STATE_DIRECTORY, else DIR/.metalstrap)")
	f.images.register(flags)
	flags.BoolVar(&o.ExitWhenDone, "exit-when-done", false, "exit with 0 when done, or with 1 when nothing can go on without you")
	flags.BoolVar(&o.Policy.WipeAllDisks, "wipe-all-disks", false, "erase the partition tables of EVERY disk of the control-plane hosts")
	flags.BoolVar(&f.journal.Reinstall, "reinstall", false, "set the journal aside, and install EVERY control-plane host again")
	flags.StringSliceVar(&f.journal.Forget, "forget", nil, "drop from the journal the installed host with this boot `MAC`, which has left the config")
	flags.StringSliceVar(&o.SkipChecks, "skip-check", nil, "leave out the check with this `name`: "+strings.Join(preflight.Names(), ", "))

	flags.IPSliceVar(&f.advertise, "advertise-address", nil, "this machine's `address` for hosts and BMCs, one for each family (default the API VIPs)")
	flags.Lookup("advertise-address").DefValue = ""
	flags.IPVar(&f.mediaAddress, "media-address", nil, "this machine's `address` for BMCs, where they can't reach the advertised one")
	flags.StringVar(&o.ProvisioningMAC, "provisioning-mac", "", "the `MAC` of this machine's NIC on the provisioning network (default from the config or bootstrap.ign)")
	flags.BoolVar(&o.MediaHTTPS, "virtual-media-https", false, "give BMCs their ISOs over HTTPS")
	flags.BoolVar(&o.FullISO, "full-iso", false, "put the live root in each ISO, for the BMC to read, instead of sending it over the host's NIC")
	flags.Uint16Var(&o.MediaPort, "media-port", 6180, "the images' HTTP `port`")
	flags.Uint16Var(&o.MediaTLSPort, "media-tls-port", 6183, "the ISOs' HTTPS `port`")
	flags.Uint16Var(&o.IronicPort, "ironic-port", 6385, "the `port` that agents call")
	f.ironic.register(flags)

	flags.IntVar(&o.Policy.Attempts, "attempts", 3, "the `number` of boots that a failing host gets before it is blocked")
	flags.DurationVar(&o.Policy.BMCTimeout, "bmc-timeout", 10*time.Minute, "how long a BMC may go on failing")
	flags.DurationVar(&o.Policy.BootTimeout, "boot-timeout", 30*time.Minute, "how long a booting host may show no progress")
	flags.DurationVar(&o.Policy.AgentTimeout, "agent-timeout", 5*time.Minute, "how long a running agent may be silent")
	flags.DurationVar(&o.Policy.InstallTimeout, "install-timeout", time.Hour, "how long a live agent may take to wipe or to install")

	flags.StringVar(&o.StatusListen, "status-listen", localStatusAddress, "the HTTP `address:port` of the status endpoint")
	flags.StringVar(&o.RemoteStatusListen, "remote-status-listen", "", "also serve the status at this `address:port`, with HTTPS and behind the token")
	flags.StringVar(&o.CredentialsDir, "credentials-dir", "", "the `folder` with the endpoint's token and authority (default the state folder)")
	flags.StringVar(&f.logLevel, "log-level", "info", "the least `level` to log: debug, info, warn or error")
}

// options is all that the daemon runs with.
func (f *serveFlags) options(cmd *cobra.Command) (daemon.Options, error) {
	o, flagsErr := f.checked()
	directory, err := f.directory.load(cmd)
	if err != nil {
		return o, errors.Join(flagsErr, err)
	}
	if err := bootstrapvm.CheckNoVM(journal.Local(directory.Path)); err != nil {
		return o, err
	}
	var stateErr, cacheErr error
	o.Directory = directory
	f.journal.Directory, f.journal.Service = directory, journal.ServiceFolder
	f.journal.Folder, stateErr = stateDir(f.stateDir, directory.Path)
	o.CacheDir, cacheErr = f.images.cacheDir()
	level, _ := f.level()
	o.Log = newServeLogger(cmd.ErrOrStderr(), f.journal.Folder.Path(journal.DaemonLog), level)
	o.Sources = f.images.sources(directory)
	o.Kubeconfig = cmp.Or(o.Kubeconfig, directory.Kubeconfig)
	o.CredentialsDir = cmp.Or(o.CredentialsDir, string(f.journal.Folder))
	return o, errors.Join(flagsErr, stateErr, cacheErr, checkReinstall(f.journal))
}

func checkReinstall(o journal.Options) error {
	if o.Reinstall && os.Getenv("NOTIFY_SOCKET")+os.Getenv("STATE_DIRECTORY") != "" {
		return errors.New("--reinstall in a service would wipe the hosts again at every restart: stop the service, and remove its state folder instead")
	}
	return nil
}
