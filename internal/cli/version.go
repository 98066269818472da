package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// The linker sets these for the Makefile's builds. Go's own stamp is missing in a worktree or a container, or when turned off.
var stampedVersion, stampedCommit string

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version and the commit",
		Args:  noArguments,
		Run: func(cmd *cobra.Command, _ []string) {
			version, commit := buildVersion()
			fmt.Fprintf(cmd.OutOrStdout(), "metalstrap %s, commit %s, %s %s\n", version, commit, runtime.Version(), runtime.GOARCH)
		},
	}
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
