package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/release"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

// addCompletions tells the shell the values of each command's flags.
func addCompletions(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if complete := completionOf(flag); complete != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete)
		}
	})
	for _, sub := range cmd.Commands() {
		addCompletions(sub)
	}
}

func completionOf(flag *pflag.Flag) cobra.CompletionFunc {
	if flag.Value.Type() == "bool" {
		return nil
	}
	switch flag.Name {
	case "take-over":
		return completeList(func(cmd *cobra.Command) []string { return append(hostsToInstall(cmd), host.AllHosts) })
	case "skip-check":
		return completeList(func(*cobra.Command) []string { return usecase.CheckNames() })
	case "disk":
		return cobra.FixedCompletions([]string{"only", "smallest"}, cobra.ShellCompDirectiveNoFileComp)
	case "log-level":
		return cobra.FixedCompletions([]string{"debug", "info", "warn", "error"}, cobra.ShellCompDirectiveNoFileComp)
	case "stream":
		return cobra.FixedCompletions(release.StreamNames(), cobra.ShellCompDirectiveDefault)
	}
	switch kind, _ := pflag.UnquoteUsage(flag); kind {
	case "file":
		return nil
	case "directory", "folder":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	default:
		return cobra.NoFileCompletions
	}
}

// completeList completes the last of several values that commas separate.
func completeList(values func(*cobra.Command) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
		earlier := typed[:strings.LastIndex(typed, ",")+1]
		for _, value := range values(cmd) {
			if strings.HasPrefix(earlier+value, typed) && !slices.Contains(strings.Split(earlier, ","), value) {
				offers = append(offers, earlier+value)
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeHosts completes arguments that are names of hosts.
func completeHosts(cmd *cobra.Command, named []string, typed string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(hostsToInstall(cmd), func(name string) bool {
		return slices.Contains(named, name) || !strings.HasPrefix(name, typed)
	}), cobra.ShellCompDirectiveNoFileComp
}

// hostsToInstall reads the config that the command's flags name. It uses no network, as the user is waiting.
func hostsToInstall(cmd *cobra.Command) (names []string) {
	_ = applyEnvironment(cmd.Flags())
	dir, _ := cmd.Flags().GetString("dir")
	configPath, _ := cmd.Flags().GetString("install-config")
	// retry has no such flag, and can't tell whether the daemon was given it.
	workers, noFlag := cmd.Flags().GetBool("workers")
	request := usecase.Request{Workers: workers || noFlag != nil}
	directory, err := installconfig.Load(dir, configPath, request.LoadOptions()...)
	if err != nil || directory.Problems.HasErrors() {
		return nil
	}
	for _, h := range directory.Config.Hosts {
		if h.Install {
			names = append(names, h.Name)
		}
	}
	return names
}
