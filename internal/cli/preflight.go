package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/daemon"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/ironic"
	"github.com/metalstrap/metalstrap/internal/preflight"
	"github.com/metalstrap/metalstrap/internal/release"
)

type preflightFlags struct {
	serve  serveFlags
	asJSON bool
}

// register borrows each of serve's flags that changes what is checked, so that the two can't drift apart.
func (f *preflightFlags) register(flags *pflag.FlagSet) {
	flags.SortFlags = false
	all := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	f.serve.register(all)
	for _, name := range []string{
		"dir", "install-config", "release-image", "stream", "agent-image", "cache-dir", "stall-timeout", "state-dir", "skip-check",
		"advertise-address", "media-address", "virtual-media-https", "media-port", "media-tls-port", "ironic-port",
		"ironic-url", "ironic-credentials", "ironic-ca",
	} {
		flags.AddFlag(all.Lookup(name))
	}
	flags.BoolVar(&f.asJSON, "json", false, "print the findings as JSON")
}

func newPreflightCommand() *cobra.Command {
	var flags preflightFlags
	cmd := &cobra.Command{
		Use:   "preflight",
		Short: "Check the BMCs, the mirror and this machine, and change nothing",
		Long: `Log in to every BMC at once and read it, then check the images, ports, disk space and Ironic.
No server is powered or changed, and each password is tried once. It takes 15 s at most.

Its flags are those of serve that change what is checked: give both the same values.
Exits with 1 if a control-plane host or the site has an error. A worker's problem is a warning.`,
		Args: noArguments,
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

func (f *preflightFlags) run(cmd *cobra.Command) ([]finding.Finding, error) {
	o, err := f.serve.checked()
	if err != nil {
		return nil, badInput(err)
	}
	d, err := f.serve.directory.load(cmd)
	if err != nil {
		return nil, err
	}
	if err := d.Check(installconfig.CheckOptions{Now: time.Now()}).Err(); err != nil {
		return nil, badInput(err)
	}
	site, err := f.site(o, d)
	if err != nil {
		return nil, badInput(err)
	}
	findings := preflight.Checker{Config: d.Config, Skip: o.SkipChecks}.All(cmd.Context(), site).Findings
	if cmd.Context().Err() != nil {
		return nil, errors.New("interrupted before the checks ended")
	}
	return findings, nil
}

func (f *preflightFlags) site(o daemon.Options, d *installconfig.Directory) (preflight.Site, error) {
	sources := f.serve.images.sources(d)
	cacheDir, cacheErr := f.serve.images.cacheDir()
	state, stateErr := stateDir(f.serve.stateDir, d.Path)
	transport, transportErr := release.NewTransport(sources)
	ports := &preflight.Ports{Advertise: o.Advertise, MediaAddress: o.MediaAddress, Ironic: o.IronicPort, Media: []uint16{o.MediaPort}}
	if o.MediaHTTPS {
		ports.Media = append(ports.Media, o.MediaTLSPort)
	}
	site := preflight.Site{
		Images:          func(ctx context.Context) error { return imagesReachable(ctx, cacheDir, sources) },
		IronicImage:     func(ctx context.Context) error { return ironicImageAvailable(ctx, cacheDir, sources) },
		Transport:       transport,
		CacheDir:        cacheDir,
		StateDir:        string(state),
		Ports:           ports,
		StartsIronic:    o.SiteIronic == nil,
		MayRunElsewhere: d.BootstrapIgnition != "",
	}
	if o.SiteIronic != nil {
		site.RunningIronic = ironic.NewClient(*o.SiteIronic, d.InfraID).Ready
	}
	return site, errors.Join(cacheErr, stateErr, transportErr)
}

func imagesReachable(ctx context.Context, cacheDir string, sources release.Sources) error {
	return withFetcher(cacheDir, sources, func(fetcher *release.Fetcher) error { return fetcher.Reachable(ctx) })
}

func ironicImageAvailable(ctx context.Context, cacheDir string, sources release.Sources) error {
	return withFetcher(cacheDir, sources, func(fetcher *release.Fetcher) error {
		return ironic.CheckImage(ctx, fetcher)
	})
}

func withFetcher(cacheDir string, sources release.Sources, use func(*release.Fetcher) error) error {
	cache, err := imagecache.View(cacheDir)
	if err != nil {
		return err
	}
	defer cache.Close()
	fetcher, err := release.NewFetcher(cache, sources, zap.NewNop(), nil)
	if err != nil {
		return err
	}
	return use(fetcher)
}
