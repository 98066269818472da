package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm"
	"github.com/metalstrap/metalstrap/internal/journal"
)

func newVMCommand() *cobra.Command {
	return newGroup("vm", "Create, watch and destroy the bootstrap VM, through libvirt",
		newVMCreateCommand(), newVMStatusCommand(), newVMLogCommand(), newVMDestroyCommand())
}

func newVMLogCommand() *cobra.Command {
	var dir vmDirFlag
	var follow bool
	cmd := &cobra.Command{
		Use:   "log",
		Short: "Follow the VM's console",
		Long: `Print the VM's serial console from its first boot, with Ignition's and the daemon's lines,
and follow it until the VM stops. It needs only libvirt, and no network in the VM.`,
		Example: `  metalstrap vm log --dir c`,
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			vm, err := dir.open()
			if err != nil {
				return err
			}
			return vm.Console(cmd.Context(), cmd.OutOrStdout(), follow)
		},
	}
	dir.register(cmd)
	cmd.Flags().BoolVar(&follow, "follow", true, "wait for more; --follow=false prints what there is")
	return cmd
}

func newVMDestroyCommand() *cobra.Command {
	var dir vmDirFlag
	var destruction bootstrapvm.Destruction
	cmd := &cobra.Command{
		Use:   "destroy",
		Short: "Save the VM's journal, and remove the VM",
		Long: `Save the journal in DIR/.metalstrap, and remove all that 'vm create' made and nothing else.
Run it after 'openshift-install wait-for bootstrap-complete'. It refuses until the hand-off is finished.

A later 'vm create' or 'serve' goes on from the saved journal. If --force removes a VM whose daemon
doesn't answer, the journal is lost, and they refuse to run without --reinstall.`,
		Example: `  metalstrap vm destroy --dir c`,
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			stateDir, err := dir.stateDir()
			if err != nil {
				return err
			}
			destruction.Folder, destruction.Say = stateDir, sayer(cmd)
			if destruction.Remote != "" {
				destruction.Remote = withRemotePort(destruction.Remote)
			}
			name, err := destruction.Run(cmd.Context())
			switch {
			case errors.Is(err, bootstrapvm.ErrNoVM):
				fmt.Fprintf(cmd.OutOrStdout(), "There is nothing to remove: %v.\n", err)
			case err != nil:
				return err
			default:
				fmt.Fprintf(cmd.OutOrStdout(), "Removed the VM %s.\n", name)
			}
			return nil
		},
	}
	dir.register(cmd)
	cmd.Flags().BoolVar(&destruction.Force, "force", false, "remove it though the hand-off is unfinished, or the journal can't be saved")
	cmd.Flags().StringVar(&destruction.Remote, "remote", "", "the VM's `address`, where libvirt doesn't know it")
	return cmd
}

// vmDirFlag is for commands that need only the VM's record, and so work whatever has become of the config.
type vmDirFlag struct{ dir string }

func (f *vmDirFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.dir, "dir", ".", "the install `directory` that the VM was made from")
}

// stateDir refuses a mistyped --dir, which would otherwise pass for one whose VM is gone.
func (f *vmDirFlag) stateDir() (journal.Folder, error) {
	if !holdsAny(f.dir, journal.LocalName, "install-config.yaml", "metadata.json") {
		return "", badInput(fmt.Errorf("%s is not an install directory; name the one that the VM was made from with --dir", f.dir))
	}
	return journal.Local(f.dir), nil
}

func (f *vmDirFlag) open() (*bootstrapvm.VM, error) {
	stateDir, err := f.stateDir()
	if err != nil {
		return nil, err
	}
	vm, err := bootstrapvm.Open(stateDir)
	if errors.Is(err, bootstrapvm.ErrNoVM) {
		err = fmt.Errorf("%w; 'metalstrap vm create' makes one", err)
	}
	return vm, err
}
