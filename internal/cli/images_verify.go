package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

func newImagesVerifyCommand(flags *cacheCommandFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "verify",
		Short: "Check every cached file, and exit 1 if one is damaged",
		Args:  noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cache, err := flags.openCache(func(dir string) (*imagecache.Cache, error) {
				// A mistyped folder must not pass for a sound cache.
				if _, err := os.Stat(dir); err != nil {
					return nil, badInput(fmt.Errorf("there is no image cache: %w", err))
				}
				return imagecache.View(dir)
			})
			if err != nil {
				return err
			}
			sound, damage := cache.Verify(cmd.Context())
			fmt.Fprintf(cmd.OutOrStdout(), "Sound files: %d\n", sound)
			if damage != nil && cmd.Context().Err() == nil {
				return fmt.Errorf("%w\n'images fetch' or 'images import' replaces what is damaged", damage)
			}
			return damage
		},
	}
}
