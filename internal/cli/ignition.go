package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm/ignition"
	"github.com/metalstrap/metalstrap/internal/status"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

type ignitionCommand struct {
	bootstrapFlags
	output, binaryURL string
}

func newIgnitionCommand() *cobra.Command {
	var c ignitionCommand
	cmd := &cobra.Command{
		Use:   "ignition --output FILE [flags] [-- SERVE-FLAGS...]",
		Short: "Write a bootstrap Ignition that runs metalstrap",
		Long: `Write a copy of DIR/bootstrap.ign with metalstrap in place of the stock provisioning stack, for a
bootstrap machine that you create yourself. 'metalstrap vm create' needs no such file.

The file holds the cluster's secrets. Boot one machine from it, once: a second one would not know
which hosts are installed.`,
		Example: `  metalstrap ignition --dir c --output c/metalstrap.ign
  metalstrap ignition --dir c --output c/metalstrap.ign --binary-url http://files.example.com/metalstrap
  metalstrap ignition --dir c --output c/metalstrap.ign -- --boot-timeout 45m`,
		Args: serveFlagsAfterDash,
		RunE: c.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&c.output, "output", "", "the `file` to write")
	c.register(flags)
	flags.StringVar(&c.binaryURL, "binary-url", "",
		"have Ignition fetch the binary from this `URL` and check its hash, instead of embedding it")
	// It has no effect here, and is accepted so that one set of image flags suits every command.
	flags.Lookup("cache-dir").Hidden = true
	return cmd
}

func (c *ignitionCommand) run(cmd *cobra.Command, args []string) error {
	if c.output == "" || c.output == "-" {
		return badInput(errors.New("--output must name the file to write"))
	}
	request, err := c.request(cmd, args, false)
	if err != nil {
		return err
	}
	request.Ignition.Binary.URL = c.binaryURL
	result, err := usecase.WriteIgnition(cmd.Context(), request, c.output)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	reportIgnition(out, result)
	fmt.Fprintf(out, "Wrote %s (%s).\n", status.Printable(c.output), humanize.IBytes(uint64(len(result.Config))))
	reportExpectedNetwork(out, result.Network)
	if binary := request.Ignition.Binary; binary.URL != "" {
		fmt.Fprintf(out, "The URL must serve %s, whose SHA-256 is %s.\n", status.Printable(binary.Path), binary.SHA256)
	}
	return nil
}

func reportIgnition(out io.Writer, result *ignition.Result) {
	if len(result.Removed) > 0 {
		fmt.Fprintln(out, "Left out of bootstrap.ign, as metalstrap does their work:")
	}
	for _, name := range result.Removed {
		fmt.Fprintln(out, " ", status.Printable(name))
	}
	if result.HasJournal {
		fmt.Fprintln(out, "The saved journal goes along, so no finished host is installed again.")
	}
}

func reportExpectedNetwork(out io.Writer, network ignition.Network) {
	if address := cmp.Or(network.StaticIP, network.ExtraIP); address.IsValid() {
		fmt.Fprintf(out, "The machine's external NIC must have the MAC %s, to get the address %s.\n",
			network.ExternalMAC, address)
	}
	if network.ProvisioningMAC != "" {
		fmt.Fprintf(out, "The machine's NIC on the provisioning network must have the MAC %s.\n", network.ProvisioningMAC)
	}
}
