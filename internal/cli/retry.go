package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/provision"
	"github.com/metalstrap/metalstrap/internal/status"
)

type retryCommand struct {
	endpointFlags
	installed, reinstall bool
}

func newRetryCommand() *cobra.Command {
	var c retryCommand
	cmd := &cobra.Command{
		Use:   "retry HOST",
		Short: "Send the corrected config, and try one host again",
		Long: `Send the install directory's config to the daemon, which checks and stores it, and starts HOST
again with its entry there. No other host is touched, and a finished one is refused.

Where the daemon can't tell whether an install finished, it asks you to look at the host's
console, and to pass --installed or --reinstall.`,
		Example: `  metalstrap retry m1 --dir c`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one host, as in 'metalstrap retry m1'; 'metalstrap status' lists them")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&c.installed, "installed", false, "the host runs the installed system: count it as finished")
	flags.BoolVar(&c.reinstall, "reinstall", false, "the host is not installed: overwrite its disk")
	c.register(flags)
	return cmd
}

func (c *retryCommand) run(cmd *cobra.Command, name string) error {
	ruling, result := provision.NoRuling, "is being tried again. Follow it with 'metalstrap status --watch'."
	switch {
	case c.installed && c.reinstall:
		return badInput(errors.New("pass either --installed or --reinstall, not both"))
	case c.installed:
		ruling, result = provision.Installed, "now counts as installed."
	case c.reinstall:
		ruling = provision.Reinstall
	}
	directory, err := c.directory.load(cmd)
	if err != nil {
		return err
	}
	endpoint, err := c.endpoint(cmd.Context())
	if err != nil {
		return err
	}
	// The config holds every password, so it goes only to what answers like a daemon.
	if _, err := endpoint.Status(cmd.Context()); err != nil {
		return err
	}
	_, err = endpoint.Retry(cmd.Context(), status.RetryRequest{Hosts: []string{name}, InstallConfig: directory.ConfigText.Reveal(), Ruling: string(ruling)})
	if err != nil {
		return badInputUnlessAway(err)
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), name, result)
	return err
}

func badInputUnlessAway(err error) error {
	if errors.Is(err, status.ErrAway) {
		return err
	}
	return badInput(err)
}
