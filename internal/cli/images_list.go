package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/imagecache"
)

func newImagesListCommand(flags *cacheCommandFlags) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show what the cache holds",
		Args:  noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cache, err := flags.openCache(imagecache.View)
			if err != nil {
				return err
			}
			entries, damage := cache.Entries()
			if asJSON {
				return errors.Join(json.NewEncoder(cmd.OutOrStdout()).Encode(entries), damage)
			}
			return errors.Join(printCacheEntries(cmd.OutOrStdout(), entries), damage)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printCacheEntries(out io.Writer, entries []imagecache.Entry) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSIZE\tSTORED\tSHA-256\tSOURCE")
	for _, e := range entries {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", e.Name, imagecache.FormatSize(e.Size), e.Stored.Format(time.DateOnly), e.SHA256, e.Source)
	}
	return table.Flush()
}
