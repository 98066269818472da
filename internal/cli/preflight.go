package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/status"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

func newPreflightCommand() *cobra.Command {
	var flags serveFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "preflight",
		Short: "Check the BMCs, the mirror and this machine, without changing a server",
		Long: `Log in to every BMC at once and read it. Check the images, ports, disk space, Ironic and the journal,
and ask the kubeconfig's cluster whether it runs on these hosts. Then show what serve would do.
No server is powered or changed, and each password is tried once. A silent BMC costs 15 s at most;
a slow one is waited for, up to 5 minutes.

Its flags are those of serve that change what is checked: give both the same values.
Exits with 1 if the site or a host to install has an error. Any other host's problem is a warning.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, failure := runPreflight(cmd, &flags)
			if asJSON {
				return errors.Join(writeIndentedJSON(cmd.OutOrStdout(), report), failure)
			}
			return errors.Join(writePreflight(cmd.OutOrStdout(), report), failure)
		},
	}
	flags.borrow(cmd.Flags(),
		"dir", "install-config", "kubeconfig", "state-dir",
		"release-image", "stream", "agent-image", "cache-dir", "stall-timeout",
		"workers", "strict", "take-over", "wipe", "wipe-all-disks", "reinstall", "forget", "skip-check",
		"advertise-address", "media-address", "virtual-media-https", "media-port", "media-tls-port", "ironic-port",
		"ironic-url", "ironic-credentials", "ironic-ca")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the findings and the plan as JSON")
	return cmd
}

func runPreflight(cmd *cobra.Command, flags *serveFlags) (usecase.PreflightReport, error) {
	request, err := flags.request(cmd)
	if err != nil {
		return usecase.RefusedPreflight(err), err
	}
	return usecase.Preflight(cmd.Context(), request)
}

// writePreflight prints nothing if no host was checked, as the error says it all then.
func writePreflight(w io.Writer, report usecase.PreflightReport) error {
	if len(report.Hosts) == 0 {
		return nil
	}
	if err := writeFindings(w, report.Findings); err != nil || !report.Passed {
		return err
	}
	fmt.Fprintln(w)
	return writePlan(w, report.Hosts)
}

func writeFindings(w io.Writer, findings []finding.Finding) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RESULT\tHOST\tCHECK\tDETAIL")
	for _, f := range findings {
		message := strings.ReplaceAll(status.Printable(f.Message), "\n", "; ")
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", f.Severity, cmp.Or(f.Host, "-"), f.Check, message)
	}
	return table.Flush()
}
