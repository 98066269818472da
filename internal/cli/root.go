// Package cli is the command line: flags, output and exit codes.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/status"
)

// Main runs the command in os.Args and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	root := newRootCommand()
	markWorkErrors(root)
	addCompletions(root)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil {
		printFailureAsJSON(cmd, err)
		printFailure(status.Printable(err.Error()))
	}
	return exitCode(err)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "metalstrap",
		Short: "Install an OpenShift or OKD cluster on bare metal",
		Long: `metalstrap takes a rack of servers to an installed OpenShift or OKD cluster.

A flag can also be set in the environment: --state-dir is METALSTRAP_STATE_DIR. Those that act once can't:
--yes, --reinstall, --forget, --installed, and retry's --all, --take-over and --wipe.
Exit codes: 0 success, 1 the work failed, 2 bad input or usage.`,
		Example: `  metalstrap discover servers.csv --dir c --write
  metalstrap inspect --dir c
  metalstrap install --dir c
  metalstrap destroy --dir c`,
		Version:       versionLine(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := applyEnvironment(cmd.Flags())
			trackJSONOutput(cmd)
			return err
		},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	root.AddCommand(
		newDiscoverCommand(),
		newInstallCommand(),
		newDestroyCommand(),
		newValidateCommand(),
		newPreflightCommand(),
		newInspectCommand(),
		newImagesCommand(),
		newIgnitionCommand(),
		newVMCommand(),
		newServeCommand(),
		newStatusCommand(),
		newRetryCommand(),
		newGatherCommand(),
		newVersionCommand(),
		newManualCommand(),
	)
	return root
}
