package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/preflight"
	"github.com/metalstrap/metalstrap/internal/release"
)

type preflightFlags struct {
	serve  serveFlags
	skip   skipFlag
	asJSON bool
}

// register borrows each of serve's flags that changes what is checked, so that the two can't drift apart.
func (f *preflightFlags) register(flags *pflag.FlagSet) {
	all := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	f.serve.register(all)
	for _, name := range []string{
		"state-dir", "advertise-address", "media-address", "virtual-media-https", "media-port", "media-tls-port", "ironic-port",
	} {
		flags.AddFlag(all.Lookup(name))
	}
	f.serve.directory.register(flags)
	f.serve.images.register(flags)
	f.serve.ironic.register(flags)
	f.skip.register(flags)
	flags.BoolVar(&f.asJSON, "json", false, "print the findings as JSON")
}

func newPreflightCommand() *cobra.Command {
	var flags preflightFlags
	cmd := &cobra.Command{
		Use:   "preflight",
		Short: "Check the BMCs, the mirror and this machine, and change nothing",
		Long: `Log in to every BMC at once and read it, then check the images, ports, disk space and Ironic.
Give it the flags that serve will get.
No server is powered or changed, and each password is tried once. It takes 15 s at most.
Exits with 1 if a control-plane host or the site has an error. A worker's problem is a warning.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			findings, err := flags.run(cmd)
			if err != nil {
				return err
			}
			return reportFindings(cmd.OutOrStdout(), findings, flags.asJSON)
		},
	}
	flags.register(cmd.Flags())
	return cmd
}

func (f *preflightFlags) run(cmd *cobra.Command) ([]preflight.Finding, error) {
	skip, err := f.skip.names()
	if err != nil {
		return nil, err
	}
	d, err := f.serve.directory.load(cmd)
	if err != nil {
		return nil, err
	}
	if err := d.IgnitionProblems().Err(); err != nil {
		return nil, badInput(err)
	}
	site, err := f.serve.site(d)
	if err != nil {
		return nil, badInput(err)
	}
	findings := preflight.Checker{Config: d.Config, Skip: skip}.All(cmd.Context(), site)
	if cmd.Context().Err() != nil {
		return nil, errors.New("interrupted before the checks ended")
	}
	return findings, nil
}

func (f *serveFlags) site(d *installconfig.Directory) (preflight.Site, error) {
	sources := f.images.sources(d)
	cacheDir, cacheErr := f.images.cacheDir()
	state, stateErr := stateDir(f.given.StateDir, d.Path)
	transport, transportErr := release.NewTransport(sources)
	ports, portsErr := f.ports()
	running, ironicErr := f.ironic.endpoint()
	site := preflight.Site{
		Images:          func(ctx context.Context) error { return imagesReachable(ctx, cacheDir, sources) },
		Transport:       transport,
		CacheDir:        cacheDir,
		StateDir:        state,
		Ports:           ports,
		StartsIronic:    running == nil,
		MayRunElsewhere: d.BootstrapIgnition != "",
	}
	if running != nil {
		site.RunningIronic = ironic.NewClient(*running, d.InfraID).Ready
	}
	return site, errors.Join(cacheErr, stateErr, transportErr, portsErr, ironicErr)
}

func (f *serveFlags) ports() (*preflight.Ports, error) {
	o := f.given
	err := errors.Join(f.readAddresses(&o), checkLimits(o))
	ports := &preflight.Ports{Advertise: o.Advertise, MediaAddress: o.MediaAddress, Ironic: o.IronicPort, Media: []uint16{o.MediaPort}}
	if o.MediaHTTPS {
		ports.Media = append(ports.Media, o.MediaTLSPort)
	}
	return ports, err
}

func imagesReachable(ctx context.Context, cacheDir string, sources release.Sources) error {
	cache, err := imagecache.View(cacheDir)
	if err != nil {
		return err
	}
	defer cache.Close()
	fetcher, err := release.NewFetcher(cache, sources, zap.NewNop(), nil)
	if err != nil {
		return err
	}
	return fetcher.Reachable(ctx)
}
