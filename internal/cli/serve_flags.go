package cli

import (
	"errors"
	"net"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

// invocationFlag is set by 'ignition' and 'vm create'. The daemon on their machine can't know the user's paths,
// which the commands on its status page must have.
const invocationFlag = "invocation"

type serveFlags struct {
	// given holds what a flag sets as it is.
	given        usecase.Request
	directory    directoryFlags
	images       imageFlags
	ironic       siteIronicFlags
	stateDir     string
	advertise    []net.IP
	mediaAddress net.IP
	wipes        []string
	logLevel     string
	// invocation is a status.Invocation in JSON.
	invocation string
}

func (f *serveFlags) register(flags *pflag.FlagSet) {
	flags.SortFlags = false
	f.directory.register(flags)
	flags.StringVar(&f.given.Kubeconfig, "kubeconfig", "", "the cluster's kubeconfig `file` (default DIR/auth/kubeconfig)")
	flags.StringVar(&f.stateDir, "state-dir", "",
		"the `folder` for the journal and Ironic (default $STATE_DIRECTORY, else DIR/.metalstrap)")
	f.images.register(flags)
	flags.BoolVar(&f.given.ExitWhenDone, "exit-when-done", false,
		"exit with 0 when done, or with 1 when the install is blocked")
	flags.BoolVar(&f.given.Workers, "workers", false, "install the workers too, beside the control plane")
	flags.BoolVar(&f.given.Policy.Strict, "strict", false, "treat a warning about a host as an error")
	f.registerConsent(flags)
	f.registerAddresses(flags)
	f.ironic.register(flags)
	f.registerLimits(flags)
	f.registerStatus(flags)
}

// borrow gives another command some of serve's flags, so that the two can't drift apart.
func (f *serveFlags) borrow(flags *pflag.FlagSet, names ...string) {
	flags.SortFlags = false
	all := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	f.register(all)
	for _, name := range names {
		flags.AddFlag(all.Lookup(name))
	}
}

func (f *serveFlags) registerConsent(flags *pflag.FlagSet) {
	o := &f.given
	flags.StringSliceVar(&o.Policy.TakeOver, "take-over", nil,
		"restart and overwrite these `hosts` (or 'all') even if they are powered on")
	flags.StringSliceVar(&f.wipes, "wipe", nil,
		"clear the signatures of one more disk, as `HOST:DISK`; DISK is its serial number, WWN or name")
	flags.BoolVar(&o.Policy.WipeAllDisks, "wipe-all-disks", false,
		"erase the partition tables of EVERY disk of the hosts that are installed")
	flags.BoolVar(&o.Reinstall, "reinstall", false, "set the journal aside, and overwrite EVERY installed host")
	flags.StringSliceVar(&o.Forget, "forget", nil,
		"drop from the journal the installed host with this `MAC`, which has left the config")
	setVariableRule(flags, refuseVariable, "reinstall", "forget")
	flags.StringSliceVar(&o.Policy.SkipChecks, "skip-check", nil,
		"leave out the check with this `name`: "+strings.Join(usecase.CheckNames(), ", "))
}

func (f *serveFlags) registerAddresses(flags *pflag.FlagSet) {
	o := &f.given
	flags.IPSliceVar(&f.advertise, "advertise-address", nil,
		"this machine's `address` for hosts and BMCs, one for each family (default the API VIPs)")
	flags.Lookup("advertise-address").DefValue = ""
	flags.IPVar(&f.mediaAddress, "media-address", nil,
		"this machine's `address` for BMCs, where they can't reach the advertised one")
	flags.StringVar(&o.ProvisioningMAC, "provisioning-mac", "",
		"the `MAC` of this machine's NIC on the provisioning network (default from the config or bootstrap.ign)")
	flags.BoolVar(&o.MediaHTTPS, "virtual-media-https", false, "give BMCs their ISOs over HTTPS")
	flags.BoolVar(&o.FullISO, "full-iso", false,
		"put the live root in each ISO, for the BMC to read, instead of sending it over the host's NIC")
	flags.Uint16Var(&o.MediaPort, "media-port", 6180, "the images' HTTP `port`")
	flags.Uint16Var(&o.MediaTLSPort, "media-tls-port", 6183, "the ISOs' HTTPS `port`")
	flags.Uint16Var(&o.IronicPort, "ironic-port", 6385, "the `port` that agents call")
}

func (f *serveFlags) registerLimits(flags *pflag.FlagSet) {
	p := &f.given.Policy
	flags.IntVar(&p.Attempts, "attempts", 3, "the `number` of boots that a failing host gets before it is blocked")
	flags.DurationVar(&p.BMCTimeout, "bmc-timeout", 10*time.Minute, "how long a failing BMC is tried")
	flags.DurationVar(&p.BootTimeout, "boot-timeout", 30*time.Minute, "how long a booting host may show no progress")
	flags.DurationVar(&p.AgentTimeout, "agent-timeout", 5*time.Minute, "how long a running agent may be silent")
	flags.DurationVar(&p.InstallTimeout, "install-timeout", time.Hour,
		"how long a live agent may take to wipe or to install")
	flags.IntVar(&f.given.MaxBooting, "max-booting", 100, "the `number` of hosts that may boot at once")
	flags.DurationVar(&f.given.WorkerGrace, "worker-grace", 20*time.Minute,
		"how long workers get once the control plane is installed")
}

func (f *serveFlags) registerStatus(flags *pflag.FlagSet) {
	o := &f.given
	flags.StringVar(&o.StatusListen, "status-listen", usecase.LocalStatusAddress,
		"the HTTP `address:port` of the status endpoint")
	flags.StringVar(&o.RemoteStatusListen, "remote-status-listen", "",
		"also serve the status at this `address:port`, with HTTPS and behind the token")
	flags.StringVar(&o.CredentialsDir, "credentials-dir", "",
		"the `folder` with the endpoint's token and CA (default the state folder)")
	flags.StringVar(&f.logLevel, "log-level", "info", "the lowest `level` to log: debug, info, warn or error")
	flags.StringVar(&f.invocation, invocationFlag, "", "how the user's commands reach a daemon on a bootstrap machine")
	flags.Lookup(invocationFlag).Hidden = true
}

// request loads the install directory, and fails with every fault in it and in the flags.
func (f *serveFlags) request(cmd *cobra.Command, options ...installconfig.Option) (usecase.Request, error) {
	request, flagsErr := f.checked(cmd)
	directory, loadErr := f.directory.load(cmd, append(request.LoadOptions(), options...)...)
	cacheDir, cacheErr := f.images.cacheDir()
	if err := errors.Join(flagsErr, loadErr, cacheErr); err != nil {
		return request, badInput(err)
	}
	request.Directory, request.CacheDir, request.Sources = directory, cacheDir, f.images.sources(directory)
	return request, nil
}
