package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/usecase"
)

type gatherCommand struct {
	targetFlags
	output string
}

func newGatherCommand() *cobra.Command {
	var c gatherCommand
	cmd := &cobra.Command{
		Use:   "gather",
		Short: "Write a support bundle with no secret in it",
		Long: `Write one archive with the status, each host's timeline and inventory, what the BMCs said, the config,
serve's flags, this machine's addresses and routes, and the logs of the daemon, Ironic, dnsmasq and
the agents. Passwords, tokens and keys are masked. Names, addresses and serial numbers stay.

It asks the daemon. If that fails, it reads the state folder, so it also works after only preflight.`,
		Example: `  metalstrap gather --dir c`,
		Args:    noArguments,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVarP(&c.output, "output", "o", "", "the new `file` (default metalstrap-bundle-TIME.tar.gz)")
	c.register(cmd.Flags())
	return cmd
}

func (c *gatherCommand) run(cmd *cobra.Command) error {
	options := usecase.GatherOptions{Target: c.target(), Output: c.output, Version: versionLine(), Say: sayer(cmd)}
	path, err := usecase.Gather(cmd.Context(), options)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), path)
	return err
}
