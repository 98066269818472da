package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/release"
)

func newImagesPruneCommand(flags *cacheCommandFlags) *cobra.Command {
	var all, dryRun bool
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Remove what this install doesn't need",
		Long: `Remove unfinished downloads, and the images that the install named by the flags doesn't use.
If they name no install, every complete image stays. It needs no network.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cache, err := flags.openCache(imagecache.Open)
			if err != nil {
				return err
			}
			defer cache.Close()
			var keep []imagecache.Entry
			if !all {
				if keep, err = entriesToKeep(cmd, flags, cache); err != nil {
					return err
				}
			}
			return pruneCache(cmd, cache, keep, dryRun)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "remove every image")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only say what would be removed")
	return cmd
}

func entriesToKeep(cmd *cobra.Command, flags *cacheCommandFlags, cache *imagecache.Cache) ([]imagecache.Entry, error) {
	sources, err := flags.loadSources(cmd)
	if err != nil {
		return nil, err
	}
	fetcher, err := release.NewFetcher(cache, sources, zap.NewNop(), nil)
	if errors.Is(err, release.ErrNoSource) && sources.Stream == "" && sources.AgentImage == "" {
		readable, _ := cache.Entries()
		return readable, nil
	} else if err != nil {
		return nil, badInput(err)
	}
	keep, err := fetcher.Entries(cmd.Context())
	if err != nil {
		return nil, fmt.Errorf("nothing was removed, as it isn't known what this install needs: %w; run 'images fetch' first, or pass --all", err)
	}
	return keep, nil
}

func pruneCache(cmd *cobra.Command, cache *imagecache.Cache, keep []imagecache.Entry, dryRun bool) error {
	before, _ := cache.Entries()
	freed, err := cache.Prune(keep, dryRun)
	if err != nil {
		return err
	}
	verb := "Removed"
	if dryRun {
		verb = "Would remove"
	}
	for _, entry := range before {
		if !slices.ContainsFunc(keep, func(kept imagecache.Entry) bool { return kept.ID == entry.ID }) {
			fmt.Fprintf(cmd.OutOrStdout(), "%s %s (%s)\n", verb, entry.Name, entry.Source)
		}
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s %s in all.\n", verb, imagecache.FormatSize(freed))
	return nil
}
