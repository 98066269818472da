package main

import (
	"errors"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// showResult reads the servers, not the daemon.
func (d *demo) showResult() error {
	fmt.Fprintln(d.out, "\nWhat is on the servers' disks:")
	table := tabwriter.NewWriter(d.out, 0, 0, 2, ' ', 0)
	var faults error
	for _, h := range d.rig.Hosts {
		h.AwaitBoot()
		faults = errors.Join(faults, h.CheckInstalled(rig.HintedDisk))
		for i, disk := range h.Spec.Disks {
			fmt.Fprintf(table, "  %s\t%s\t%d GiB\t%s\n", h.Name, disk.Name, disk.Size/lab.GiB, describe(h, i))
		}
	}
	faults = errors.Join(faults, table.Flush())

	files, err := os.ReadDir(d.recordsDir())
	fmt.Fprintf(d.out, "\nThe demo has no cluster, so the %d files of its records are in\n", len(files))
	fmt.Fprintln(d.out, " ", d.recordsDir())
	return errors.Join(faults, err)
}

func describe(h *rig.Host, disk int) string {
	history := h.History()
	writes := history.WritesTo(disk)
	if len(writes) == 0 {
		return "untouched"
	}
	if last := writes[len(writes)-1]; !last.Finished || last.Ignition != rig.Ignition(h.Role) {
		return "damaged by: " + string(last.Kind)
	}
	text := "CoreOS with " + h.Role + ".ign"
	if history.State == lab.Installed && history.BootDisk == disk {
		text += ", running"
	}
	return text
}
