package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm"
	"github.com/metalstrap/metalstrap/internal/bootstrapvm/ignition"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/secret"
	"github.com/metalstrap/metalstrap/internal/status"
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
  metalstrap ignition --dir c --output c/metalstrap.ign --binary-url http://files.example.com/metalstrap -- --boot-timeout 45m`,
		Args: serveFlagsAfterDash,
		RunE: c.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&c.output, "output", "", "the `file` to write")
	c.register(flags)
	flags.StringVar(&c.binaryURL, "binary-url", "", "have Ignition fetch the binary from this `URL` and check its hash, instead of embedding it")
	// It has no effect here, and is accepted so that one set of image flags suits every command.
	flags.Lookup("cache-dir").Hidden = true
	return cmd
}

func (c *ignitionCommand) run(cmd *cobra.Command, args []string) error {
	if c.output == "" || c.output == "-" {
		return badInput(errors.New("--output must name the file to write"))
	}
	options, err := c.options(cmd, args)
	if err != nil {
		return err
	}
	if err := checkIgnitionOutput(c.output, options); err != nil {
		return badInput(err)
	}
	if options.Journal, err = savedJournal(localJournal(options.Directory, c.reinstall)); err != nil {
		return badInputUnlessMachine(err)
	}
	options.Binary.URL = c.binaryURL
	result, err := ignition.Build(options)
	if err != nil {
		return badInputUnlessMachine(err)
	}
	if err := secret.WriteFile(c.output, result.Config); err != nil {
		return fmt.Errorf("write %s: %w", c.output, err)
	}
	out := cmd.OutOrStdout()
	reportIgnition(out, result)
	fmt.Fprintf(out, "Wrote %s (%d KiB).\n", status.Printable(c.output), len(result.Config)>>10)
	reportExpectedNetwork(out, result.Network)
	if c.binaryURL != "" {
		fmt.Fprintf(out, "The URL must serve %s, whose SHA-256 is %s.\n", status.Printable(options.Binary.Path), options.Binary.SHA256)
	}
	return nil
}

// checkIgnitionOutput keeps a slip of the hand from costing a file that can't be made again.
func checkIgnitionOutput(output string, options ignition.Options) error {
	existing, err := os.Stat(output)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Dir(output)); err != nil {
			return fmt.Errorf("the folder of --output: %w", err)
		}
		return nil
	} else if err != nil {
		return err
	} else if !existing.Mode().IsRegular() {
		return fmt.Errorf("--output %s is not a plain file", output)
	}
	inputs := []string{options.Directory.ConfigPath, options.Binary.Path}
	for _, name := range []string{"master.ign", "arbiter.ign", "worker.ign", "metadata.json", "auth/kubeconfig"} {
		inputs = append(inputs, filepath.Join(options.Directory.Path, name))
	}
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && os.SameFile(existing, info) {
			return fmt.Errorf("--output would overwrite %s", input)
		}
	}
	return nil
}

// savedJournal fails if a daemon here has the hosts, or if the journal is lost or another cluster's.
func savedJournal(options journal.Options) (*journal.State, error) {
	if err := bootstrapvm.CheckNoVM(options.Folder); err != nil {
		return nil, err
	}
	saved, err := journal.Preview(options)
	if err != nil {
		return nil, err
	}
	return new(saved.State()), nil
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
