package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/imagecache"
	"github.com/metalstrap/metalstrap/internal/status"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

func newImagesImportCommand(flags *cacheCommandFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "import FILE|FOLDER...",
		Short: "Add images that were carried across an air gap",
		Long: `Add a live ISO, a bootstrap VM image (packed or not), or all of another cache: its folder, or a tar
archive of that.

A file is kept under its SHA-256, and is used once a stream or bootstrapOSImage names that sum.
Every file of another cache is checked as it is copied. That folder may be read-only.`,
		Args: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("name the files, or the other cache's folder, to import")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, paths []string) error {
			cacheDir, err := flags.cacheDir()
			if err != nil {
				return err
			}
			entries, err := usecase.ImportImages(cmd.Context(), cacheDir, paths)
			for _, entry := range entries {
				fmt.Fprintf(cmd.OutOrStdout(), "%-19s %s\n", status.Printable(entry.Name), entry.SHA256)
			}
			return err
		},
	}
}

func newImagesListCommand(flags *cacheCommandFlags) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show what the cache holds",
		Args:  noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cacheDir, err := flags.cacheDir()
			if err != nil {
				return err
			}
			entries, err := usecase.ListImages(cacheDir)
			switch {
			case entries == nil:
				return err
			case asJSON:
				return errors.Join(json.NewEncoder(cmd.OutOrStdout()).Encode(entries), err)
			default:
				return errors.Join(printCacheEntries(cmd.OutOrStdout(), entries), err)
			}
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printCacheEntries(out io.Writer, entries []imagecache.Entry) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSIZE\tSTORED\tSHA-256\tSOURCE")
	for _, e := range entries {
		size, stored := humanize.IBytes(uint64(e.Size)), e.Stored.Format(time.DateOnly)
		fmt.Fprintln(table, status.Printable(e.Name+"\t"+size+"\t"+stored+"\t"+e.SHA256+"\t"+e.Source))
	}
	return table.Flush()
}

func newImagesVerifyCommand(flags *cacheCommandFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "verify",
		Short: "Check every cached file, and exit 1 if one is damaged",
		Args:  noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cacheDir, err := flags.cacheDir()
			if err != nil {
				return err
			}
			sound, err := usecase.VerifyImages(cmd.Context(), cacheDir)
			if sound > 0 || err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Sound files: %d\n", sound)
			}
			return err
		},
	}
}

func newImagesPruneCommand(flags *cacheCommandFlags) *cobra.Command {
	var o usecase.PruneOptions
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Remove what this install doesn't need",
		Long: `Remove unfinished downloads, and the images that the install named by the flags doesn't use.
If they name no install, every complete image stays. It needs no network.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if o.CacheDir, err = flags.cacheDir(); err != nil {
				return err
			}
			if !o.All {
				if o.Sources, err = flags.loadSources(cmd); err != nil {
					return err
				}
			}
			removed, freed, err := usecase.PruneImages(cmd.Context(), o)
			if err == nil {
				printPruned(cmd.OutOrStdout(), removed, freed, o.DryRun)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&o.All, "all", false, "remove every image")
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "only say what would be removed")
	return cmd
}

func printPruned(out io.Writer, removed []imagecache.Entry, freedBytes int64, dryRun bool) {
	verb := "Removed"
	if dryRun {
		verb = "Would remove"
	}
	for _, entry := range removed {
		fmt.Fprintln(out, verb, status.Printable(entry.Name+" ("+entry.Source+")"))
	}
	fmt.Fprintf(out, "%s %s in all.\n", verb, humanize.IBytes(uint64(freedBytes)))
}
