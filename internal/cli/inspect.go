package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/host"
	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/status"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

type inspectCommand struct {
	serveFlags
	write, asJSON bool
}

func newInspectCommand() *cobra.Command {
	var c inspectCommand
	cmd := &cobra.Command{
		Use:   "inspect [HOST...]",
		Short: "Boot the servers, check them and put them back, without writing a disk",
		Long: `Rehearse the install. Boot each host, workers too, into the live system, and make every check that an
install would. Also check whether the hosts reach each other, and whether the VIPs are free. Then put each
server back as it was found: media out, and its boot mode and power as they were.

It can't write a disk. It needs only the config, and no Ignition file, VM or VIP. The images are those of
openshift-install's release, if that is on PATH and no flag names others.
A host with virtual media may lack its bootMACAddress. Exits with 1 if an install would block a host.`,
		Example: `  metalstrap inspect --dir c
  metalstrap inspect m0 --dir c --write --release-image registry.example.com/okd/release:4.20`,
		ValidArgsFunction: completeHosts,
		RunE:              c.run,
	}
	flags := cmd.Flags()
	flags.BoolVar(&c.write, "write", false, "fill in missing boot MACs, and root device hints where only one disk fits")
	flags.BoolVar(&c.asJSON, "json", false, "print the report as JSON")
	c.borrow(flags,
		"dir", "install-config", "kubeconfig", "state-dir",
		"release-image", "stream", "agent-image", "cache-dir", "stall-timeout",
		"take-over", "strict", "skip-check",
		"advertise-address", "media-address", "provisioning-mac", "virtual-media-https", "full-iso",
		"media-port", "media-tls-port", "ironic-port", "ironic-url", "ironic-credentials", "ironic-ca",
		"max-booting", "attempts", "bmc-timeout", "boot-timeout", "log-level")
	flags.Lookup("take-over").Usage = "restart these `hosts` (or 'all') even if they are powered on"
	flags.Lookup("advertise-address").Usage = "this machine's `address` for the hosts (default by the route to them)"
	// A rehearsal is there to show a fault, and not to outlast it.
	c.given.Policy.Attempts, flags.Lookup("attempts").DefValue = 1, "1"
	return cmd
}

func (c *inspectCommand) run(cmd *cobra.Command, hosts []string) error {
	request, err := c.request(cmd, installconfig.AllowMissingBootMAC())
	if err != nil {
		return err
	}
	level, _ := c.level()
	logFile := request.Folder.Inspection().Path(journal.DaemonLog)
	request.Log = newServeLogger(cmd.ErrOrStderr(), logFile, level)
	options := usecase.InspectOptions{Request: request, Hosts: hosts, Write: c.write}
	report, failure := usecase.Inspect(cmd.Context(), options)
	switch {
	case len(report.Hosts) == 0:
		return failure
	case c.asJSON:
		return errors.Join(writeIndentedJSON(cmd.OutOrStdout(), report), failure)
	default:
		text := describeInspection(report, request.Directory.ConfigPath)
		_, err := io.WriteString(cmd.OutOrStdout(), status.Printable(text))
		return errors.Join(err, failure)
	}
}

func describeInspection(report usecase.InspectReport, configPath string) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "HOST\tRESULT\tSERVER\tTHREADS\tRAM\tINSTALL DISK")
	for _, h := range report.Hosts {
		cpus, ram := "-", "-"
		if h.Inventory != nil {
			cpus, ram = fmt.Sprint(h.Inventory.CPU.Count), humanize.IBytes(uint64(h.Inventory.RAMMebibytes)<<20)
		}
		server, disk := cmp.Or(h.Server, "-"), cmp.Or(h.Disk, "-")
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", h.Name, h.Result, server, cpus, ram, disk)
	}
	_ = table.Flush()

	hasSuggestions, allAsFound := false, true
	for _, h := range report.Hosts {
		describeInspectedHost(&text, h)
		hasSuggestions = hasSuggestions || h.SuggestedBootMAC != "" || !h.SuggestedHints.IsEmpty()
		allAsFound = allAsFound && h.AsFound
	}
	text.WriteString("\nNo disk was written.")
	if allAsFound {
		text.WriteString(" Every server is as it was found.")
	}
	if report.Wrote {
		fmt.Fprintf(&text, "\nWhat the entries lacked is now in %s.", configPath)
	} else if hasSuggestions {
		text.WriteString("\nWith --write, what the entries lack is put into the config.")
	}
	return text.String() + "\n"
}

func describeInspectedHost(text *strings.Builder, h usecase.InspectedHost) {
	fmt.Fprintf(text, "\n%s:\n", h.Name)
	if h.Inventory != nil {
		table := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
		for _, nic := range h.Inventory.NICs {
			link := "no link"
			if nic.HasCarrier {
				link = cmp.Or(nic.IPv4, nic.IPv6, "no address")
			}
			fmt.Fprintf(table, "  NIC\t%s\t%s\t%s\n", nic.Name, nic.MAC, link)
		}
		disks := h.Inventory.Disks
		for _, disk := range host.DistinctDisks(disks) {
			size := humanize.IBytes(uint64(disk.SizeBytes))
			fmt.Fprintf(table, "  disk\t%s\t%s\t%s\n", disk.Paths(disks), size, describeDisk(disk, disks))
		}
		_ = table.Flush()
	}
	if h.SuggestedBootMAC != "" {
		fmt.Fprintf(text, "  its entry lacks: bootMACAddress: %q\n", h.SuggestedBootMAC)
	}
	if !h.SuggestedHints.IsEmpty() {
		fmt.Fprintf(text, "  its entry lacks: rootDeviceHints: {%s}\n", h.SuggestedHints)
	}
	for _, found := range h.Findings {
		fmt.Fprintf(text, "  %s (%s): %s\n", found.Severity, found.Cause, strings.ReplaceAll(found.Message, "\n", "\n  "))
	}
}

// describeDisk gives the serial number beside the hint, since that is what a finding's --wipe names.
func describeDisk(disk host.Disk, all []host.Disk) string {
	hint := host.IdentifyDisk(disk, all)
	about := []string{hint.String()}
	if disk.SerialNumber != "" && hint.SerialNumber == "" {
		about = append(about, fmt.Sprintf("serial number %q", disk.SerialNumber))
	}
	return strings.Join(append(about, disk.Holds...), ", ")
}
