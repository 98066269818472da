package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const manualEnd = `.SH FILES
.TP
.I /etc/metalstrap
The install directory of metalstrap.service. Its flags are variables in serve.env there.
.TP
.I /var/lib/metalstrap
The service's install journal, logs and hand-off records.
.TP
.I /var/cache/metalstrap
The service's images.
`

// newManualCommand makes the packages' man page from the help, so that the two can't differ.
func newManualCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "manual",
		Short:  "Print the man page",
		Hidden: true,
		Args:   noArguments,
		Run: func(cmd *cobra.Command, _ []string) {
			out, root := cmd.OutOrStdout(), cmd.Root()
			version, _ := buildVersion()
			fmt.Fprintf(out, ".TH METALSTRAP 1 \"\" \"metalstrap %s\"\n.nh\n.ad l\n.SH NAME\nmetalstrap \\- %s\n",
				roff(version), roff(root.Short))
			fmt.Fprintf(out, ".SH SYNOPSIS\n.B metalstrap\n.I command\n[flags]\n.SH DESCRIPTION\n%s\n.SH COMMANDS\n",
				roff(root.Long))
			writeManualOfCommands(out, root)
			fmt.Fprint(out, manualEnd)
		},
	}
}

func writeManualOfCommands(out io.Writer, parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if !cmd.IsAvailableCommand() {
			continue
		}
		fmt.Fprintf(out, ".SS %s\n%s.\n", roff(cmd.UseLine()), roff(cmd.Short))
		// The four shells' instructions are of no use where the package has installed the scripts.
		if cmd.Name() == "completion" {
			continue
		}
		if cmd.Long != "" {
			fmt.Fprintf(out, ".PP\n%s\n", roff(cmd.Long))
		}
		if cmd.Example != "" {
			fmt.Fprintf(out, ".PP\n.EX\n%s\n.EE\n", roff(cmd.Example))
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { writeManualOfFlag(out, flag) })
		writeManualOfCommands(out, cmd)
	}
}

func writeManualOfFlag(out io.Writer, flag *pflag.Flag) {
	if flag.Hidden {
		return
	}
	value, usage := pflag.UnquoteUsage(flag)
	if hasDefault(flag) {
		usage += " (default " + flag.DefValue + ")"
	}
	fmt.Fprintf(out, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff("--"+flag.Name), roff(value), roff(usage))
}

// hasDefault reports whether a flag's default is worth showing.
func hasDefault(flag *pflag.Flag) bool {
	return !slices.Contains([]string{"", "false", "[]", "0", "0s", "<nil>"}, flag.DefValue)
}

// roff keeps text from being read as requests, and its quotes and hyphens fit for pasting.
func roff(text string) string {
	lines := strings.Split(strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`).Replace(text), "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, ".") {
			lines[i] = `\&` + line
		}
	}
	return strings.Join(lines, "\n")
}
