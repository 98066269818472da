package cli

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm"
	"github.com/metalstrap/metalstrap/internal/bootstrapvm/ignition"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/preflight"
)

// leastMemoryMiB catches a size that was meant as GiB.
const leastMemoryMiB = 256

type vmCreateCommand struct {
	bootstrapFlags
	machine bootstrapvm.Machine
}

func newVMCreateCommand() *cobra.Command {
	var c vmCreateCommand
	cmd := &cobra.Command{
		Use:   "create [flags] [-- SERVE-FLAGS...]",
		Short: "Create and start the bootstrap VM, which installs the control plane",
		Long: `Fetch the images, and create the VM at the config's libvirtURI. It runs 'metalstrap serve', which
overwrites the disks that 'metalstrap validate' lists.

It can be repeated after any failure. A VM that has run keeps its disk, and is only started again.`,
		Example: `  metalstrap vm create --dir c
  metalstrap vm create --dir c -- --virtual-media-https`,
		Args: serveFlagsAfterDash,
		RunE: c.run,
	}
	flags := cmd.Flags()
	c.register(flags)
	flags.UintVar(&c.machine.MemoryMiB, "memory", 6144, "the VM's memory, in `MiB`")
	flags.UintVar(&c.machine.CPUs, "cpus", 4, "the VM's `number` of CPUs")
	flags.StringVar(&c.machine.PoolDir, "pool-dir", bootstrapvm.DefaultPoolDir, "the `folder` on the libvirt host under which the VM's disks go")
	flags.BoolVar(&c.machine.Emulated, "emulate", false, "run the VM without KVM, many times slower")
	return cmd
}

func (c *vmCreateCommand) run(cmd *cobra.Command, args []string) error {
	options, err := c.options(cmd, args)
	if err != nil {
		return badInput(err)
	}
	directory := options.Directory
	vm, err := c.describe(cmd.Context(), directory)
	if err != nil {
		return badInput(err)
	}
	made, err := bootstrapvm.Creation{
		VM: vm, Journal: localJournal(directory, c.reinstall), Say: sayer(cmd),
		Prepare: func(_ context.Context, local *journal.Journal) (bootstrapvm.Contents, error) {
			options.Journal = new(local.State())
			return c.prepare(cmd, options)
		},
	}.Run(cmd.Context())
	if _, refused := errors.AsType[bootstrapvm.Refusal](err); refused {
		return badInput(err)
	} else if err != nil && cmd.Context().Err() != nil {
		return errors.New("interrupted; run it again to go on, or 'metalstrap vm destroy' to clean up")
	} else if err != nil {
		return err
	}
	result := "The VM %s has started.\n"
	if !made {
		result = "The VM %s is running, with the config and flags that it was made with.\n" +
			"'metalstrap retry' sends it a corrected host; any other change needs 'metalstrap vm destroy' first.\n"
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), result+"Follow it with: metalstrap status --dir %s --wait\n", vm.Machine.Name, directory.Path)
	return err
}

func (c *vmCreateCommand) describe(ctx context.Context, directory *installconfig.Directory) (bootstrapvm.VM, error) {
	m, config := c.machine, *directory.Config
	if m.MemoryMiB < leastMemoryMiB || m.CPUs == 0 || !path.IsAbs(m.PoolDir) {
		return bootstrapvm.VM{}, fmt.Errorf("--memory is in MiB and at least %d, --cpus at least 1, and --pool-dir an absolute path", leastMemoryMiB)
	}
	network, err := ignition.Expected(directory)
	if err != nil {
		return bootstrapvm.VM{}, err
	}
	m.Name, m.Architecture = directory.InfraID+"-bootstrap", config.Architecture
	m.NICs = []bootstrapvm.NIC{{Bridge: config.Bootstrap.ExternalBridge, MAC: network.ExternalMAC}}
	if config.Bootstrap.ProvisioningBridge != "" && network.ProvisioningMAC != "" {
		m.NICs = append(m.NICs, bootstrapvm.NIC{Bridge: config.Bootstrap.ProvisioningBridge, MAC: network.ProvisioningMAC})
	}
	// VIPs that are left to DNS must be known, so that they aren't taken for the VM's address.
	err = preflight.Checker{Config: &config}.ResolveVIPs(ctx)
	return bootstrapvm.VM{
		LibvirtURI: config.Bootstrap.LibvirtURI, Machine: m, StaticIP: network.StaticIP, VIPs: slices.Concat(config.APIVIPs, config.IngressVIPs),
	}, err
}
