package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/netip"
	"strings"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm"
	"github.com/metalstrap/metalstrap/internal/status"
)

type vmReport struct {
	Name       string            `json:"name"`
	LibvirtURI string            `json:"libvirtURI"`
	State      bootstrapvm.State `json:"state"`
	NICs       []bootstrapvm.NIC `json:"nics"`
	Addresses  []netip.Addr      `json:"addresses"`
	// Phase is the daemon's. Problem says why there is none.
	Phase   status.Phase `json:"phase"`
	Problem string       `json:"problem"`
}

func newVMStatusCommand() *cobra.Command {
	var dir vmDirFlag
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the VM's state and address",
		Long: `Show what libvirt knows of the VM, and whether its daemon answers. It exits with 1 unless the VM runs.
For the hosts, run 'metalstrap status'.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			vm, err := dir.open()
			if err != nil {
				return err
			}
			report, err := reportOnVM(cmd.Context(), vm)
			if err != nil {
				return err
			}
			if err := report.write(cmd.OutOrStdout(), asJSON); err != nil || report.State == bootstrapvm.Running {
				return err
			}
			return fmt.Errorf("the VM is %s; 'metalstrap vm create' goes on from there", report.State)
		},
	}
	dir.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func reportOnVM(ctx context.Context, vm *bootstrapvm.VM) (vmReport, error) {
	condition, err := vm.Inspect(ctx)
	report := vmReport{
		Name: vm.Machine.Name, LibvirtURI: bootstrapvm.Redacted(vm.LibvirtURI), State: condition.State,
		NICs: vm.Machine.NICs, Addresses: append([]netip.Addr{}, condition.Addresses...), Problem: "not running",
	}
	if err != nil || condition.State != bootstrapvm.Running {
		return report, err
	}
	var current status.Status
	endpoint, err := vm.Endpoint(ctx)
	if err == nil {
		current, err = endpoint.Status(ctx)
	}
	if report.Phase, report.Problem = current.Phase, ""; err != nil {
		report.Problem = err.Error()
	}
	return report, nil
}

func (r vmReport) write(out io.Writer, asJSON bool) error {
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
