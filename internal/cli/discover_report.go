package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"al.essio.dev/pkg/shellescape"
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/bmc"
	"github.com/metalstrap/metalstrap/internal/discover"
	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/status"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

func (f *discoverFlags) report(cmd *cobra.Command, found usecase.Discovery, failure error) error {
	out := cmd.OutOrStdout()
	if f.asJSON {
		return writeIndentedJSON(out, discoveryJSON(found, failure))
	}
	if len(found.Hosts) == 0 {
		return nil
	}
	// The table comes last, so that it is what stays on the screen.
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, h := range found.Hosts {
		writeDiscoveredHost(table, h)
	}
	writeDiscoveryTable(table, found.Hosts)
	fmt.Fprintln(table)
	for _, problem := range found.Findings {
		fmt.Fprintf(table, "%s: %s\n", problem.Severity, tableCell(problem.Message))
	}
	fmt.Fprintln(table, status.Printable(f.outcome(found, failure)))
	return table.Flush()
}

func discoveryJSON(found usecase.Discovery, failure error) any {
	report := struct {
		usecase.Discovery
		Error string `json:"error,omitempty"`
	}{Discovery: found}
	report.Hosts = append([]discover.Host{}, found.Hosts...)
	report.Findings = append([]finding.Finding{}, found.Findings...)
	if failure != nil {
		report.Error = failure.Error()
	}
	return report
}

func (f *discoverFlags) outcome(found usecase.Discovery, failure error) string {
	added := len(found.Edit.Add)
	where := "--dir " + shellescape.Quote(f.dir)
	if f.configPath != "" {
		where += " --install-config " + shellescape.Quote(f.configPath)
	}
	switch {
	case found.Written:
		return fmt.Sprintf("Wrote %s: %d added, %d there already. Next: metalstrap validate %s",
			f.config(), added, len(found.Edit.Fill), where)
	case f.write && failure == nil:
		return f.config() + " has all of this already, and was not changed."
	case f.write || added == 0:
		return "Nothing was written."
	}
	return fmt.Sprintf("Nothing was written. Run again with --write to add %d to %s.", added, f.config())
}

// writeDiscoveredHost shows what one server has, and what was decided for it and why.
func writeDiscoveredHost(w io.Writer, h discover.Host) {
	fmt.Fprintf(w, "%s (line %d)\n", tableCell(h.Name), h.Line)
	line := func(label, value, reason string) {
		if reason != "" {
			value += "  (" + reason + ")"
		}
		fmt.Fprintf(w, "  %-11s  %s\n", label, status.Printable(strings.Map(spaceForBreak, value)))
	}
	decided := func(label, value, reason string) {
		if reason != "" {
			line(label, value, reason)
		}
	}
	line("address", h.BMCAddress, h.Reasons.BMCAddress)
	if !h.Failed() {
		decided("certificate", fmt.Sprintf("%.11s...", h.CertificateSHA256), h.Reasons.Certificate)
		decided("name", h.Name, h.Reasons.Name)
		decided("role", string(h.Role), h.Reasons.Role)
		decided("boot MAC", h.BootMAC, h.Reasons.BootMAC)
		decided("install on", h.RootDeviceHints.String(), h.Reasons.RootDeviceHints)
	}
	for _, nic := range h.NICs {
		line("NIC", fmt.Sprintf("%s, link %s", nic.MAC, cmp.Or(nic.Link, "unknown")), "")
	}
	for _, disk := range h.Disks {
		line("disk", disk.String(), disk.Unusable)
	}
	for _, problem := range h.Findings {
		line(string(problem.Severity), problem.Message, "")
	}
	fmt.Fprintln(w)
}

func writeDiscoveryTable(w io.Writer, hosts []discover.Host) {
	fmt.Fprintln(w, "NAME\tMAKE\tMODEL\tSERIAL\tPOWER\tHEALTH\tCPUS\tRAM\tNICS\tDISKS\tRESULT")
	for _, h := range hosts {
		s := h.System
		var cpus, ram string
		if s.CPUs > 0 {
			cpus = fmt.Sprint(s.CPUs)
		}
		if s.MemoryBytes > 0 {
			ram = humanize.IBytes(uint64(s.MemoryBytes))
		}
		// A Dell's label shows its service tag.
		serial := s.SerialNumber
		if s.IsDell() {
			serial = cmp.Or(s.SKU, serial)
		}
		cells := []string{
			h.Name, s.Manufacturer, s.Model, serial, powerText(s), s.Health, cpus, ram,
			nicSummary(h.NICs), diskSummary(h.Disks), resultText(h.Findings),
		}
		for i, cell := range cells {
			cells[i] = tableCell(cell)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
}

func powerText(s discover.System) string {
	switch {
	case s.PowerUnknown:
		return ""
	case s.PoweredOn:
		return "on"
	}
	return "off"
}

func nicSummary(nics []discover.NIC) string {
	links := map[bmc.Link]int{}
	for _, nic := range nics {
		links[nic.Link]++
	}
	switch {
	case len(nics) == 0:
		return ""
	case links[""] == len(nics):
		return fmt.Sprint(len(nics))
	}
	return fmt.Sprintf("%d, %d up", len(nics), links[bmc.LinkUp])
}

// diskSummary counts the disks that the OS can use by their size, as in "447 GiB + 8 x 1.7 TiB".
func diskSummary(disks []discover.Disk) string {
	var sizes []string
	count := map[string]int{}
	for _, disk := range disks {
		if disk.Unusable == "" {
			count[disk.Size()]++
			if !slices.Contains(sizes, disk.Size()) {
				sizes = append(sizes, disk.Size())
			}
		}
	}
	for i, size := range sizes {
		if count[size] > 1 {
			sizes[i] = fmt.Sprintf("%d x %s", count[size], size)
		}
	}
	return strings.Join(sizes, " + ")
}

// resultText names the error, or else the warnings, by their causes.
func resultText(findings []finding.Finding) string {
	if failure, failed := finding.FirstError(findings); failed {
		return "ERROR " + string(failure.Cause)
	}
	var causes []string
	for _, warning := range findings {
		causes = append(causes, string(warning.Cause))
	}
	return cmp.Or(strings.Join(causes, ", "), "ok")
}

// tableCell keeps text that others wrote from steering the terminal, or from passing for another cell or row.
func tableCell(text string) string {
	return cmp.Or(status.Printable(strings.Map(spaceForBreak, text)), "-")
}

func spaceForBreak(r rune) rune {
	if r == '\t' || r == '\n' {
		return ' '
	}
	return r
}
