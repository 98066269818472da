package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/usecase"
)

type imagesFetchCommand struct {
	*cacheCommandFlags
	options         usecase.FetchOptions
	refresh, asJSON bool
}

func newImagesFetchCommand(shared *cacheCommandFlags) *cobra.Command {
	c := imagesFetchCommand{cacheCommandFlags: shared}
	cmd := &cobra.Command{
		Use:   "fetch",
		Short: "Download all that an install needs",
		Long: `Download the hosts' live ISO, the agent's container image, the bootstrap VM's image and, unless --stream
and --agent-image stand in for the release, Ironic's container image.
An interrupted download resumes. What the cache has is checked, and not downloaded again.

The install config gives the architecture, pull secret, mirrors, proxy and trust bundle.
On the connected side of an air gap, leave the config at the site, and pass --pull-secret.`,
		Example: `  metalstrap images fetch --dir c
  metalstrap images fetch --pull-secret pull-secret.txt --release-image REFERENCE --cache-dir /mnt/usb/images`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&c.options.PullSecretFile, "pull-secret", "",
		"the `file` with the registries' credentials (default the config's pullSecret)")
	flags.StringVar(&c.options.Architecture, "architecture", "",
		"the hosts' `architecture`: x86_64 or aarch64 (default the config's, else x86_64)")
	flags.StringSliceVar(&c.options.Only, "only", nil, "fetch only these `images`: iso, agent, bootstrap, ironic")
	flags.BoolVar(&c.refresh, "refresh", false, "ask again what tags and streams stand for")
	flags.BoolVar(&c.asJSON, "json", false, "print JSON")
	return cmd
}

func (c *imagesFetchCommand) run(cmd *cobra.Command) error {
	images, err := c.fetch(cmd)
	if c.asJSON && images != nil {
		result := struct {
			Images []usecase.FetchedImage `json:"images"`
			Error  string                 `json:"error,omitempty"`
		}{Images: images}
		if err != nil {
			result.Error = err.Error()
		}
		return errors.Join(err, writeIndentedJSON(cmd.OutOrStdout(), result))
	}
	for _, image := range images {
		if image.Error == "" {
			fmt.Fprintf(cmd.OutOrStdout(), "%-20s%s\n", image.Name, cmp.Or(image.SHA256, "none in the stream"))
		}
	}
	return err
}

func (c *imagesFetchCommand) fetch(cmd *cobra.Command) (_ []usecase.FetchedImage, err error) {
	o := c.options
	if o.Sources, err = c.loadSources(cmd); err != nil {
		return nil, err
	}
	if o.CacheDir, err = c.cacheDir(); err != nil {
		return nil, err
	}
	progress := newProgress(cmd.ErrOrStderr())
	defer progress.close()
	o.Sources.Refresh = c.refresh
	o.Log, o.Report = progress.log, progress.report
	return usecase.FetchImages(cmd.Context(), o)
}
