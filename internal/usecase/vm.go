package usecase

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/metalstrap/metalstrap/internal/bootstrapvm"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/status"
)

// These functions need only the VM's record, and so work whatever has become of the config.

// DestroyVMOptions is a request to remove the bootstrap VM.
type DestroyVMOptions struct {
	Dir string
	// Force removes a VM whose work is unfinished, or whose journal can't be had.
	Force bool
	// Remote is the VM's address, where libvirt doesn't know it.
	Remote string
	Say    func(string)
}

// DestroyVM saves the VM's journal, and removes the VM. It returns the VM's name, or nothing if there was none.
func DestroyVM(ctx context.Context, o DestroyVMOptions) (string, error) {
	folder, err := vmFolder(o.Dir)
	if err != nil {
		return "", err
	}
	destruction := bootstrapvm.Destruction{Folder: folder, Force: o.Force, Say: o.Say}
	if o.Remote != "" {
		destruction.Remote = withRemotePort(o.Remote)
	}
	name, err := destruction.Run(ctx)
	if errors.Is(err, bootstrapvm.ErrNoVM) {
		return "", nil
	}
	return name, err
}

// VMReport is what libvirt knows of the VM, and whether its daemon answers.
type VMReport struct {
	Name       string            `json:"name"`
	LibvirtURI string            `json:"libvirtURI"`
	State      bootstrapvm.State `json:"state"`
	NICs       []bootstrapvm.NIC `json:"nics"`
	Addresses  []netip.Addr      `json:"addresses"`
	// Phase is the daemon's. Problem says why there is none.
	Phase   status.Phase `json:"phase"`
	Problem string       `json:"problem"`
}

// VMStatus reports on an install directory's VM. Without one, the error wraps bootstrapvm.ErrNoVM.
func VMStatus(ctx context.Context, dir string) (VMReport, error) {
	vm, err := openVM(dir)
	if err != nil {
		return VMReport{}, err
	}
	condition, err := vm.Inspect(ctx)
	report := VMReport{
		Name: vm.Machine.Name, LibvirtURI: bootstrapvm.Redacted(vm.LibvirtURI), State: condition.State,
		NICs: vm.Machine.NICs, Addresses: append([]netip.Addr{}, condition.Addresses...),
	}
	if err != nil || condition.State != bootstrapvm.Running {
		report.Problem = "not running"
		return report, err
	}
	var current status.Status
	endpoint, err := vm.Endpoint(ctx)
	if err == nil {
		current, err = endpoint.Status(ctx)
	}
	if err != nil {
		report.Problem = err.Error()
	}
	report.Phase = current.Phase
	return report, nil
}

// VMLog copies the VM's console to out. With follow it goes on until the VM stops.
func VMLog(ctx context.Context, dir string, out io.Writer, follow bool) error {
	vm, err := openVM(dir)
	if err != nil {
		return err
	}
	return vm.Console(ctx, out, follow)
}

func openVM(dir string) (*bootstrapvm.VM, error) {
	folder, err := vmFolder(dir)
	if err != nil {
		return nil, err
	}
	vm, err := bootstrapvm.Open(folder)
	if errors.Is(err, bootstrapvm.ErrNoVM) {
		err = fmt.Errorf("%w; 'metalstrap vm create' makes one", err)
	}
	return vm, err
}

// vmFolder refuses a mistyped directory, which would otherwise pass for one whose VM is gone.
func vmFolder(dir string) (journal.Folder, error) {
	for _, name := range []string{journal.LocalName, "install-config.yaml", "metadata.json"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return journal.Local(dir), nil
		}
	}
	return "", badInput("%s is not an install directory; name the one that the VM was made from with --dir", dir)
}
