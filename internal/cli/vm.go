package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm"
	"github.com/metalstrap/metalstrap/internal/status"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

func newVMCommand() *cobra.Command {
	return newGroup("vm", "Create, watch and destroy the bootstrap VM, through libvirt",
		newVMCreateCommand(), newVMStatusCommand(), newVMLogCommand(), newVMDestroyCommand())
}

func newVMCreateCommand() *cobra.Command {
	var bootstrap bootstrapFlags
	var machine bootstrapvm.Machine
	cmd := &cobra.Command{
		Use:   "create [flags] [-- SERVE-FLAGS...]",
		Short: "Create and start the bootstrap VM, which installs the control plane",
		Long: `Check the BMCs, fetch the images, and create the VM at the config's libvirtURI. It runs
'metalstrap serve', which overwrites the disks that 'metalstrap validate' lists. A server that is
powered on stops it, unless --take-over names that host.

It can be repeated after any failure. A VM that has run keeps its disk, and is only started again.`,
		Example: `  metalstrap vm create --dir c
  metalstrap vm create --dir c -- --virtual-media-https`,
		Args: serveFlagsAfterDash,
		RunE: func(cmd *cobra.Command, args []string) error {
			options := usecase.CreateVMOptions{Machine: machine, ShowDownloads: downloadsOn(cmd.ErrOrStderr())}
			var err error
			if options.BootstrapRequest, err = bootstrap.request(cmd, args, true); err != nil {
				return err
			}
			if options.CacheDir, err = bootstrap.own.images.cacheDir(); err != nil {
				return err
			}
			created, err := usecase.CreateVM(cmd.Context(), options)
			if err != nil {
				return err
			}
			return reportCreatedVM(cmd, created, options.Directory.Path)
		},
	}
	bootstrap.register(cmd.Flags())
	registerMachine(cmd.Flags(), &machine)
	return cmd
}

func registerMachine(flags *pflag.FlagSet, machine *bootstrapvm.Machine) {
	flags.UintVar(&machine.MemoryMiB, "memory", 6144, "the VM's memory, in `MiB`")
	flags.UintVar(&machine.CPUs, "cpus", 4, "the VM's `number` of CPUs")
	flags.StringVar(&machine.PoolDir, "pool-dir", bootstrapvm.DefaultPoolDir,
		"the `folder` on the libvirt host under which the VM's disks go")
	flags.BoolVar(&machine.Emulated, "emulate", false, "run the VM without KVM, many times slower")
}

func downloadsOn(out io.Writer) func() usecase.Downloads {
	return func() usecase.Downloads {
		progress := newProgress(out)
		return usecase.Downloads{Log: progress.log, Report: progress.report, Close: progress.close}
	}
}

func reportCreatedVM(cmd *cobra.Command, created usecase.CreatedVM, dir string) error {
	result := "The VM %s is running, with the config and flags that it was made with.\n" +
		"'metalstrap retry' sends it a corrected config; any other change needs 'metalstrap vm destroy' first.\n"
	if created.Ignition != nil {
		reportIgnition(cmd.ErrOrStderr(), created.Ignition)
		result = "The VM %s has started.\n"
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), result+"Follow it with: metalstrap status --dir %s --wait\n",
		created.Name, status.Printable(shellescape.Quote(dir)))
	return err
}

func registerVMDir(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "dir", ".", "the install `directory` that the VM was made from")
}

func newVMStatusCommand() *cobra.Command {
	var dir string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the VM's state and address",
		Long: `Show what libvirt knows of the VM, and whether its daemon answers. It exits with 1 unless the VM runs.
For the hosts, run 'metalstrap status'.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := usecase.VMStatus(cmd.Context(), dir)
			if err != nil {
				return err
			}
			if err := writeVMReport(cmd.OutOrStdout(), report, asJSON); err != nil || report.State == bootstrapvm.Running {
				return err
			}
			return fmt.Errorf("the VM is %s; 'metalstrap vm create' resumes from there", report.State)
		},
	}
	registerVMDir(cmd, &dir)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func writeVMReport(out io.Writer, r usecase.VMReport, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(out).Encode(r)
	}
	var text strings.Builder
	line := func(label string, value any) { fmt.Fprintf(&text, "%-9s%v\n", label, value) }
	line("VM", r.Name+" at "+r.LibvirtURI)
	line("state", r.State)
	for _, nic := range r.NICs {
		line("NIC", nic.MAC+" on "+nic.Bridge)
	}
	for _, address := range r.Addresses {
		line("address", address)
	}
	line("daemon", string(r.Phase)+r.Problem)
	_, err := io.WriteString(out, status.Printable(text.String()))
	return err
}

func newVMLogCommand() *cobra.Command {
	var dir string
	var follow bool
	cmd := &cobra.Command{
		Use:   "log",
		Short: "Follow the VM's console",
		Long: `Print the VM's serial console from its first boot, with Ignition's and the daemon's lines,
and follow it until the VM stops. It needs only libvirt, and no network in the VM.`,
		Example: `  metalstrap vm log --dir c`,
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usecase.VMLog(cmd.Context(), dir, cmd.OutOrStdout(), follow)
		},
	}
	registerVMDir(cmd, &dir)
	cmd.Flags().BoolVar(&follow, "follow", true, "wait for more; --follow=false prints what there is")
	return cmd
}

func newVMDestroyCommand() *cobra.Command {
	var options usecase.DestroyVMOptions
	cmd := &cobra.Command{
		Use:   "destroy",
		Short: "Save the VM's journal, and remove the VM",
		Long: `Save the journal in DIR/.metalstrap, and remove all that 'vm create' made and nothing else.
Run it after 'openshift-install wait-for bootstrap-complete'. It refuses until the hand-off is finished.

After --force, a new 'vm create' resumes from the saved journal only if no master is installed yet:
installed masters can't join a new VM's etcd. If the daemon doesn't answer, the journal is lost.
In both cases only --reinstall leads to a cluster.`,
		Example: `  metalstrap vm destroy --dir c`,
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Say = sayer(cmd)
			name, err := usecase.DestroyVM(cmd.Context(), options)
			switch {
			case err != nil:
			case name == "":
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "There is nothing to remove: %v.\n", bootstrapvm.ErrNoVM)
			default:
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "Removed the VM %s.\n", name)
			}
			return err
		},
	}
	registerVMDir(cmd, &options.Dir)
	cmd.Flags().BoolVar(&options.Force, "force", false,
		"remove it though the hand-off is unfinished, or the journal can't be saved")
	cmd.Flags().StringVar(&options.Remote, "remote", "", "the VM's `address`, where libvirt doesn't know it")
	return cmd
}
