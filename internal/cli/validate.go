package cli

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/metalstrap/metalstrap/internal/status"
	"github.com/metalstrap/metalstrap/internal/usecase"
)

func newValidateCommand() *cobra.Command {
	var flags serveFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "validate",
		Short: "Check the config offline, and show which disks will be overwritten",
		Long: `Report every mistake in install-config.yaml at once, each with its line and its fix.
Then show what serve would do, given the journal: which hosts will be installed, on which disk,
and which are left to the cluster. Give it the flags that you will give serve.

Nothing is sent over the network. Exits with 2 if there is an error.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			request, err := flags.checked(cmd)
			if err != nil {
				return badInput(err)
			}
			request.Sources.ReleaseImage = flags.images.releaseImage
			result, failure := usecase.Validate(flags.directory.dir, flags.directory.configPath, request)
			if asJSON {
				return errors.Join(writeIndentedJSON(cmd.OutOrStdout(), result), failure)
			}
			return errors.Join(writeValidation(cmd.OutOrStdout(), result), failure)
		},
	}
	flags.borrow(cmd.Flags(), "dir", "install-config", "state-dir", "release-image",
		"workers", "wipe", "wipe-all-disks", "reinstall", "forget")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the problems and the plan as JSON")
	return cmd
}

// writeValidation leaves out the plan of an invalid config, since correcting it may change the plan.
func writeValidation(w io.Writer, v usecase.Validation) error {
	for _, problem := range v.Problems {
		fmt.Fprintf(w, "%s: %s\n", problem.Severity, status.Printable(problem.String()))
	}
	if !v.Valid {
		return nil
	}
	if len(v.Problems) > 0 {
		fmt.Fprintln(w)
	}
	if err := writePlan(w, v.Hosts); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "\nThe config is valid: %s.\n", summarizePlan(v.Hosts))
	return err
}

func writePlan(w io.Writer, hosts []usecase.PlannedHost) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "HOST\tROLE\tBOOT MAC\tPLAN")
	for _, h := range hosts {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", h.Name, h.Role, h.BootMAC, status.Printable(h.Plan()))
	}
	return table.Flush()
}

func summarizePlan(hosts []usecase.PlannedHost) string {
	var toInstall, installed, uncertain, left int
	for _, h := range hosts {
		switch {
		case h.Disk != "":
			toInstall++
		case h.Installed:
			installed++
		case h.Uncertain:
			uncertain++
		default:
			left++
		}
	}
	summary := fmt.Sprintf("%d to install", toInstall)
	if installed > 0 {
		summary += fmt.Sprintf(", %d installed already", installed)
	}
	if uncertain > 0 {
		summary += fmt.Sprintf(", %d that may already be installed", uncertain)
	}
	return summary + fmt.Sprintf(", %d left to the cluster", left)
}
