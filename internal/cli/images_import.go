package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

func newImagesImportCommand(flags *cacheCommandFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "import FILE|FOLDER...",
		Short: "Add images that were carried across an air gap",
		Long: `Add a live ISO, a bootstrap VM image (packed or not), or all of another cache's folder.

A file is kept under its SHA-256, and is used once a stream or bootstrapOSImage names that sum.
Every file of another cache is checked as it is copied. That folder may be read-only.`,
		Args: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("name the files, or the other cache's folder, to import")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, paths []string) error {
			for _, path := range paths {
				if _, err := os.Stat(path); err != nil {
					return badInput(err)
				}
			}
			cache, err := flags.openCache(imagecache.Open)
			if err != nil {
				return err
			}
			defer cache.Close()
			var failures error
			for _, path := range paths {
				entries, err := cache.Import(cmd.Context(), path)
				for _, entry := range entries {
					fmt.Fprintf(cmd.OutOrStdout(), "%-19s %s\n", entry.Name, entry.SHA256)
				}
				if errors.Is(err, imagecache.ErrNotAnImage) || errors.Is(err, imagecache.ErrNotACache) {
					err = badInput(err)
				}
				failures = errors.Join(failures, err)
			}
			return failures
		},
	}
}
