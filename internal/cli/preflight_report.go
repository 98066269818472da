package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/metalstrap/metalstrap/internal/finding"
	"github.com/metalstrap/metalstrap/internal/status"
)

// reportFindings prints them all, and returns an error that names what failed and why.
func reportFindings(w io.Writer, findings []finding.Finding, asJSON bool) error {
	var failures []string
	for _, f := range findings {
		switch {
		case f.Severity != finding.Error:
		case f.Host == "":
			failures = append(failures, f.Check)
		default:
			failures = append(failures, fmt.Sprintf("%s (%s)", f.Host, cmp.Or(string(f.Cause), f.Check)))
		}
	}
	var err error
	if asJSON {
		err = writeIndentedJSON(w, struct {
			Passed   bool              `json:"passed"`
			Findings []finding.Finding `json:"findings"`
		}{len(failures) == 0, append([]finding.Finding{}, findings...)})
	} else {
		err = writeFindings(w, findings)
	}
	if len(failures) > 0 {
		return fmt.Errorf("preflight failed: %s", strings.Join(failures, ", "))
	}
	return err
}

func writeFindings(w io.Writer, findings []finding.Finding) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RESULT\tHOST\tCHECK\tDETAIL")
	for _, f := range findings {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", f.Severity, cmp.Or(f.Host, "-"), f.Check, strings.ReplaceAll(status.Printable(f.Message), "\n", "; "))
	}
	return table.Flush()
}
