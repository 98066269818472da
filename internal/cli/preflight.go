package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/preflight"
	"github.com/metalstrap/metalstrap/internal/release"
)

type preflightFlags struct {
	directory directoryFlags
	images    imageFlags
	skip      skipFlag
	asJSON    bool

	// The rest are serve's, so that the same values are checked.
	stateDir, ironicURL   string
	mediaPort, ironicPort uint16
}

func (f *preflightFlags) register(flags *pflag.FlagSet) {
	f.directory.register(flags)
	f.images.register(flags)
	f.skip.register(flags)
	flags.BoolVar(&f.asJSON, "json", false, "print the findings as JSON")
	flags.StringVar(&f.stateDir, "state-dir", "", "serve's state `folder` (default $STATE_DIRECTORY, else DIR/.metalstrap)")
	flags.StringVar(&f.ironicURL, "ironic-url", "", "serve will use the running Ironic at this `URL`, and start none")
	flags.Uint16Var(&f.mediaPort, "media-port", 6180, "serve's `port` for images")
	flags.Uint16Var(&f.ironicPort, "ironic-port", 6385, "serve's `port` for agents")
}

func newPreflightCommand() *cobra.Command {
	var flags preflightFlags
	cmd := &cobra.Command{
		Use:   "preflight",
		Short: "Check the BMCs, the mirror and this machine, and change nothing",
		Long: `Log in to every BMC at once and read it, then check the images, ports and disk space.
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
	d, err := f.directory.load(cmd)
	if err != nil {
		return nil, err
	}
	if err := d.IgnitionProblems().Err(); err != nil {
		return nil, badInput(err)
	}
	site, err := f.site(d)
	if err != nil {
		return nil, badInput(err)
	}
	findings := preflight.Checker{Config: d.Config, Skip: skip}.All(cmd.Context(), site, f.mediaPort, f.ironicPort)
	if cmd.Context().Err() != nil {
		return nil, errors.New("interrupted before the checks ended")
	}
	return findings, nil
}

func (f *preflightFlags) site(d *installconfig.Directory) (preflight.Site, error) {
	cacheDir, err := f.images.cacheDir()
	if err != nil {
		return preflight.Site{}, err
	}
	state, err := stateDir(f.stateDir, d.Path)
	if err != nil {
		return preflight.Site{}, err
	}
	sources := f.images.sources(d)
	transport, err := release.NewTransport(sources)
	return preflight.Site{
		Images:          func(ctx context.Context) error { return imagesReachable(ctx, cacheDir, sources) },
		Transport:       transport,
		CacheDir:        cacheDir,
		StateDir:        state,
		StartsIronic:    f.ironicURL == "",
		MayRunElsewhere: d.BootstrapIgnition != "",
	}, err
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
