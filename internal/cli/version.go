package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// The linker sets these for the Makefile's builds. Go's own stamp is missing in a worktree or a container,
// or when turned off.
var stampedVersion, stampedCommit string

func newVersionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version and the commit",
		Args:  noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if asJSON {
				version, commit := buildVersion()
				return writeIndentedJSON(cmd.OutOrStdout(), map[string]string{
					"version": version, "commit": commit, "go": runtime.Version(), "architecture": runtime.GOARCH,
				})
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "metalstrap", versionLine())
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func versionLine() string {
	version, commit := buildVersion()
	return fmt.Sprintf("%s, commit %s, %s %s", version, commit, runtime.Version(), runtime.GOARCH)
}

func buildVersion() (version, commit string) {
	if build, ok := debug.ReadBuildInfo(); ok {
		version = build.Main.Version
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				commit = setting.Value
			}
		}
	}
	return cmp.Or(stampedVersion, version, "unknown"), cmp.Or(stampedCommit, commit, "unknown")
}
