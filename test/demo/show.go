package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/metalstrap/metalstrap/test/lab"
	"github.com/metalstrap/metalstrap/test/lab/rig"
)

// follow prints each change of the status, until the daemon is done or a host is blocked.
func (d *demo) follow(ctx context.Context) (rig.Status, error) {
	status, err := d.rig.UntilStatus("the install", func(s rig.Status) bool {
		over := s.Phase == "done" || ctx.Err() != nil
		for _, h := range s.Hosts {
			d.sayHost(h)
			over = over || h.Phase == "blocked"
		}
		d.say("daemon", s.Phase)
		return over
	})
	return status, cmp.Or(ctx.Err(), err)
}

func (d *demo) sayHost(h rig.HostStatus) {
	detail := h.Error
	if detail == "" && h.WaitingFor != "" {
		detail = "waiting for " + h.WaitingFor
	}
	line := fmt.Sprintf("%-12s %s", h.Phase, detail)
	d.say(h.Name, line)
	// A diagnosis counts the seconds, so only its first wording is shown.
	if key := h.Name + line; h.Diagnosis != "" && d.said[key] == "" {
		d.said[key] = h.Diagnosis
		d.print(h.Name, fmt.Sprintf("%-12s %s", "diagnosis", h.Diagnosis))
	}
}

func (d *demo) say(subject, line string) {
	if d.said[subject] != line {
		d.said[subject] = line
		d.print(subject, line)
	}
}

func (d *demo) print(subject, line string) {
	fmt.Fprintf(d.out, "%5.1f s  %-6s  %s\n", time.Since(d.started).Seconds(), subject, strings.TrimSpace(line))
}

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
	fmt.Fprintf(d.out, "\nThe demo has no cluster, so the %d files of its records are in\n  %s\n", len(files), d.recordsDir())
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
