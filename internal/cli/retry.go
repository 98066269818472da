package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/status"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

type retryCommand struct {
	targetFlags
	request                      status.RetryRequest
	installed, reinstall, asJSON bool
}

func newRetryCommand() *cobra.Command {
	var c retryCommand
	cmd := &cobra.Command{
		Use:   "retry HOST... | --all",
		Short: "Send the corrected config, and try hosts again",
		Long: `Send the install directory's whole config to the daemon, which checks and stores it, and starts
each HOST again with its entry there. A finished host is refused without --reinstall, and
always once Ironic has stopped.

Where the daemon can't tell whether an install finished, it asks you to look at the host's
console, and to pass --installed or --reinstall.`,
		Example: `  metalstrap retry m1 --dir c
  metalstrap retry m0 m2 --take-over --dir c
  metalstrap retry --all --dir c`,
		ValidArgsFunction: completeHosts,
		RunE:              c.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&c.request.All, "all", false, "retry every blocked host that needs no decision from you")
	flags.BoolVar(&c.request.TakeOver, "take-over", false,
		"restart and overwrite the hosts even if they are powered on")
	flags.StringSliceVar(&c.request.Wipe, "wipe", nil,
		"clear the signatures of one more `disk` of the host, named by serial number, WWN or name")
	flags.BoolVar(&c.installed, "installed", false, "the host runs the installed system: count it as finished")
	flags.BoolVar(&c.reinstall, "reinstall", false, "install the host again: overwrite its disk")
	flags.BoolVar(&c.asJSON, "json", false, "print the hosts that are tried again as JSON")
	setVariableRule(flags, refuseVariable, "installed", "reinstall")
	// METALSTRAP_TAKE_OVER and METALSTRAP_WIPE are serve's, and name hosts.
	setVariableRule(flags, ignoreVariable, "all", "take-over", "wipe")
	c.register(flags)
	return cmd
}

func (c *retryCommand) run(cmd *cobra.Command, hosts []string) error {
	if err := c.check(hosts); err != nil {
		return badInput(err)
	}
	request := c.request
	request.Hosts = hosts
	switch {
	case c.installed:
		request.Decision = "installed"
	case c.reinstall:
		request.Decision = "reinstall"
	}
	reply, err := usecase.Retry(cmd.Context(), c.target(), request, sayer(cmd))
	if err != nil {
		return err
	}
	if c.asJSON {
		return writeIndentedJSON(cmd.OutOrStdout(), status.RetryReply{Hosts: append([]string{}, reply.Hosts...)})
	}
	_, err = io.WriteString(cmd.OutOrStdout(), status.Printable(c.describe(reply.Hosts)))
	return err
}

func (c *retryCommand) check(hosts []string) error {
	switch {
	case len(hosts) == 0 && !c.request.All:
		return errors.New("name one host or more, as in 'metalstrap retry m1', or pass --all; 'metalstrap status' lists them")
	case len(hosts) > 0 && c.request.All:
		return errors.New("name hosts or pass --all, not both")
	case c.installed && c.reinstall:
		return errors.New("pass either --installed or --reinstall, not both")
	case c.request.All && (c.installed || c.reinstall):
		return errors.New("--installed and --reinstall don't go with --all: look at each host's console, and name it")
	case len(c.request.Wipe) > 0 && len(hosts) != 1:
		return errors.New("--wipe names a disk of one host: name only that host")
	default:
		return nil
	}
}

func (c *retryCommand) describe(hosts []string) string {
	if len(hosts) == 0 {
		return "The daemon has the config. No host needed to be tried again.\n"
	}
	result := "is being tried again"
	if c.installed {
		result = "now counts as installed"
	}
	var text strings.Builder
	for _, name := range hosts {
		fmt.Fprintf(&text, "%s %s.\n", name, result)
	}
	fmt.Fprintf(&text, "Follow the install with: %s\n", c.target().Invocation().Command("status", "--watch"))
	return text.String()
}
