package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/release"
)

// cacheCommandFlags are the flags of serve that all images commands take.
type cacheCommandFlags struct {
	imageFlags
	directory directoryFlags
}

func newImagesCommand() *cobra.Command {
	flags := &cacheCommandFlags{}
	cmd := newGroup("images", "Manage the image cache, and fill it ahead of time or for an air gap",
		newImagesFetchCommand(flags),
		newImagesImportCommand(flags),
		newImagesListCommand(flags),
		newImagesVerifyCommand(flags),
		newImagesPruneCommand(flags),
	)
	flags.register(cmd.PersistentFlags())
	flags.directory.register(cmd.PersistentFlags())
	return cmd
}

// loadSources does without a config only if no install directory was named and there is none here.
func (f *cacheCommandFlags) loadSources(cmd *cobra.Command) (release.Sources, error) {
	absent := func(name string) bool {
		_, err := os.Lstat(filepath.Join(f.directory.dir, name))
		return errors.Is(err, fs.ErrNotExist)
	}
	named := cmd.Flags().Changed("dir") || f.directory.configPath != ""
	if !named && absent("install-config.yaml") && absent("bootstrap.ign") {
		return f.sources(&installconfig.Directory{}), nil
	}
	directory, err := f.directory.load(cmd)
	if err != nil {
		return release.Sources{}, err
	}
	return f.sources(directory), nil
}
